# Does each method work with nothing but its name? A short fine-tuning of one tiny model, judged by
# its last weights. It is too small to rank the methods. error_correction needs a model of its own,
# and is in defaults-two-streams.yaml.

name: defaults
datasets:
  captions: {corpus: multi30k-en-de, vocab_size: 8000}
models:
  tiny: {preset: transformer-tiny}
pretrain: {steps: 1200, batch_tokens: 2048, validate_every: 1200}
finetune: {steps: 200, batch_tokens: 512, validate_every: 200, checkpoint: last}
decode: {beam: 1}
cluster: {cpus: 1}

strategies:
  actor_critic: {}
  confidence_aware: {}
  mixer: {}
  mrt: {}
  preference: {}
  probabilistic_ngram: {}
  professor_forcing: {}
  r_drop: {}
  searnn: {}
  self_critical: {}
  sentence_oracle: {}
  seqgan: {}
  ss_composite: {}
  ss_decoding: {}
  ss_training: {}
  target_denoising: {}
  teaforn: {}
  word_oracle: {}
