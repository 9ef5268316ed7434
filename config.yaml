# The default study. It runs offline, on a few thousand synthetic book reviews.
# Every key is described in docs/config.md. Lists multiply into a grid.
output: results
seed: 0

datasets:
  sample:
    path: builtin:sample # or your file, folder, archive or URL
    split: {test: 0.15, validation: 0.15}

experiments:
  # Least squares on the terms with the most mutual information.
  exact:
    features: [20, 50, 200, 800]

  # The same objective by full-batch and by stochastic gradient descent.
  descent:
    solver: [gd, sgd]
    features: [200, 800]

  # The penalty lambda x ‖w‖₂. `auto` makes it as large as the unpenalised fit's loss.
  regularized:
    features: 150
    min_df: 10 # rarer words would get large weights by chance
    penalty: l2norm
    lambda: [1e-4, 1e-3, 1e-2, 0.5*auto, auto]
