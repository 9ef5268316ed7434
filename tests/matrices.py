"""Small design matrices, and their dense twins."""

import numpy as np
import pyarrow as pa
import scipy.sparse as sp

from reviewfit.features.sparse_design import slice_counts
from reviewfit.features.weighting import ColumnStatistics, learn_weighting, unscaled
from reviewfit.text.counts import packed


def random_counts(n_samples=300, n_features=40, seed=0):
    """Counts with a long tail of rare columns, and stars that depend on them."""
    random = np.random.default_rng(seed)
    counts = random.poisson(3 / np.arange(1, n_features + 1) ** 0.9, (n_samples, n_features))
    signal = counts @ random.normal(size=n_features)
    noisy = signal + signal.std() * random.normal(size=n_samples)
    return counts, np.array([1.0, 2, 4, 5])[
        np.searchsorted(np.quantile(noisy, [0.2, 0.4, 0.7]), noisy)
    ]


def lengths_of(counts):
    return counts.sum(axis=1) + 2


def design_of(counts, y, tf="count", scaling="none", row_norm="none", block=64, threads=1):
    batches = []
    for first in range(0, len(counts), block):
        part = sp.csr_matrix(counts[first : first + block])
        lengths = pa.array(lengths_of(counts[first : first + block]))
        batches.append(packed(part.indices.astype("u4"), part.data, part.indptr, lengths))
    sliced = slice_counts(batches, np.ones(len(counts), bool), counts.shape[1])
    width = counts.shape[1]
    columns = ColumnStatistics(unscaled(tf, width).design(*sliced), [y > 3, y < 3], width)
    return learn_weighting(columns, tf, scaling, row_norm).design(*sliced, threads)


def dense(design):
    return np.stack([design.matvec(unit) for unit in np.eye(design.n_features)], axis=1)
