# The tables and figures of paper.yaml, from small data and tiny models on a laptop. It shows what
# the full study yields. Its scores say nothing about the published ones beside them.

name: paper-mini
include: paper-items.yaml
seeds: [1]

datasets:
  en-de: &interface
    corpus: homeassistant-en-de
    label: Stand-in for WMT en-de
    vocab_size: 2000
    max_valid: 300
    metrics: {bleu_tokenized: {}}
    training_sample: 50
  zh-en:
    <<: *interface
    corpus: homeassistant-zh-en
    label: Stand-in for WMT zh-en
    vocab_size: 3000
    vocabulary: separate
    training_sample: null
  en-fr: {<<: *interface, corpus: homeassistant-en-fr, label: Stand-in for WMT en-fr, training_sample: null}
  articles:
    corpus: scitldr
    label: Stand-in for CNN/DM
    vocab_size: 2000
    max_valid: 300
    pretrain: {steps: 300, batch_tokens: 512, max_source_length: 96}
  headlines:
    corpus: gigaword-sample
    label: Stand-in for Gigaword
    vocab_size: 2000
    max_valid: 300
    pretrain: {batch_tokens: 512}

models:
  base: &small
    preset: transformer-tiny
    label: Width 64
    encoder_layers: 2
    decoder_layers: 1
    width: 64
    feed_forward: 256
    only: {datasets: [en-de, zh-en, en-fr]}
  big: {<<: *small, label: Width 96, width: 96, feed_forward: 384}
  summarizer: {<<: *small, label: Width 64 from scratch, only: {datasets: [articles, headlines]}}

pretrain: {steps: 600, batch_tokens: 1024, validate_every: 300}
finetune: {steps: 30, validate_every: 30, relative_rate: 0.05}
decode: {beam: 2}
diagnostics: {split: train, segments: 100, beams: [1, 4]}
cluster: {cpus: 1}

# The rows of paper.yaml. Curves over updates are stretched to the run, and those over decoding
# steps are steeper, since these sentences are short.
strategies:
  teacher_forcing: {label: "Teacher forcing, trained on"}

  mixer: {label: MIXER, only: &translation {models: [base, big]}}
  mrt: {label: Minimum risk training, samples: 4, only: *translation}
  teaforn: {label: TeaForN, only: *translation}
  target_denoising: {label: Target denoising}
  ss_training: &by_training
    {method: ss_training, label: Sampling by training steps, inputs: soft, only: *translation}
  sentence_oracle: {label: Sentence oracles, only: *translation}
  ss_decoding: &by_decoding
    {method: ss_decoding, label: Sampling by decoding steps, k: 0.98, only: *translation}
  ss_composite: &by_both {method: ss_composite, label: Sampling by both, k: 0.98, only: *translation}

  sum_training: {<<: *by_training, only: &summaries {models: [summarizer]}}
  sum_decoding: {<<: *by_decoding, only: *summaries}
  sum_composite: {<<: *by_both, only: *summaries}

  always: &ablation
    {method: ss_decoding, label: Always sampling, decay: always, only: &en_de {datasets: [en-de], models: [base]}}
  uniform: {<<: *ablation, label: Uniform sampling, decay: uniform}
  linear_decay: &linear {<<: *ablation, label: Linear decay, decay: linear, k: -0.03125}
  sigmoid_decay: &sigmoid {<<: *ablation, label: Sigmoid decay, decay: sigmoid, k: 10}
  linear_increase: {<<: *linear, label: Linear increase, increase: true}
  exponential_increase: {<<: *by_decoding, label: Exponential increase, increase: true, only: *en_de}
  sigmoid_increase: {<<: *sigmoid, label: Sigmoid increase, increase: true}
  error_rate: {<<: *ablation, label: Measured error rate, decay: error_rate}

  product: {<<: *by_both, label: Product, combine: product, only: *en_de}
  mean: {<<: *by_both, label: Arithmetic mean, combine: mean, only: *en_de}
  reverse_composite: {<<: *by_both, label: Reverse composite, combine: reverse_composite, only: *en_de}
