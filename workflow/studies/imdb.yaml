# The Large Movie Review Dataset (Maas et al. 2011), on its own test half. For a copy that you have:
#   snakemake -j 2 --configfile workflow/studies/imdb.yaml --config data=PATH
output: results/imdb
seed: 0

datasets:
  imdb:
    path: https://ai.stanford.edu/~amaas/data/sentiment/aclImdb_v1.tar.gz
    mask: false # the text as it was published, so that scores compare with other papers
    split: {validation: 0.1} # of the training half

experiments:
  # Positive or negative. Each row builds on the row above.
  features:
    loss: logistic
    penalty: ridge
    lambda: tune
    min_df: 2
    row_norm: l2
    tf: binary
    scaling: nb
    points:
      - {name: unigram tf-idf, ngrams: 1, tf: log, scaling: idf}
      - {name: bigram tf-idf, ngrams: 2, tf: log, scaling: idf}
      - {name: NB bigrams, ngrams: 2}
      - {name: NB trigrams, ngrams: 3}
      - {name: with negation, ngrams: 3, negation: true}
      - {name: with the ending, ngrams: 3, negation: true, ending: 25}
      - {name: refitted, ngrams: 3, negation: true, ending: 25, refit: true}
    baseline: NB bigrams
    columns: [name, n_features, val_auc, auc, p_value, accuracy, accuracy_interval]

  # Two models that make other mistakes: the last row without `row_norm`, and a regression on
  # the ten stars.
  unnormalised: &member
    loss: logistic
    penalty: ridge
    lambda: tune
    min_df: 2
    tf: binary
    scaling: nb
    ngrams: 3
    negation: true
    ending: 25
    refit: true

  stars:
    <<: *member
    loss: squared
    tf: log
    scaling: idf
    row_norm: l2

  blend:
    blend: [features, unnormalised, stars]

  # A pretrained encoder. It reads 29,500 reviews, which takes most of the study's time.
  # For words alone, remove this experiment and the next.
  embedding:
    preset: embedding
    encoder_tokens: 512
    train_size: 2000
    refit: true

  with-encoder:
    blend: [features, unnormalised, stars, embedding]

  # How many labelled reviews it takes.
  size:
    loss: logistic
    penalty: ridge
    lambda: tune
    min_df: 2
    row_norm: l2
    train_size: [100, 300, 1000, 3000, 10000, all]
    points:
      - {name: unigram tf-idf, ngrams: 1, tf: log, scaling: idf}
      - {name: NB bigrams, ngrams: 2, tf: binary, scaling: nb}
