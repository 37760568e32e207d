# As defaults.yaml, with less pretraining, for the method that needs a decoder with two streams.

name: defaults-two-streams
datasets:
  captions: {corpus: multi30k-en-de, vocab_size: 8000}
models:
  tiny: {preset: transformer-tiny, two_streams: true}
pretrain: {steps: 500, batch_tokens: 2048, validate_every: 500}
finetune: {steps: 200, batch_tokens: 512, validate_every: 200, checkpoint: last}
decode: {beam: 1}
cluster: {cpus: 1}

strategies:
  error_correction: {}
