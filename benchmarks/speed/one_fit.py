"""Time `reviewfit.fit` against study_peer.py's tf-idf: python one_fit.py REVIEWS.csv.

Both run in this process after a warm-up on a few rows, and are timed from texts to test scores.
"""

import sys

import numpy as np
import pandas as pd
import study_peer
from default_study import RUNS
from meter import timed

import reviewfit


def fit_reviewfit(texts, y):
    """Return the test scores of `reviewfit.fit`, which tunes on as many rows as the peer does."""
    share = len(y[1]) / (len(y[0]) + len(y[1]))
    model = reviewfit.fit(pd.concat(texts[:2]), np.r_[y[0], y[1]], neutral="keep", validation=share)
    return model.predict(texts[-1])


def fit_peer(texts, y):
    return study_peer.tfidf(study_peer.count(texts)[0], y)


def measure(fit, texts, y):
    seconds, scores = timed(fit, texts, y)
    return seconds, study_peer.auc(y[-1], scores)


def main(source):
    texts, y = study_peer.read_parts(source)
    for fit in (fit_reviewfit, fit_peer):
        fit([part[:1000] for part in texts], [part[:1000] for part in y])
    runs = RUNS.get(sum(map(len, y)), 1)
    results = [[measure(fit, texts, y) for fit in (fit_reviewfit, fit_peer)] for _ in range(runs)]
    (seconds, auc), (peer_seconds, peer_auc) = np.median(results, axis=0)
    print(
        f"fit, {sum(map(len, y)):,} reviews: {seconds:.1f} s (AUC {auc:.4f}) against "
        f"{peer_seconds:.1f} s (AUC {peer_auc:.4f}), {peer_seconds / seconds:.1f}x"
    )


if __name__ == "__main__":
    main(*sys.argv[1:])
