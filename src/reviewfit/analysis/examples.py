"""For a dataset's best model: passages that hold its strongest terms, and its worst errors."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from reviewfit.analysis.passages import Passage, coloured, passages, rows_holding
from reviewfit.analysis.terms import SIGNS, Term, strongest_terms
from reviewfit.arrays import Bools, Floats, Ints
from reviewfit.corpus.partition import Partition
from reviewfit.io.rows import TEST, TRAIN
from reviewfit.model.base import Model
from reviewfit.model.linear import LinearModel
from reviewfit.record import Record
from reviewfit.store import Batches, column

_MISTAKES = 4  # of each class


@dataclass(frozen=True)
class Mistake:
    label: float
    positive: bool
    score: float
    pieces: list[tuple[str, float]]  # the text, each piece with its contribution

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
    """`counts` are each member's and `scores` the model's, with an entry for each of the `rows`."""
    # `term:count` rows have no text to show.
    readable = ~column(rows.only("counted").table(), "counted")
    terms, training = strongest_terms(model, min_reviews), (partition.part == TRAIN) & readable
    sides = {name: sign * (partition.y - partition.midpoint) > 0 for name, sign in SIGNS.items()}
    own_side = {name: training & side for name, side in sides.items()}
    found: dict[str, list[Passage]] = {}
    for member, own in zip(model.members, counts, strict=True):
        wanted = {
            t.term: own_side[name] for name in terms for t in terms[name] if t.term not in found
        }
        found |= _quote(member, wanted, own, rows)
    test = np.flatnonzero((partition.part == TEST) & readable)
    worst = [m for sign in (-1, 1) for m in _worst(model, partition, rows, scores, test, sign)]
    return Examples(dataset, terms, found, worst)


def _quote(
    model: LinearModel, among: dict[str, Bools], counts: Iterable[pa.RecordBatch], texts: Batches
) -> dict[str, list[Passage]]:
    """Passages for those of the terms that the model has, each from the rows given for it."""
    features = model.terms[: model.weights.size]
    columns = np.flatnonzero(pc.is_in(features, pa.array(among, features.type)))
    terms = dict(zip(columns.tolist(), features.take(columns).to_pylist(), strict=True))
    holding = rows_holding({column: among[term] for column, term in terms.items()}, counts)
    rows = np.unique(np.array([row for own in holding.values() for row in own], np.int64))
    places = {column: np.searchsorted(rows, own).tolist() for column, own in holding.items()}
    found = passages(model, places, texts.take("text", rows))
    return {terms[column]: quoted for column, quoted in found.items()}


def _worst(
    model: Model, partition: Partition, texts: Batches, scores: Floats, rows: Ints, sign: int
) -> list[Mistake]:
    """The reviews of one class that the model calls wrong by the most, one of each group."""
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
