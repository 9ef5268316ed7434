# Can a model find the reviews of nightlife venues among twenty times as many of restaurants?
# It compares the text with covariates, and then tries class weights and the elastic net.
# Put Yelp's review and business tables in data/yelp/, or change the two paths.
output: results/nightlife
seed: 0
metric: f1

datasets:
  yelp:
    path: data/yelp/yelp.csv.zip
    join: {path: data/yelp/yelp_training_set_business.csv, key: business_id}
    label: business_categories
    positive: Nightlife
    negative: Restaurants # a business in both categories is dropped, and counted
    # Each fold is tested on businesses that the model has not seen.
    split: {folds: 5, validation: 0.2, group: business_id}

experiments:
  ablation:
    resamples: 3 # three repetitions of the five folds
    preset: tfidf
    ngrams: 1
    loss: logistic
    class_weight: balanced
    points:
      - {name: text, class_weight: none}
      - {name: + class weights}
      - name: + covariates
        covariates: &columns [stars, funny, business_city, business_review_count]
      - {name: + elastic net, covariates: *columns, penalty: elasticnet, l1_ratio: 0.5}
      - {name: covariates alone, covariates: *columns, features: 0}
    baseline: text
    columns: [name, n_nonzero, f1, f1_interval, auc, log_loss, difference, p_value]
