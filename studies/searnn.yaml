# Emezue 2024, SEARNN against maximum likelihood on three African language pairs, with its set-up.
# docs/papers.md has its cost and its departures from the report.

name: searnn
datasets:
  en-ibo: &mafand
    corpus: mafand-en-ibo
    label: English-Igbo
    lowercase: true
    units: words
    vocabulary: separate
  fr-ewe: {<<: *mafand, corpus: mafand-fr-ewe, label: French-Éwé}
  fr-bbj: {<<: *mafand, corpus: mafand-fr-bbj, label: French-Ghomálá'}
models:
  gru: {preset: gru}

pretrain: {steps: 0} # both rows train from scratch
finetune:
  steps: 25_000
  batch_sentences: 64
  max_length: 51 # 50 words and the end token
  optimizer: adam
  adam_betas: [0.9, 0.999]
  learning_rate: 1.0e-3
  warmup: 0
  schedule: plateau
  clip_norm: 5
  label_smoothing: 0
  validate_every: 250
  score_training: 1000
decode: {beam: 1}
metrics: {bleu_nltk: {}}

strategies:
  teacher_forcing: {label: MLE}
  searnn: {label: SEARNN, cross_entropy: 0}

comparisons:
  table1:
    kind: corpus
    caption: >-
      The news part of MAFAND-MT. Ghomálá' (bbj) is a Grassfields language with 1M speakers,
      Éwé a Kwa language with 7M, and Igbo a Volta-Niger language with 27M.
    datasets: [fr-bbj, fr-ewe, en-ibo]
    published:
      source: &emezue Emezue 2024
      values:
        fr-bbj: {train: 2232, valid: 1133, test: 1430}
        fr-ewe: {train: 2026, valid: 1414, test: 1563}
        en-ibo: {train: 6998, valid: 1500, test: 1500}

  table2:
    caption: SEARNN against maximum likelihood. The report's scores, from 0 to 1, are multiplied by 100.
    datasets: [en-ibo, fr-ewe, fr-bbj]
    split: test
    metrics: [bleu_nltk, bleu]
    layout: side_by_side
    blocks:
      - strategies: [copy, teacher_forcing, searnn]
    published:
      source: *emezue
      metrics: [bleu_nltk]
      scores:
        gru:
          teacher_forcing: {en-ibo: 2.76, fr-ewe: 0.10, fr-bbj: 0.10}
          searnn: {en-ibo: 2.79, fr-ewe: 0.18, fr-bbj: 0.15}

figures:
  figure3:
    kind: learning_curves
    caption: >-
      BLEU on training and held-out data. The report plots the test set; this is the validation set,
      since nothing may be chosen on the test set.
    strategies: [teacher_forcing, searnn]
    show: [train, valid]
