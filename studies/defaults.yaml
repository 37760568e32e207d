# Does each method work with nothing but its name? A short fine-tuning of one tiny model, judged by
# its last weights. It is too small to rank the methods.

name: defaults
datasets:
  captions: {corpus: multi30k-en-de, vocab_size: 8000}
models:
  tiny: {preset: transformer-tiny}
  streams: # the decoder that error_correction needs
    preset: transformer-tiny
    two_streams: true
    pretrain: {steps: 500, validate_every: 500}
pretrain: {steps: 1200, batch_tokens: 2048, validate_every: 1200}
finetune: {steps: 200, batch_tokens: 512, validate_every: 200, checkpoint: last}
decode: {beam: 1}
diagnostics: false
cluster: {cpus: 1}

strategies:
  error_correction: {only: {models: [streams]}}
  actor_critic: &tiny {only: {models: [tiny]}}
  confidence_aware: *tiny
  mixer: *tiny
  mrt: *tiny
  preference: *tiny
  probabilistic_ngram: *tiny
  professor_forcing: *tiny
  r_drop: *tiny
  searnn: *tiny
  self_critical: *tiny
  sentence_oracle: *tiny
  seqgan: *tiny
  ss_composite: *tiny
  ss_decoding: *tiny
  ss_training: *tiny
  target_denoising: *tiny
  teaforn: *tiny
  word_oracle: *tiny
