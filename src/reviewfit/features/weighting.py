"""Turn counts into feature values: apply `tf`, then `scaling`, then `row_norm`."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from reviewfit.arrays import Bools, Floats, Ints
from reviewfit.compiled import kernel
from reviewfit.config.choices import RowNorm, TermFrequency
from reviewfit.features.sparse_design import Entries, RowBlock, SparseDesign
from reviewfit.sharded import divide, total

TERM_FREQUENCIES: dict[str, Callable[[Floats], Floats]] = {
    "length": lambda count: count,  # the division by length is a row scale
    "count": lambda count: count,
    "binary": np.ones_like,
    "log": lambda count: 1 + np.log(count),
}


@dataclass(frozen=True)
class Weighting:
    """The rule that turns counts into values: tf x scale − shift, and then the row norm."""

    tf: TermFrequency
    row_norm: RowNorm
    scale: Floats
    shift: Floats

    def design(self, blocks: Sequence[RowBlock], lengths: Ints, threads: int = 1) -> SparseDesign:
        """Return the design matrix. Without `row_norm`, the intercept absorbs the shift."""
        largest = max((int(block.counts.max(initial=1)) for block in blocks), default=1)
        tf = np.r_[0.0, TERM_FREQUENCIES[self.tf](np.arange(1.0, largest + 1))]
        row_scale = _inverse(lengths * 1.0) if self.tf == "length" else np.ones(lengths.size)
        design = SparseDesign(blocks, tf, row_scale, self.scale, threads=threads)
        if self.row_norm == "none":
            return design
        squares = design.row_squares(self.shift)
        squares[squares <= 1e-14 * (self.shift @ self.shift)] = 0  # a row of zeros, up to rounding
        inverse_norms = _inverse(np.sqrt(squares))
        shift = (inverse_norms, self.shift) if self.shift.any() else None
        return replace(design, row_scale=row_scale * inverse_norms, shift=shift)


@dataclass(frozen=True)
class ColumnStatistics:
    """Statistics of the training rows' `tf` values, computed when a scaling needs them."""

    values: SparseDesign  # it may be `Sharded`
    classes: Sequence[Bools]  # the rows of each: positive and negative, or the unordered classes
    n_features: int

    @property
    def n_samples(self) -> int:
        return self.classes[0].size

    def frequency_in(self, rows: Bools) -> Floats:
        """Return how many of these rows contain each term."""
        return total(SparseDesign.document_frequency, self.values, divide(rows, self.values))

    @cached_property
    def document_frequency(self) -> Floats:
        return self.frequency_in(np.ones(self.n_samples, bool))

    @property
    def raw_idf(self) -> Floats:
        return self.n_samples * _inverse(self.document_frequency)

    @property
    def sums(self) -> Floats:
        return np.asarray(total(lambda x: x.rmatvec(np.ones(x.n_samples)), self.values))

    @cached_property
    def squares(self) -> Floats:
        return np.asarray(total(lambda x: x.column_squares(np.ones(x.n_samples)), self.values))

    @cached_property
    def extremes(self) -> tuple[Floats, Floats]:
        minus_low, high = total(_signed_extremes, self.values, combine=np.maximum)
        return np.where(self.document_frequency == self.n_samples, -minus_low, 0.0), high


def _signed_extremes(values: SparseDesign) -> tuple[Floats, Floats]:
    """Return minus the lowest, and the highest, of each column's stored values."""
    low, high = np.full(values.n_features, np.inf), np.zeros(values.n_features)
    for block in values.blocks:
        _extremes(block.entries(values.tf), values.row_scale[block.rows], low, high)
    return -low, high


def _inverse(values: Floats) -> Floats:
    return np.asarray(np.divide(1.0, values, out=np.zeros(values.size), where=values > 0))


def _minmax(columns: ColumnStatistics) -> tuple[Floats, Floats]:
    low, high = columns.extremes
    return _inverse(np.where(high - low > 1e-12 * high, high - low, 0.0)), low


def _standard(columns: ColumnStatistics) -> tuple[Floats, Floats]:
    mean = columns.sums / columns.n_samples
    variance = columns.squares / columns.n_samples - mean**2
    return _inverse(np.sqrt(np.where(variance > 1e-10 * mean**2, variance, 0.0))), mean


def _naive_bayes(columns: ColumnStatistics) -> tuple[Floats, float]:
    """Return each term's log-count ratio between two classes.

    With more than two, these are the classes in which the term is most and least frequent.
    """
    counts = [1 + columns.frequency_in(rows) for rows in columns.classes]
    shares = np.array([of_class / of_class.sum() for of_class in counts])
    p, q = shares if len(shares) == 2 else (shares.max(axis=0), shares.min(axis=0))
    return np.log(p / q), 0.0


# Each function returns the factor and the origin of (x − origin) x factor, for every column.
SCALINGS: dict[str, Callable[[ColumnStatistics], tuple[Floats, Floats | float]]] = {
    "none": lambda columns: (np.ones(columns.n_features), 0.0),
    "idf": lambda columns: (np.log(np.maximum(columns.raw_idf, 1)), 0.0),
    "idf_raw": lambda columns: (columns.raw_idf, 0.0),
    "l2": lambda columns: (_inverse(np.sqrt(columns.squares)), 0.0),
    "minmax": _minmax,
    "standard": _standard,
    "nb": _naive_bayes,
}


def unscaled(tf: TermFrequency, n_features: int) -> Weighting:
    return Weighting(tf, "none", np.ones(n_features), np.zeros(n_features))


def learn_weighting(
    columns: ColumnStatistics, tf: TermFrequency, scaling: str, row_norm: RowNorm
) -> Weighting:
    factor, origin = SCALINGS[scaling](columns)
    return Weighting(tf, row_norm, factor, origin * factor)


@kernel
def _extremes(entries: Entries, row_scale: Floats, low: Floats, high: Floats) -> None:
    columns, counts, starts, stops, tf = entries
    for row in range(starts.size):
        for at in range(starts[row], stops[row]):
            value, column = tf[counts[at]] * row_scale[row], columns[at]
            low[column], high[column] = min(low[column], value), max(high[column], value)
