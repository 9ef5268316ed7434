"""The default study as a careful scikit-learn script: python study_peer.py REVIEWS.csv OUT.json.

It counts once, then tunes three models at seven lambdas each on both cores. It computes no
intervals, looks for no copies, saves no model and draws nothing. The file has the columns `text`,
`rating` and `part`, which is train, validation or test.
"""

import json
import sys
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from sklearn.exceptions import ConvergenceWarning
from sklearn.feature_extraction.text import CountVectorizer, TfidfTransformer
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.metrics import log_loss, mean_squared_error, roc_auc_score
from sklearn.preprocessing import normalize
from threadpoolctl import threadpool_limits

PARTS = ("train", "validation", "test")
MIDPOINT = 3
# In scikit-learn's units. Each list holds the best value at 2,000 to 100,000 reviews well inside.
SHARE_ALPHAS = np.logspace(-2.5, 0.5, 7)
TFIDF_ALPHAS = np.logspace(-1.5, 1.5, 7)
LOGISTIC_CS = np.logspace(-0.5, 2.5, 7)


def count(texts):
    """Of each part, by the terms of the first; and the counter."""
    counter = CountVectorizer(ngram_range=(1, 2), min_df=2, token_pattern=r"\w+(?:'\w+)*")
    return [counter.fit_transform(texts[0]), *map(counter.transform, texts[1:])], counter


def tuned(models, rows, y, loss):
    """The model with the least loss on the validation rows."""
    with threadpool_limits(1):  # BLAS's own threads would fight these two for the cores
        fits = Parallel(2, prefer="threads")(delayed(m.fit)(rows[0], y[0]) for m in models)
    return min(fits, key=lambda model: loss(model, rows[1], y[1]))


def ridge(rows, y, alphas):
    models = [Ridge(alpha, solver="sparse_cg") for alpha in alphas]
    return tuned(models, rows, y, lambda m, x, y: mean_squared_error(y, m.predict(x)))


def regression(counts, counter, y):
    words = sorted(column for term, column in counter.vocabulary_.items() if " " not in term)
    shares = [normalize(part[:, words].astype(float), "l1") for part in counts]
    return ridge(shares, y, SHARE_ALPHAS).predict(shares[-1])


def tfidf(counts, y):
    weighting = TfidfTransformer(sublinear_tf=True).fit(counts[0])
    rows = list(map(weighting.transform, counts))
    return ridge(rows, y, TFIDF_ALPHAS).predict(rows[-1])


def nb_logistic(counts, y):
    present = [(part > 0).astype(float) for part in counts]
    p, q = (1 + present[0].T @ side for side in (y[0] > MIDPOINT, y[0] < MIDPOINT))
    ratios = np.log((p / p.sum()) / (q / q.sum()))
    rows = [normalize(part.multiply(ratios).tocsr()) for part in present]
    polar = [part[own != MIDPOINT] for part, own in zip(rows, y, strict=True)]
    classes = [own[own != MIDPOINT] > MIDPOINT for own in y]
    models = [LogisticRegression(C=c, solver="liblinear", dual=True) for c in LOGISTIC_CS]
    best = tuned(models, polar, classes, lambda m, x, y: log_loss(y, m.predict_proba(x)))
    return best.decision_function(rows[-1])


def auc(ratings, scores):
    polar = ratings != MIDPOINT
    return roc_auc_score(ratings[polar] > MIDPOINT, scores[polar])


def read_parts(source):
    """The texts and the ratings of each part."""
    reviews = pd.read_csv(source, keep_default_na=False)
    parts = [reviews[reviews.part == name] for name in PARTS]
    return [part.text for part in parts], [part.rating.to_numpy(float) for part in parts]


def main(source, target):
    warnings.simplefilter("ignore", ConvergenceWarning)  # of the weakest penalties, which lose
    texts, y = read_parts(source)
    counts, counter = count(texts)
    scores = regression(counts, counter, y), tfidf(counts, y), nb_logistic(counts, y)
    Path(target).write_text(json.dumps({"auc": max(auc(y[-1], own) for own in scores)}))


if __name__ == "__main__":
    main(*sys.argv[1:])
