"""Examples for a dataset's best model: passages with its strongest terms, and its worst errors."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from reviewfit.analysis.passages import Passage, coloured, passages, rows_containing
from reviewfit.analysis.terms import SIGNS, Term, strongest_terms
from reviewfit.arrays import Bools, Floats, Ints
from reviewfit.corpus.partition import Partition
from reviewfit.io.rows import TEST, TRAIN
from reviewfit.model.base import Model, TermModel
from reviewfit.record import Record
from reviewfit.store import Batches, column

_MISTAKES = 4  # of each class


@dataclass(frozen=True)
class Mistake:
    label: float
    positive: bool
    score: float
    pieces: list[tuple[str, float]]  # the text in pieces, each with its share of the score

    @property
    def strongest(self) -> float:
        return max(abs(share) for _, share in self.pieces) or 1.0


@dataclass(frozen=True)
class Examples(Record):
    dataset: str
    terms: dict[str, list[Term]]  # by sign
    passages: dict[str, list[Passage]]  # by term
    mistakes: list[Mistake]


def find_examples(
    dataset: str,
    model: Model,
    partition: Partition,
    rows: Batches,
    counts: Sequence[Iterable[pa.RecordBatch]],
    scores: Floats,
    min_reviews: int,
) -> Examples:
    """Return the examples, from each member's `counts` and the model's `scores` of the `rows`."""
    # `term:count` rows have no text to show.
    readable = ~column(rows.only("counted").table(), "counted")
    terms, training = strongest_terms(model, min_reviews), (partition.part == TRAIN) & readable
    sides = {name: sign * (partition.y - partition.midpoint) > 0 for name, sign in SIGNS.items()}
    allowed = {name: training & side for name, side in sides.items()}
    rows_for = {term.term: allowed[name] for name in terms for term in terms[name]}
    quoted: dict[str, list[Passage]] = {}
    for member, member_counts in zip(model.members, counts, strict=True):
        remaining = {term: rows_for[term] for term in rows_for if term not in quoted}
        quoted |= _quote_terms(member, remaining, member_counts, rows)
    test = np.flatnonzero((partition.part == TEST) & readable)
    worst = [m for sign in (-1, 1) for m in _mistakes(model, partition, rows, scores, test, sign)]
    return Examples(dataset, terms, quoted, worst)


def _quote_terms(
    model: TermModel, among: dict[str, Bools], counts: Iterable[pa.RecordBatch], texts: Batches
) -> dict[str, list[Passage]]:
    """Return passages for each term of `among` that the model has, from the rows marked for it."""
    features = model.terms[: model.weights.size]
    columns = np.flatnonzero(pc.is_in(features, pa.array(among, features.type)))
    terms = dict(zip(columns.tolist(), features.take(columns).to_pylist(), strict=True))
    rows_of = rows_containing({column: among[term] for column, term in terms.items()}, counts)
    rows = np.unique(np.array([row for column in rows_of for row in rows_of[column]], np.int64))
    indices = {column: np.searchsorted(rows, rows_of[column]).tolist() for column in rows_of}
    by_column = passages(model, indices, texts.take("text", rows))
    return {terms[column]: quoted for column, quoted in by_column.items()}


def _mistakes(
    model: Model, partition: Partition, texts: Batches, scores: Floats, rows: Ints, sign: int
) -> list[Mistake]:
    """Return the worst misclassified reviews of one class, with at most one from each group."""
    margins = sign * (scores[rows] - (0.0 if model.log_odds else partition.midpoint))
    wrong = (margins < 0) & (sign * (partition.y[rows] - partition.midpoint) > 0)
    ordered = rows[wrong][np.argsort(margins[wrong], kind="stable")]
    firsts = np.sort(np.unique(partition.group[ordered], return_index=True)[1])
    return [
        Mistake(
            label=float(partition.y[row]),
            positive=sign > 0,
            score=float(scores[row]),
            pieces=coloured(model, texts.take("text", np.array([row]))[0].as_py()),
        )
        for row in ordered[firsts[:_MISTAKES]].tolist()
    ]
