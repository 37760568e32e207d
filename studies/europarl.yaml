# The claims of Liu et al. 2021, on long English-French sentences.
# docs/results.md has the results and the cost, and says which two files it needs.

name: europarl
seeds: [1, 2, 3]
datasets:
  europarl:
    label: Europarl en-fr
    source: en
    target: fr
    train: [europarl/train.en.gz, europarl/train.fr.gz]
    vocab_size: 4096
models:
  tiny: {preset: transformer-tiny, dropout: 0} # two passes are too few to overfit

pretrain: {seed: 1, steps: 5000, batch_tokens: 4096, weight_decay: 0.1}
finetune: {steps: 200, relative_rate: 0.05, validate_every: 200}
diagnostics: {split: test, segments: 2000, beams: [4]}
cluster: {cpus: 1}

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
  best_tokens: # chosen after seeing the claims' results, so it is tested apart from them
    split: test
    metrics: [bleu]
    blocks: [{strategies: [ss_decoding], reference: ss_training}]

figures:
  errors: {kind: precision_by_step, strategies: [pretrained], longest: 80}
  lengths:
    kind: gain_by_length
    strategies: [ss_training, ss_decoding, ss_composite]
    bins: [10, 20, 30, 40, 100]
