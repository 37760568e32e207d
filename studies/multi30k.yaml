# Every method, from one model of the size of the best published on Multi30k without its images.
# docs/results.md has the results and the cost.

name: multi30k
seeds: [1, 2, 3]
datasets:
  captions: {corpus: multi30k-en-de, label: Multi30k en-de, vocab_size: 6400}
models:
  tiny: # the sizes of Wu et al. 2021
    preset: transformer-tiny
    encoder_layers: 4
    decoder_layers: 4
    feed_forward: 256
    dropout: 0.25
  streams: # error_correction needs another decoder, so it gets a quick model of its own
    preset: transformer-tiny
    two_streams: true
    pretrain: {steps: 500, batch_tokens: 2048}

pretrain: {seed: 1, steps: 5000, batch_tokens: 4096, weight_decay: 0.1, validate_every: 500}
finetune: {steps: 50, batch_tokens: 2048, relative_rate: 0.05, validate_every: 50}
decode: {beam: 5, length_penalty: 1.5}
metrics:
  bleu_tokenized: {tokenizer: moses, lowercase: true, normalize_punctuation: true}
diagnostics: false
cluster: {cpus: 1}

strategies:
  ss_training: &three_seeds {only: {models: [tiny]}}
  ss_decoding: *three_seeds
  ss_composite: *three_seeds
  self_critical: *three_seeds # these three were the best of the others on validation, with seed 1
  preference: *three_seeds
  mrt: *three_seeds
  actor_critic: &one_seed {only: {models: [tiny], seeds: [1]}}
  confidence_aware: *one_seed
  error_correction: {only: {models: [streams], seeds: [1]}}
  mixer: *one_seed
  probabilistic_ngram: *one_seed
  professor_forcing: *one_seed
  r_drop: *one_seed
  searnn: {<<: *one_seed, cells: 2} # the usual 20 would cost as much as six other rows
  sentence_oracle: *one_seed
  seqgan: *one_seed
  target_denoising: *one_seed
  teaforn: *one_seed
  word_oracle: *one_seed

comparisons:
  main: {split: test, metrics: [bleu, chrf]}
  beside_the_best:
    models: [tiny]
    split: test
    metrics: [bleu_tokenized, bleu]
    blocks: [{strategies: [pretrained, teacher_forcing]}]
    published:
      source: Wu et al. 2021
      metrics: [bleu_tokenized]
      scores: {tiny: {pretrained: {captions: 41.02}}}

figures:
  gain_by_cost: {kind: gain_by_cost, models: [tiny]}
