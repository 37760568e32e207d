# A study: which data, which models, and which strategies to compare on them.
# Only `name` and `datasets` are required. `freerun plan` checks this file without running it.

name: quickstart # the results go to results/quickstart/
seeds: [1] # with three or more, the tests also carry the noise of training

datasets:
  interface: {corpus: homeassistant-en-de, vocab_size: 4000}
  # Your own files, one segment a line. Paths are relative to this file.
  # news:
  #   source: en
  #   target: de
  #   train: [data/train.en, data/train.de]
  #   valid: [data/valid.en, data/valid.de]
  #   test: [data/test.en, data/test.de]

models:
  tiny: {preset: transformer-tiny} # or transformer-small, -base, -big, gru, rnnsearch
  # t5: {pretrained: google-t5/t5-small} # needs the extra `pretrained`

# One model is trained with teacher forcing. Each strategy, and a control, then fine-tunes it.
pretrain: {steps: 700, batch_tokens: 2048}
finetune: {steps: 100}
decode: {beam: 4}

strategies:
  ss_training: {}
  ss_decoding: {}
  ss_composite: {}
  # A variant needs a name of its own, and may override any key of `finetune`.
  # ss_steep: {method: ss_decoding, k: 0.9, learning_rate: 1.0e-4}
  # Several values are a sweep, whose best on validation goes into the table.
  # word_oracle: {noise: [0, 1]}

# For `--profile slurm`. Changing any of this reruns nothing.
cluster:
  gpus: 1 # for each training job; 0 for CPU nodes
  time: 4h # a longer job carries on in further allocations
  # account: my-project
  # partition: gpu
  # gpu_type: a100
  # memory: 32G
