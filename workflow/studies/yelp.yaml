# Does a review's text tell a restaurant from a nightlife venue, and does scaling help?
# Put Yelp's review and business tables in data/yelp/, or change the two paths.
output: results/yelp
seed: 0

datasets:
  yelp:
    path: data/yelp/yelp.csv.zip
    join: {path: data/yelp/yelp_training_set_business.csv, key: business_id}
    label: business_categories
    positive: Restaurants
    negative: Nightlife # a business in both categories is dropped, and counted
    balance: true
    split: {test: 0.3, validation: 0.14} # 70/30; a fifth of the 70 tunes lambda

experiments:
  # Counts, counts over their column's norm, and tf-idf: without a penalty, then each at its best.
  plain:
    loss: logistic
    tf: count
    scaling: [none, l2, idf]
    resamples: 10

  regularized:
    loss: logistic
    tf: count
    scaling: [none, l2, idf]
    penalty: ridge
    lambda: tune
    resamples: 10

  # What a scaling does to the matrix, and so to gradient descent without a preconditioner.
  convergence:
    loss: logistic
    tf: count
    scaling: [none, l2, idf]
    solver: gd
    precondition: false
    max_iterations: 200
    condition: true
