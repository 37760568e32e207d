# Teacher forcing against SEARNN and scheduled sampling on the three pairs of Emezue 2024, from
# scratch and in hours. docs/results.md has the results, and how this differs from searnn.yaml.

name: mafand
datasets:
  en-ibo:
    corpus: mafand-en-ibo
    label: English-Igbo
    vocab_size: 1536
    made_up_names: 7
    max_valid: 300
    decode: {length_penalty: 1.5}
  fr-ewe:
    corpus: mafand-fr-ewe
    label: French-Éwé
    max_ratio: 1.8 # a quarter of its training targets leave out much of their source
    vocab_size: 640
    made_up_names: 80
    max_valid: 300
    decode: {min_length_ratio: 0.85}
  fr-bbj:
    corpus: mafand-fr-bbj
    label: French-Ghomálá'
    vocab_size: 640
    made_up_names: 40
    max_valid: 300
    pretrain: {steps: 4000}
    decode: {min_length_ratio: 0.85}
models:
  transformer: {preset: transformer-tiny, encoder_layers: 2, feed_forward: 256}
  gru: {preset: gru, width: 128, dropout: 0.1, pretrain: {steps: 1000}}

pretrain: {steps: 7000, batch_tokens: 1536, weight_decay: 0.1, max_length: 128}
finetune: {steps: 60, relative_rate: 0.05, validate_every: 60}
decode: {no_repeat_ngram: 4}
metrics: {bleu_nltk: {}}
diagnostics: false
cluster: {cpus: 1}

strategies:
  ss_training: {}
  searnn: {cells: 2, tokens: 5, neighbours: 2, learned_steps: 5}

comparisons:
  beside_the_report:
    datasets: [en-ibo, fr-ewe, fr-bbj]
    split: test
    metrics: [bleu_nltk]
    layout: side_by_side
    blocks:
      - strategies: [copy, teacher_forcing, ss_training, searnn]
    published:
      source: Emezue 2024
      scores:
        gru:
          teacher_forcing: {en-ibo: 2.76, fr-ewe: 0.10, fr-bbj: 0.10}
          searnn: {en-ibo: 2.79, fr-ewe: 0.18, fr-bbj: 0.15}
  main:
    datasets: [en-ibo, fr-ewe, fr-bbj]
    split: test
    metrics: [bleu, chrf]
    layout: side_by_side
