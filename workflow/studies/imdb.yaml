# The Large Movie Review Dataset (Maas et al. 2011), on its own test half. For a copy that you have:
#   snakemake -j 2 --configfile workflow/studies/imdb.yaml --config data=PATH
output: results/imdb
seed: 0

datasets:
  imdb:
    path: https://ai.stanford.edu/~amaas/data/sentiment/aclImdb_v1.tar.gz
    split: {validation: 0.1} # of the training half

experiments:
  features:
    loss: logistic
    penalty: ridge
    lambda: tune
    min_df: 2
    row_norm: l2
    points:
      - {ngrams: 1, tf: log, scaling: idf}
      - {ngrams: 2, tf: log, scaling: idf}
      - {ngrams: [2, 3], tf: binary, scaling: nb}
