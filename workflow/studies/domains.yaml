# Which kind of product is a review about? This uses the labelled reviews of the Multi-Domain
# Sentiment Dataset (Blitzer, Dredze and Pereira 2007), with each review's domain as its class.
# Put each domain's positive.review and negative.review in its folder, or change the paths.
output: results/domains
seed: 0
metric: accuracy

datasets:
  products:
    path: [data/multi-domain/books, data/multi-domain/dvd, data/multi-domain/electronics]
    label: product_type
    task: multiclass
    # Each fold is tested on products that the model has not seen.
    split: {folds: 5, validation: 0.2, group: asin}

experiments:
  domain:
    preset: tfidf
    points:
      - {name: words, ngrams: 1}
      - {name: words and pairs}
      - {name: "words, elastic net", ngrams: 1, penalty: elasticnet}
    baseline: words
    columns: [name, n_nonzero, accuracy, accuracy_interval, f1, log_loss, difference, p_value]
