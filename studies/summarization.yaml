# One-sentence summaries of papers' abstracts, from a pretrained T5. Needs the extra `pretrained`.

name: summarization
datasets:
  tldr: {corpus: scitldr, label: SciTLDR, max_valid: 100}
models:
  t5: {pretrained: google-t5/t5-small}

pretrain: {steps: 100, batch_sentences: 16, validate_every: 100}
finetune: {steps: 30, validate_every: 30, relative_rate: 0.2}
diagnostics: {segments: 32, beams: [1]}

strategies:
  ss_decoding: {}
  ss_composite: {}
  self_critical: {}
