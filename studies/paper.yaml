# Liu et al. 2021, "Scheduled Sampling Based on Decoding Steps", at full scale. It needs a cluster:
# docs/papers.md has its cost, its departures from the paper, and how to run a part of it.

name: paper
include: paper-items.yaml
seeds: [1, 2, 3]

datasets:
  en-de: &wmt-data
    corpus: wmt14-en-de
    label: WMT14 en-de
    vocab_size: 32000
    metrics: {bleu_tokenized: {}}
    training_sample: 1000
  zh-en: {<<: *wmt-data, corpus: wmt19-zh-en, label: WMT19 zh-en, training_sample: null}
  en-fr: {<<: *wmt-data, corpus: wmt14-en-fr, label: WMT14 en-fr, training_sample: null}
  articles:
    corpus: cnndm
    label: CNN/DailyMail
    max_valid: 2000
    pretrain: {steps: 5_000, batch_sentences: 512, max_length: 128} # nine passes
    decode: {beam: 5, length_penalty: 1.2, min_length: 45, max_length: 110, no_repeat_ngram: 3}
  headlines:
    corpus: gigaword
    label: Gigaword
    max_valid: 2000 # of 190,000
    pretrain: {steps: 208_000, batch_sentences: 128} # seven passes
    decode: {beam: 4, length_penalty: 1.0, min_length: 2, no_repeat_ngram: 0}

models:
  base: &transformer
    preset: transformer-base
    label: Transformer-base
    only: {datasets: [en-de, zh-en, en-fr]}
    pretrain: &recipe
      steps: 100_000
      batch_tokens: 32_768
      max_length: 128
      optimizer: adam
      schedule: inverse_sqrt
      warmup: 4000
      clip_norm: null
    finetune: {steps: 300_000}
    decode: {beam: 4, length_penalty: 0.6, length_form: gnmt}
  big:
    <<: *transformer
    preset: transformer-big
    label: Transformer-big
    pretrain: {<<: *recipe, steps: 200_000, warmup: 8000}
  summarizer:
    pretrained: microsoft/prophetnet-large-uncased
    label: ProphetNet-large
    only: {datasets: [articles, headlines]}
    pretrain:
      learning_rate: 1.0e-4
      schedule: inverse_sqrt
      warmup: 1000
      adam_betas: [0.9, 0.999]
      clip_norm: 0.1
      weight_decay: 0.01
      max_source_length: 512
      recompute_activations: true
    finetune: {steps: 100_000}

finetune: {continue_schedule: true}
diagnostics: {split: train, segments: 10_000} # datasets without a training sample use `valid`
cluster: {gpus: 8}

strategies:
  teacher_forcing: {label: "Teacher forcing, trained on"}

  # Table 3.
  mixer: {label: MIXER, only: &wmt {models: [base, big]}}
  mrt: {label: Minimum risk training, only: *wmt}
  teaforn: {label: TeaForN, only: *wmt}
  target_denoising: {label: Target denoising}
  ss_training: {label: &by_training Sampling by training steps, inputs: soft, k: 20000, rescale: false, only: *wmt}
  sentence_oracle: {label: Sentence oracles, mu: 20000, rescale: false, only: *wmt}
  ss_decoding: {label: &by_decoding Sampling by decoding steps, k: 0.99, only: *wmt}
  ss_composite: &composite
    {method: ss_composite, label: &by_both Sampling by both, k: 0.99, training_k: 20000, rescale: false, only: *wmt}

  # Table 4: summaries have constants of their own.
  sum_training:
    {method: ss_training, label: *by_training, inputs: soft, k: 15000, rescale: false, only: &summaries {models: [summarizer]}}
  sum_decoding: {method: ss_decoding, label: *by_decoding, k: 0.999, only: *summaries}
  sum_composite: {<<: *composite, k: 0.999, training_k: 15000, only: *summaries}

  # Table 5 and appendix B.
  always: &ablation
    {method: ss_decoding, label: Always sampling, decay: always, only: &en_de {datasets: [en-de], models: [base]}}
  uniform: {<<: *ablation, label: Uniform sampling, decay: uniform}
  linear_decay: &linear {<<: *ablation, label: Linear decay, decay: linear, k: -0.015625}
  sigmoid_decay: &sigmoid {<<: *ablation, label: Sigmoid decay, decay: sigmoid, k: 20}
  linear_increase: {<<: *linear, label: Linear increase, increase: true}
  exponential_increase: {<<: *ablation, label: Exponential increase, decay: exponential, k: 0.99, increase: true}
  sigmoid_increase: {<<: *sigmoid, label: Sigmoid increase, increase: true}
  error_rate: {<<: *ablation, label: Measured error rate, decay: error_rate}

  # Table 6 and footnote 8.
  product: {<<: *composite, label: Product, combine: product, only: *en_de}
  mean: {<<: *composite, label: Arithmetic mean, combine: mean, only: *en_de}
  reverse_composite: {<<: *composite, label: Reverse composite, combine: reverse_composite, only: *en_de}
