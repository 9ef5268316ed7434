"""The design matrix's products with a column of weights for each class, in one pass for all."""

from collections.abc import Sequence

import numpy as np

from reviewfit.arrays import Floats, Ints
from reviewfit.compiled import in_order, kernel
from reviewfit.features.sparse_design import RowBlock, SparseDesign


def matmat(design: SparseDesign, weights: Floats) -> Floats:
    """X W, from (features, classes) to (rows, classes)."""
    product = np.zeros((design.n_samples, weights.shape[1]))
    scaled = weights * design.column_scale[:, None]

    def work(block: RowBlock) -> None:
        _gather(*block.entries, design.tf, scaled, product[block.rows])

    list(in_order(work, design.blocks, min(design.threads, len(design.blocks))))
    product *= design.row_scale[:, None]
    if design.shift:
        product -= np.outer(design.shift[0], design.shift[1] @ weights)
    return product


def rmatmat(design: SparseDesign, values: Floats) -> Floats:
    """Xᵀ R, from (rows, classes) to (features, classes)."""
    scaled = values * design.row_scale[:, None]

    def work(blocks: Sequence[RowBlock]) -> Floats:
        sums = np.zeros((design.n_features, values.shape[1]))
        for block in blocks:
            _spread(*block.entries, design.tf, scaled[block.rows], sums)
        return sums

    product = design.sum_over_lanes(work) * design.column_scale[:, None]
    if design.shift:
        product -= np.outer(design.shift[1], design.shift[0] @ values)
    return product


@kernel
def _gather(
    columns: Ints, counts: Ints, starts: Ints, stops: Ints, tf: Floats, weights: Floats, out: Floats
) -> None:
    for row in range(starts.size):
        for at in range(starts[row], stops[row]):
            column, value = columns[at], tf[counts[at]]
            for k in range(out.shape[1]):
                out[row, k] += value * weights[column, k]


@kernel
def _spread(
    columns: Ints, counts: Ints, starts: Ints, stops: Ints, tf: Floats, values: Floats, sums: Floats
) -> None:
    for row in range(starts.size):
        for at in range(starts[row], stops[row]):
            column, value = columns[at], tf[counts[at]]
            for k in range(sums.shape[1]):
                sums[column, k] += value * values[row, k]
