# The tables and figures of Liu et al. 2021 (arXiv:2108.12963), with its published values.
# This is no study: paper.yaml and paper-mini.yaml include it.

comparisons:
  table1:
    kind: corpus
    caption: The datasets. The published sizes, of WMT, CNN/DailyMail and Gigaword, are rounded.
    datasets: [en-de, en-fr, zh-en, articles, headlines]
    published:
      source: &liu Liu et al. 2021
      values:
        en-de: {train: 4_500_000}
        en-fr: {train: 36_000_000}
        zh-en: {train: 20_000_000}
        articles: {train: 300_000}
        headlines: {train: 3_800_000}

  table2:
    kind: schedules
    caption: The constants of the schedules.
    published:
      source: *liu
      values:
        translation:
          training_steps.maximum: 300_000
          training_steps.linear: -1/150,000
          training_steps.exponential: 0.99999
          training_steps.sigmoid: 20_000
          decoding_steps.maximum: 128
          decoding_steps.linear: -1/64
          decoding_steps.exponential: 0.99
          decoding_steps.sigmoid: 20
        summarization:
          training_steps.maximum: 100_000
          training_steps.linear: -1/50,000
          training_steps.exponential: 0.9999
          training_steps.sigmoid: 15_000
          decoding_steps.maximum: 512
          decoding_steps.linear: -1/256
          decoding_steps.exponential: 0.999
          decoding_steps.sigmoid: 50

  table3:
    caption: >-
      Translation. The published scores are of WMT. The paper does not say
      whether its baseline was trained on after pretraining,
      so its score stands beside both rows. Its stars are against sampling by training steps.
      The quoted TeaForN scores are sacreBLEU's.
    datasets: [en-de, zh-en, en-fr]
    models: [base, big]
    split: test
    metrics: [bleu_tokenized, bleu]
    layout: side_by_side
    test: koehn
    double_mark: 0.01
    uncorrected_marks: true
    blocks:
      - strategies: [pretrained, teacher_forcing, mixer, mrt, teaforn, target_denoising,
                     ss_training, sentence_oracle, ss_decoding, ss_composite]
        against: ss_training
    published:
      source: *liu
      metrics: [bleu_tokenized]
      scores:
        base:
          pretrained: &base {en-de: 27.90 ± .02, zh-en: 24.97 ± .01, en-fr: 39.90 ± .02}
          teacher_forcing: *base
          mixer: {en-de: 28.54 ± .02, zh-en: 25.28 ± .03, en-fr: 40.17 ± .01}
          mrt: {en-de: 28.55 ± .01, zh-en: 25.33 ± .05, en-fr: 40.10 ± .02}
          teaforn: {en-de: 28.60 ± .02, zh-en: 25.45 ± .02, en-fr: 40.34 ± .01}
          target_denoising: {en-de: 28.45 ± .02, zh-en: 25.78 ± .03, en-fr: 40.79 ± .02}
          ss_training: {en-de: 28.40 ± .01, zh-en: 25.43 ± .04, en-fr: 40.62 ± .03}
          sentence_oracle: {en-de: 28.65 ± .03, zh-en: 25.50 ± .04, en-fr: 40.65 ± .02}
          ss_decoding: {en-de: 28.83 ± .05**, zh-en: 25.96 ± .07*, en-fr: 41.05 ± .04**}
          ss_composite: {en-de: 28.98 ± .03**, zh-en: 26.05 ± .04**, en-fr: 41.17 ± .03**}
        big:
          pretrained: &big {en-de: 28.90 ± .03, zh-en: 25.22 ± .04, en-fr: 41.89 ± .03}
          teacher_forcing: *big
          mixer: {en-de: 29.27 ± .01, zh-en: 25.58 ± .02, en-fr: 42.37 ± .01}
          mrt: {en-de: 29.35 ± .02, zh-en: 25.65 ± .01, en-fr: 42.46 ± .01}
          teaforn: {en-de: 29.32 ± .01, zh-en: 25.48 ± .02, en-fr: 42.62 ± .01}
          target_denoising: {en-de: 29.68 ± .02, zh-en: 25.56 ± .03, en-fr: 42.62 ± .03}
          ss_training: {en-de: 29.62 ± .01, zh-en: 25.60 ± .02, en-fr: 42.55 ± .01}
          sentence_oracle: {en-de: 29.57 ± .03, zh-en: 25.78 ± .02, en-fr: 42.65 ± .01}
          ss_decoding: {en-de: 29.85 ± .02*, zh-en: 26.23 ± .01**, en-fr: 42.87 ± .01**}
          ss_composite: {en-de: 30.16 ± .01**, zh-en: 26.10 ± .01**, en-fr: 43.13 ± .01**}
      quoted:
        base:
          Transformer, Vaswani et al. 2017: {en-de: 27.30, en-fr: 38.10}
          TeaForN, Goodman et al. 2020: {en-de: 27.90 ± .03, en-fr: 40.84 ± .07}
          Sentence oracles, Zhang et al. 2019: {en-de: 28.65}
        big:
          Transformer, Vaswani et al. 2017: {en-de: 28.40, en-fr: 41.80}
          TeaForN, Goodman et al. 2020: {en-de: 29.30 ± .01, en-fr: 42.73 ± .01}
          Error correction, Song et al. 2020: {en-de: 29.20}

  table4:
    caption: >-
      Summarisation, F1. The published scores are of CNN/DailyMail and Gigaword.
      The paper's ROUGE-L is the one over sentences, ROUGE-Lsum.
      Its one baseline stands beside both of ours; 41.19 is misprinted there as 41/19.
    datasets: [articles, headlines]
    models: [summarizer]
    split: test
    metrics: [rouge1, rouge2, rougeLsum]
    layout: side_by_side
    blocks:
      - strategies: [pretrained, teacher_forcing, target_denoising, sum_training, sum_decoding, sum_composite]
    published:
      source: *liu
      scores:
        summarizer:
          pretrained: &summarizer {articles: [44.08, 21.14, 41.19], headlines: [39.59, 20.33, 36.62]}
          teacher_forcing: *summarizer
          target_denoising: {articles: [43.98, 21.09, 41.08], headlines: [39.68, 20.18, 36.78]}
          sum_training: {articles: [43.47, 20.76, 40.59], headlines: [39.77, 20.44, 36.79]}
          sum_decoding: {articles: [44.20, 21.33, 41.41], headlines: [40.11, 20.39, 37.15]}
          sum_composite: {articles: [44.40, 21.44, 41.61], headlines: [40.01, 20.70, 37.24]}
      quoted:
        summarizer:
          RoBERTaShare, Rothe et al. 2020: {articles: [40.31, 18.91, 37.62], headlines: [38.62, 19.78, 35.94]}
          MASS, Song et al. 2019: {articles: [42.12, 19.50, 39.01], headlines: [38.73, 19.71, 35.96]}
          UniLM, Dong et al. 2019: {articles: [43.33, 20.21, 40.51], headlines: [38.45, 19.45, 35.75]}
          PEGASUS, Zhang et al. 2020: {articles: [44.17, 21.47, 41.11], headlines: [39.12, 19.86, 36.24]}
          PEGASUS + TeaForN, Goodman et al. 2020: {articles: [44.20, 21.70, 41.32], headlines: [39.16, 20.16, 36.54]}
          ERNIE-GEN, Xiao et al. 2020: {articles: [44.31, 21.35, 41.60], headlines: [39.46, 20.34, 36.74]}
          BART + R3F, Aghajanyan et al. 2020: {articles: [44.38, 21.53, 41.17], headlines: [40.45, 20.69, 36.56]}

  table5:
    caption: >-
      Schedules g(t), on validation data. Sampling by decoding steps is the exponential decay.
      The published scores are of WMT, and the paper's one baseline stands beside both of ours.
    <<: &on_validation
      datasets: [en-de]
      models: [base]
      split: valid
      metrics: [bleu_tokenized, bleu]
      layout: side_by_side
    blocks:
      - title: (a) Is a schedule needed?
        strategies: [pretrained, teacher_forcing, always, uniform, ss_decoding]
      - title: (b) Increase
        strategies: [linear_increase, exponential_increase, sigmoid_increase]
        reference: uniform
      - title: (c) Decay
        strategies: [linear_decay, ss_decoding, sigmoid_decay]
        reference: uniform
      - title: Appendix B
        strategies: [error_rate]
        reference: ss_decoding
    published:
      source: *liu
      metrics: [bleu_tokenized]
      scores:
        base:
          pretrained: {en-de: 27.10}
          teacher_forcing: {en-de: 27.10}
          always: {en-de: 26.52}
          uniform: {en-de: 27.48}
          ss_decoding: {en-de: 28.16}
          linear_increase: {en-de: 27.33}
          exponential_increase: {en-de: 27.25}
          sigmoid_increase: {en-de: 27.17}
          linear_decay: {en-de: 27.98}
          sigmoid_decay: {en-de: 28.05}

  table6:
    caption: >-
      Ways to combine f(i) and g(t), on validation data. Sampling by both is the composite.
      The published scores are of WMT.
    <<: *on_validation
    blocks:
      - strategies: [product, mean, ss_composite, reverse_composite]
        reference: ss_decoding
    published:
      source: *liu
      metrics: [bleu_tokenized]
      scores:
        base:
          ss_decoding: {en-de: 28.16}
          product: {en-de: 27.65}
          mean: {en-de: 28.06}
          ss_composite: {en-de: 28.37}

  table7:
    kind: settings
    caption: The translation models. The paper's batch is 4,096 tokens on each of 8 GPUs.
    models: [base, big]
    published:
      source: *liu
      values:
        base: &settings
          width: 512
          feed_forward: 2048
          heads: 8
          encoder_layers: 6
          decoder_layers: 6
          dropout: 0.1
          norm: post
          position encoding: absolute
          shared embeddings: all but zh-en
          shared softmax weights: "true"
          pretrain.steps: 100_000
          pretrain.batch_tokens: 32_768
          pretrain.warmup: 4000
          pretrain.optimizer: adam
          pretrain.adam_betas: 0.9, 0.98
          pretrain.label_smoothing: 0.1
          pretrain.factor of the rate: 1.0
          finetune.steps: 300_000
        big:
          <<: *settings
          width: 1024
          feed_forward: 4096
          heads: 16
          dropout: 0.3
          pretrain.steps: 200_000
          pretrain.warmup: 8000

figures:
  figure1:
    kind: precision_by_step
    caption: Precision at each decoding step, in training and at inference
    datasets: en-de
    models: base
    strategies: pretrained
    longest: 100
  figure3:
    kind: training_schedule
    caption: Decays by training steps
    curves:
      linear: {method: ss_training, decay: linear, label: Linear}
      exponential: {method: ss_training, decay: exponential, label: Exponential}
      sigmoid: {method: ss_training, decay: sigmoid, label: Sigmoid}
  figure4:
    kind: decoding_schedule
    caption: Schedules by decoding steps, and the measured error rate
    datasets: en-de
    models: base
    measured: pretrained
    curves:
      always: &always {method: ss_decoding, decay: always, label: Always sampling}
      uniform: &uniform {method: ss_decoding, decay: uniform, label: Uniform sampling}
      exponential: &exponential {method: ss_decoding, label: Exponential decay}
      exponential_up: &exponential_up {method: ss_decoding, increase: true, label: Exponential increase}
  figure5:
    kind: decoding_schedule
    caption: Simulated and measured errors, accumulated
    datasets: en-de
    models: base
    measured: pretrained
    accumulate: true
    curves:
      linear: {method: ss_decoding, decay: linear, label: Linear decay}
      exponential: *exponential
      sigmoid: {method: ss_decoding, decay: sigmoid, label: Sigmoid decay}
      always: *always
      linear_up: {method: ss_decoding, decay: linear, increase: true, label: Linear increase}
      exponential_up: *exponential_up
      sigmoid_up: {method: ss_decoding, decay: sigmoid, increase: true, label: Sigmoid increase}
      uniform: *uniform
  figure6:
    kind: schedule_map
    caption: Three ways to combine training and decoding steps
    curves:
      product: {method: ss_composite, combine: product, label: Product}
      mean: {method: ss_composite, combine: mean, label: Arithmetic mean}
      composite: {method: ss_composite, label: Composite}
  figure7: &by_length
    kind: gain_by_length
    caption: Gain by source length on training pairs
    datasets: en-de
    models: base
    strategies: [ss_training, ss_decoding, ss_composite]
    split: train
    metric: bleu_tokenized
    bins: [10, 20, 30, 40, 50, 60, 70, 80, 90, 100]
    trend: 2
  figure7_held_out:
    <<: *by_length
    caption: Gain by source length on the test set
    split: test
    bins: null
