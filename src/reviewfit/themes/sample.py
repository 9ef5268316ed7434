"""The clauses that a tagger learns from: all of a small dataset's, or a sample of a large one's."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from reviewfit.arrays import Floats, Ints
from reviewfit.encoder.embedding import Encoder
from reviewfit.errors import UserError
from reviewfit.progress import Progress, silent
from reviewfit.record import Record
from reviewfit.store import Batches, column, read_with_header, write_table
from reviewfit.themes.clauses import TEXT_COLUMNS, Clauses

# Sizes are in bytes of text. Two cores encode about 10,000 bytes a second.
_ENCODED_WHOLE, _ENCODED_SAMPLE, _SAMPLE_WITHOUT_ENCODER = 1.2e6, 6e5, 2e7
_COST_OF_A_REVIEW = 30
_LONGEST_IN_SAMPLE = 3000
_LOW_RATING_WEIGHT = 3  # a negative review is this many times as likely to be drawn
_ARRAYS = ("leaning", "chance", "vectors")


@dataclass(frozen=True)
class _Header(Record):
    tokenizer: int
    is_complete: bool


@dataclass(frozen=True)
class ClauseSample:
    """Each array has an entry for each clause."""

    clauses: Clauses  # their reviews are numbered among all that the sample was drawn from
    leaning: Floats  # its review's rating, scaled from −1 to 1, or 0 if there is none
    chance: Floats  # that its review would be drawn
    vectors: Floats  # without an encoder, this has one column of zeros
    is_complete: bool  # these are all the clauses of all the reviews

    def save(self, path: Path) -> None:
        arrays = {name: getattr(self.clauses, name) for name in ("texts", "review", "column")}
        arrays |= {name: getattr(self, name) for name in _ARRAYS}
        write_table(path, arrays, _Header(self.clauses.tokenizer, self.is_complete))

    @classmethod
    def load(cls, path: Path) -> Self:
        table, header = read_with_header(path, _Header)
        review, side = column(table, "review"), column(table, "column")
        clauses = Clauses(table["texts"].combine_chunks(), review, side, header.tokenizer)
        arrays = {name: column(table, name) for name in _ARRAYS}
        return cls(clauses, **arrays, is_complete=header.is_complete)


def draw_sample(
    texts: Batches,
    rows: Ints,
    leaning: Floats,
    lots: Floats,
    tokenizer: int,
    encoder: Encoder | None,
    threads: int = 1,
    progress: Progress = silent,
) -> ClauseSample:
    """Cut and encode the reviews at `rows`. If they are too many, take a sample.

    `lots` are random numbers from 0 to 1, one for each review. The lowest are drawn first.
    """
    lengths = [pc.binary_length(batch["text"]) for batch in texts.only("text").take_batches(rows)]
    sizes = np.concatenate(lengths) + _COST_OF_A_REVIEW
    budget = _ENCODED_SAMPLE if encoder else _SAMPLE_WITHOUT_ENCODER
    is_complete = bool(sizes.sum() <= max(budget, _ENCODED_WHOLE))
    weights = np.where(leaning < 0, _LOW_RATING_WEIGHT, 1)
    priority = lots / weights
    order = np.argsort(priority, kind="stable")
    fits = is_complete | (np.cumsum(np.minimum(sizes[order], _LONGEST_IN_SAMPLE)) <= budget)
    drawn = np.sort(order[fits])
    cutoff = priority[order[~fits]].min(initial=1.0)
    table = pa.Table.from_batches(texts.only(*TEXT_COLUMNS).take_batches(rows[drawn]))
    if not is_complete:
        names = ("text", "pros", "cons")
        cut = {name: pc.utf8_slice_codeunits(table[name], 0, _LONGEST_IN_SAMPLE) for name in names}
        table = pa.table({**cut, "counted": table["counted"]})
    clauses = Clauses.of(table, tokenizer)
    if not len(clauses):
        raise UserError("`themes` needs reviews with words, and these have none.")
    vectors = np.zeros((len(clauses), encoder.info.dimensions if encoder else 1), np.float32)
    if encoder:
        for number, vector in enumerate(encoder.embed(clauses.texts.to_pylist(), threads)):
            vectors[number] = vector
            progress(f"{number:,} of {len(clauses):,} clauses")
    review = drawn[clauses.review]
    chance = np.minimum(cutoff * weights[review], 1)
    clauses = replace(clauses, review=review)
    return ClauseSample(clauses, leaning[review], chance, vectors, is_complete)
