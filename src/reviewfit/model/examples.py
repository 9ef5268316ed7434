"""For a dataset's best model: passages that hold its strongest terms, and its worst errors."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from reviewfit.arrays import Floats, Ints
from reviewfit.corpus.partition import Partition
from reviewfit.io.rows import TEST, TRAIN
from reviewfit.model.linear import Model
from reviewfit.model.passages import coloured, passages, rows_holding
from reviewfit.model.terms import SIGNS, Term, strongest_terms
from reviewfit.record import Record
from reviewfit.store import column, take_rows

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
    passages: dict[int, list[tuple[str, str, str]]]  # by column: before, the term, and after
    mistakes: list[Mistake]


def find_examples(
    dataset: str,
    model: Model,
    partition: Partition,
    rows: pa.Table,
    counts: Iterable[pa.RecordBatch],
    scores: Floats,
) -> Examples:
    """`counts` and `scores` are the model's own, with an entry for each of the `rows`."""
    readable = ~column(rows, "counted")  # `term:count` rows have no text to show
    texts = rows.select(["text"])
    terms = {name: strongest_terms(model, sign) for name, sign in SIGNS.items()}
    columns = [term.column for listed in terms.values() for term in listed]
    holding = rows_holding(columns, counts, (partition.part == TRAIN) & readable)
    found = passages(model, columns, take_rows(texts, holding)["text"])
    test = np.flatnonzero((partition.part == TEST) & readable)
    worst = [m for sign in (-1, 1) for m in _worst(model, partition, texts, scores, test, sign)]
    return Examples(dataset, terms, found, worst)


def _worst(
    model: Model, partition: Partition, texts: pa.Table, scores: Floats, rows: Ints, sign: int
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
            pieces=coloured(model, texts["text"][row].as_py()),
        )
        for row in ordered[firsts[:_MISTAKES]].tolist()
    ]
