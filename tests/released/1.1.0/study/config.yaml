# The reviews are synthetic: tests/pin_release.py wrote them, and all else in this folder.
title: Synthetic reviews
figures: {formats: svg}
datasets:
  stars:
    path: reviews.csv
    label: rating
    neutral: keep
    tokenizer: 2
    split: {test: 0.2, validation: 0.2}
    themes: {story: [stor*, l'histoire, قصة, 故事], book: [buch, livre, книга, किताब]}
    by: shop
    date: date
  classes: {path: reviews.csv, label: liked, split: {test: 0.2, validation: 0.2}}
experiments:
  models:
    dataset: stars
    loss: [squared, logistic]
    features: 90
    penalty: ridge
    lambda: 1e-3
    points:
      - {scaling: none}
      - {scaling: idf, tf: log, row_norm: l2, ngrams: 2, stem: english}
      - {scaling: idf_raw, stem: german, stopwords: german}
      - {scaling: l2, tf: count, ngrams: 3, selection: chi2}
      - {scaling: minmax, tf: count, stem: russian, min_df: 8, rare: bin}
      - {scaling: standard, tf: log, row_norm: l2, stem: porter, phrases: 20}
      - {scaling: nb, tf: binary, row_norm: l2, ngrams: 2, stem: french, penalty: l1}
  tuned:
    features: 60
    tf: binary
    loss: [squared, logistic]
    penalty: ridge
    lambda: tune
    test_on: [stars, classes]
  resampled:
    dataset: classes
    features: [10, 30]
    lambda: 1e-3
    resamples: 2
    condition: true
  further:
    dataset: stars
    features: 90
    tf: log
    penalty: ridge
    lambda: 1e-2
    points:
      - {name: multinomial, loss: multinomial}
      - {name: derived, subwords: true, negation: true, ending: 2, refit: true}
    baseline: multinomial
  blend:
    blend: [models, further]
