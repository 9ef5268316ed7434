# Linear regression on the book reviews of the Multi-Domain Sentiment Dataset (Blitzer, Dredze and
# Pereira 2007): about a million reviews. The download is 1.5 GB. For a copy that you have:
#   snakemake -j 2 --configfile workflow/studies/books.yaml --config data=PATH
output: results/books
seed: 0

datasets:
  books:
    path: https://www.cs.jhu.edu/~mdredze/datasets/sentiment/unprocessed.tar.gz::sorted_data/books/all.review
    neutral: drop # the study leaves out three-star reviews
    mask: false # the text as it was published

experiments:
  # Least squares, solved exactly. Without a penalty the last digits are costly, and fit only noise.
  exact:
    features: [20000, 40000, 60000, 80000]
    tolerance: 1e-4

  # Stochastic gradient descent on more terms: ten epochs, and the epoch that validates best.
  descent:
    solver: sgd
    max_iterations: 10
    early_stopping: [false, true]
    features: [100000, 120000, 130000, 140000, 150000, 160000, 170000, 250000]

  # The same, with the penalty lambda x ‖w‖₂. Lambdas this small do little.
  regularized:
    solver: sgd
    max_iterations: 10
    early_stopping: [false, true]
    penalty: l2norm
    points:
      - {features: 100000, lambda: 8e-8}
      - {features: 130000, lambda: [3e-7, 6.3e-8]}
      - {features: 160000, lambda: 4e-7}
      - {features: 170000, lambda: [1e-7, 5e-7, 1.36e-6]}

  # Lambdas that do matter.
  lambdas:
    features: 170000
    penalty: l2norm
    points:
      - {lambda: [0.5*auto, auto, 10*auto, 30*auto], tolerance: 1e-4} # also for the fit that sets `auto`
      - {lambda: [1e-4, 1e-3]}

  # What each change gains, for the score and for the expected rating that the rating map makes of it.
  ratings:
    features: 170000
    points:
      - {name: ten epochs, solver: sgd, max_iterations: 10}
      - {name: stopped early, solver: sgd, max_iterations: 10, early_stopping: true}
      - {name: l2norm 1e-4, penalty: l2norm, lambda: 1e-4}
      - {name: tuned tf-idf, tf: log, scaling: idf, row_norm: l2, penalty: ridge, lambda: tune}
    columns: [name, auc, rmse, rating_rmse, rating_rmse_interval, rating_accuracy]
