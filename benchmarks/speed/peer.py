"""The benchmark's job as a careful scikit-learn script: python peer.py REVIEWS.jsonl OUT.json."""

import json
import sys
from pathlib import Path

import numpy as np
import scipy.sparse as sp
from joblib import Parallel, delayed
from scipy.special import xlogy
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.linear_model import Ridge
from sklearn.metrics import roc_auc_score

FEATURES = [20_000, 170_000]
LAMBDAS = [1e-8, 3e-8, 1e-7]


def mutual_information(counts, y):
    present = sp.csr_matrix((np.ones(counts.nnz, np.float32), counts.indices, counts.indptr))
    members = (y[:, None] == np.unique(y)).astype(np.float32)
    both, n = (present.T @ members).astype(float), float(y.size)
    term, label = both.sum(axis=1, keepdims=True), members.sum(axis=0, dtype=float)
    cells = [
        (both, term, label),
        (term - both, term, n - label),
        (label - both, n - term, label),
        (n - term - label + both, n - term, n - label),
    ]
    return sum(xlogy(c, c * n / np.maximum(row * column, 1)) for c, row, column in cells).max(
        axis=1
    )


def count(texts):
    pattern = r"[a-z0-9]+(?:'[a-z0-9]+)*"
    return CountVectorizer(token_pattern=pattern, dtype=np.float32).fit_transform(texts)


def main(source, target):
    with Path(source).open("rb") as lines:
        texts, y = zip(
            *((row["text"], row["rating"]) for row in map(json.loads, lines)), strict=True
        )
    counts = count(texts)
    del texts
    y = np.array(y, float)
    midpoint = (y.min() + y.max()) / 2
    test = np.random.default_rng(0).random(y.size) < 0.1
    ranked = np.argsort(-mutual_information(counts[~test], y[~test]), kind="stable")
    lengths = np.maximum(np.asarray(counts.sum(axis=1)).ravel(), 1)
    counts.data /= np.repeat(lengths, np.diff(counts.indptr))

    def fit(train, held_out, strength):
        model = Ridge(alpha=strength * train.shape[0], solver="lsqr", copy_X=False)
        scores = model.fit(train, y[~test]).predict(held_out)
        return roc_auc_score(y[test] > midpoint, scores)

    aucs = []
    for width in FEATURES:
        train, held_out = (counts[rows][:, ranked[:width]].astype(float) for rows in (~test, test))
        jobs = (delayed(fit)(train, held_out, strength) for strength in LAMBDAS)
        aucs += Parallel(n_jobs=2, prefer="threads")(jobs)
    Path(target).write_text(json.dumps({"auc": max(aucs)}))


if __name__ == "__main__":
    main(*sys.argv[1:])
