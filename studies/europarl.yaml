# The claims of Liu et al. 2021, on long English-French sentences.
# docs/results.md says which two files it needs.

name: europarl
seeds: [1, 2, 3]
datasets:
  europarl:
    label: Europarl en-fr
    source: en
    target: fr
    train: [europarl/train.en.gz, europarl/train.fr.gz]
    vocab_size: 8000
models:
  small: {preset: transformer-small}

pretrain: {seed: 1, steps: 4000, batch_tokens: 16_384, weight_decay: 0.1}
finetune: {steps: 500, relative_rate: 0.05, validate_every: 500}
diagnostics: {split: test, segments: 2000, beams: [4]}
cluster: {cpus: 1, jobs_per_gpu: 8}

strategies:
  ss_training: {}
  ss_training_soft: {method: ss_training, inputs: soft} # as in the paper
  ss_decoding: {}
  ss_increase: {method: ss_decoding, increase: true}
  ss_composite: {}

comparisons:
  claims:
    split: test
    metrics: [bleu]
    blocks:
      - title: Does sampling help?
        strategies: [pretrained, ss_training, ss_decoding, ss_composite]
      - title: Decoding steps against training steps
        strategies: [ss_decoding]
        reference: ss_training_soft
      - title: A decay against an increase
        strategies: [ss_decoding]
        reference: ss_increase

figures:
  errors: {kind: precision_by_step, strategies: [pretrained], longest: 80}
  lengths:
    kind: gain_by_length
    strategies: [ss_training, ss_decoding, ss_composite]
    bins: [10, 20, 30, 40, 100]
