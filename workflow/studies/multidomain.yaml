# Does a model of one kind of product carry over to another? The labelled reviews of the Multi-Domain
# Sentiment Dataset (Blitzer, Dredze and Pereira 2007): 1,000 positive and 1,000 negative in each
# domain. Put each domain's positive.review and negative.review in its folder, or change the paths.
output: results/multidomain
seed: 0
metric: accuracy

# `mask: false` reads the text as it was published, so that scores compare with other papers.
datasets:
  books: {path: data/multi-domain/books, mask: false, split: {folds: 5, validation: 0.2}}
  dvd: {path: data/multi-domain/dvd, mask: false, split: {folds: 5, validation: 0.2}}
  electronics: {path: data/multi-domain/electronics, mask: false, split: {folds: 5, validation: 0.2}}

experiments:
  # Five folds in each domain. The best point of each is then tested on the other two.
  domains:
    test_on: [books, dvd, electronics]
    loss: logistic
    penalty: ridge
    lambda: tune
    refit: true
    min_df: 2
    row_norm: l2
    points:
      - {name: unigram tf-idf, ngrams: 1, tf: log, scaling: idf}
      - {name: bigram tf-idf, ngrams: 2, tf: log, scaling: idf}
      - {name: NB bigrams, ngrams: 2, tf: binary, scaling: nb}
    baseline: unigram tf-idf
    columns: [accuracy, p_value]
    dataset_columns: true
