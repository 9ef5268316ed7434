"""`reviewfit.fit` beside the script's part for tf-idf: python one_fit.py REVIEWS.csv.

Both run in this process, after a first call on a few rows, from the texts to the test scores.
"""

import sys

import numpy as np
import pandas as pd
import study_peer
from default_study import RUNS
from meter import timed

import reviewfit


def ours(texts, y):
    """It holds out as many rows to tune on as the script has."""
    share = len(y[1]) / (len(y[0]) + len(y[1]))
    model = reviewfit.fit(pd.concat(texts[:2]), np.r_[y[0], y[1]], neutral="keep", validation=share)
    return model.predict(texts[-1])


def theirs(texts, y):
    return study_peer.tfidf(study_peer.count(texts)[0], y)


def judged(fit, texts, y):
    seconds, scores = timed(fit, texts, y)
    return seconds, study_peer.auc(y[-1], scores)


def main(source):
    texts, y = study_peer.read_parts(source)
    for fit in (ours, theirs):
        fit([part[:1000] for part in texts], [part[:1000] for part in y])
    runs = RUNS.get(sum(map(len, y)), 1)
    results = [[judged(fit, texts, y) for fit in (ours, theirs)] for _ in range(runs)]
    (own, own_auc), (other, other_auc) = np.median(results, axis=0)
    print(
        f"fit, {sum(map(len, y)):,} reviews: {own:.1f} s (AUC {own_auc:.4f}) against {other:.1f} s "
        f"(AUC {other_auc:.4f}), {other / own:.1f}x"
    )


if __name__ == "__main__":
    main(*sys.argv[1:])
