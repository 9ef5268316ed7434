# A study from release 1.0.0, on the synthetic sample. model.arrow is the model of `wide`.
datasets:
  sample:
    path: builtin:sample
    neutral: keep
    split: {test: 0.2, validation: 0.1, group: product}
experiments:
  plain:
    features: 60
    min_df: 5
    lambda: [0, 0.5*auto]
  wide:
    ngrams: 2
    stopwords: english
    stem: porter
    min_df: 2%
    rare: bin
    features: 40
    tf: log
    scaling: standard
    row_norm: l2
    loss: logistic
    penalty: ridge
    lambda: 1e-3
