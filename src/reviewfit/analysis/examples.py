"""Examples for a dataset's best model: passages with its strongest terms, and its worst errors."""

import functools
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import chain, product
from typing import Self, cast

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from reviewfit.analysis.terms import SIGNS, Term, strongest_terms
from reviewfit.arrays import Bools, Strings
from reviewfit.corpus.partition import Partition
from reviewfit.io.rows import TEST, TRAIN
from reviewfit.model.base import Model
from reviewfit.model.blend import term_models
from reviewfit.model.linear import LinearModel
from reviewfit.record import Record
from reviewfit.store import Batches, unpack_lists
from reviewfit.text.markup import fold_case, plain
from reviewfit.text.masking import EMAIL, NUMBER
from reviewfit.text.names import Quoter
from reviewfit.text.tokens import character_spans
from reviewfit.training.fit_report import FitResult

_CONTEXT = 70  # characters on each side of a term
_PASSAGES, _CANDIDATES = 2, 3  # one spare candidate, in case two are copies
_MISTAKES, _LONGEST_SHOWN = 4, 2500  # of each class, and the characters of each

Passage = tuple[str, str, str]  # before, the term, and after


def rows_containing(
    among: Mapping[int, Bools], counts: Iterable[pa.RecordBatch]
) -> dict[int, list[int]]:
    """Return, for each column, the first few rows that contain it and are marked in `among`."""
    rows_of: dict[int, list[int]] = {column: [] for column in among}
    first = 0
    for batch in counts:
        pending = [column for column, rows in rows_of.items() if len(rows) < _CANDIDATES]
        if not pending:
            break
        entries, offsets = unpack_lists(batch["columns"])
        is_pending = np.zeros(max(pending) + 2, bool)
        is_pending[pending] = True
        hits = np.flatnonzero(is_pending.take(entries, mode="clip"))
        rows = first + np.searchsorted(offsets, hits, "right") - 1
        for column in pending:
            containing = rows[(entries[hits] == column) & among[column][rows]]
            rows_of[column] += containing[:_CANDIDATES].tolist()
        first += len(batch)
    return rows_of


def passages(
    model: LinearModel, rows: Mapping[int, Iterable[int]], texts: Strings
) -> dict[int, list[Passage]]:
    """Return, for each column, up to two passages with its term, from its `rows` of the texts."""
    tokens = model.tokenise(texts)
    offsets, by_column = unpack_lists(tokens.batch["tokens"])[1], {}
    kinds = [(uses, uses.last_tokens) for uses in model.uses(tokens)]
    # A very long review contains most of the terms, and is prepared only once.
    displayed = functools.cache(lambda row: display_text(texts[row].as_py(), model.tokenizer))
    for column, column_rows in rows.items():
        quoted = []
        for row, (uses, last_tokens) in product(column_rows, kinds):
            in_row = slice(uses.offsets[row], uses.offsets[row + 1])
            for last in last_tokens[in_row][uses.numbers[in_row] == column][:1] - offsets[row]:
                quoted.append(_passage(*displayed(row), last + 1 - uses.words, last))
        by_column[column] = list(dict.fromkeys(quoted))[:_PASSAGES]
    return by_column


def display_text(text: str, tokenizer: int) -> tuple[str, list[tuple[int, int]]]:
    """Return the text to show, and its tokens' spans. It keeps its case, but ß becomes ss."""
    shown = plain(text, tokenizer)
    if len(shown) != len(fold_case(shown, tokenizer)):
        letters = ((letter, fold_case(letter, tokenizer)) for letter in shown)
        shown = "".join(letter if len(folded) == 1 else folded for letter, folded in letters)
    spans = character_spans(text, tokenizer)
    # A quote that begins or ends with a placeholder keeps its braces.
    padding = [shown[start - 1 : stop + 1] in (EMAIL, NUMBER) for start, stop in spans]
    return shown, [(a - pad, b + pad) for (a, b), pad in zip(spans, padding, strict=True)]


def _passage(shown: str, spans: list[tuple[int, int]], first: int, last: int) -> Passage:
    start, stop = spans[first][0], spans[last][1]
    near = spans[max(first - _CONTEXT, 0) : last + _CONTEXT + 1]
    left = min(begin for begin, _ in near if begin >= start - _CONTEXT)
    right = max(end for _, end in near if end <= stop + _CONTEXT)
    before = "… " + shown[left:start] if left > spans[0][0] else shown[left:start]
    after = shown[stop:right] + " …" if right < spans[-1][1] else shown[stop : right + 3]
    return before, shown[start:stop], after


@dataclass(frozen=True)
class Mistake:
    label: float
    positive: bool
    score: float
    text: str
    classes: tuple[str, str] | None = None  # the true and the predicted one, if they are unordered


@dataclass(frozen=True)
class Examples(Record):
    dataset: str
    terms: dict[str, list[Term]]  # by sign, or by unordered class
    notes: list[str]  # about the terms
    passages: dict[str, list[Passage]]  # by term
    mistakes: list[Mistake]
    terms_from: str  # the experiment whose model has the terms
    names: list[str] = field(default_factory=list)  # of people, which the page hides in terms too

    def quoted_by(self, quoter: Quoter) -> Self:
        passages = {
            term: [cast(Passage, tuple(pieces)) for pieces in map(quoter.pieces, quotes) if pieces]
            for term, quotes in self.passages.items()
        }
        shown = self.mistakes if quoter.shows_text else []
        mistakes = [replace(error, text=quoter.pieces([error.text])[0]) for error in shown]
        names = sorted(quoter.mask.people) if quoter.mask else []
        return replace(self, passages=passages, mistakes=mistakes, names=names)


def _readable(rows: Batches) -> Bools:
    """Mark the rows that have a text to show, which `term:count` rows do not."""
    return np.asarray(~rows.only("counted").table()["counted"].to_numpy())


def quote_strongest_terms(
    model: Model,
    partition: Partition,
    rows: Batches,
    counts: Sequence[Iterable[pa.RecordBatch]],
    min_reviews: int,
) -> tuple[dict[str, list[Term]], dict[str, list[Passage]]]:
    """Return `Examples.terms` and their passages, from each member's `counts` of the `rows`."""
    readable = _readable(rows)
    terms, training = strongest_terms(model, min_reviews), (partition.part == TRAIN) & readable
    sides = {name: sign * (partition.y - partition.midpoint) > 0 for name, sign in SIGNS.items()}
    if model.classes:
        sides = {name: partition.y == number for number, name in enumerate(model.classes)}
        terms = {name: [t for t in terms["positive"] if t.class_name == name] for name in sides}
    allowed = {name: training & side for name, side in sides.items()}
    rows_for = {term.term: allowed[name] for name in terms for term in terms[name]}
    quoted: dict[str, list[Passage]] = {}
    for member, member_counts in zip(term_models(model), counts, strict=True):
        features = member.terms[: len(member.weights)]
        remaining = pa.array(rows_for.keys() - quoted.keys(), features.type)
        columns = np.flatnonzero(pc.is_in(features, remaining))
        term_of = dict(zip(columns.tolist(), features.take(columns).to_pylist(), strict=True))
        rows_of = rows_containing({c: rows_for[term] for c, term in term_of.items()}, member_counts)
        to_read = np.unique(np.fromiter(chain(*rows_of.values()), np.int64))
        indices = {column: np.searchsorted(to_read, rows_of[column]) for column in rows_of}
        for column, quotes in passages(member, indices, rows.take("text", to_read)).items():
            quoted[term_of[column]] = quotes
    return terms, quoted


def worst_mistakes(result: FitResult, partition: Partition, texts: Batches) -> list[Mistake]:
    """Return the worst misclassified test reviews of each class, at most one from each group."""
    rows = np.flatnonzero((partition.part == TEST) & _readable(texts))
    y, scores, names = partition.y[rows], result.scores_by_row(partition)[rows], partition.classes
    side = np.sign(y - partition.midpoint)
    if names:
        margins = scores[np.arange(rows.size), y.astype(int)] - scores.max(axis=1)
        wrong, count = [margins < 0], 2 * _MISTAKES
    else:
        margins = side * (scores - (0.0 if result.report.log_odds else partition.midpoint))
        wrong, count = [(margins < 0) & (side == sign) for sign in (-1, 1)], _MISTAKES

    def mistake(index: int) -> Mistake:
        text = plain(texts.take("text", rows[[index]])[0].as_py())
        text = text[:_LONGEST_SHOWN] + " …" * (len(text) > _LONGEST_SHOWN)
        pair = (names[int(y[index])], names[int(scores[index].argmax())]) if names else None
        return Mistake(float(y[index]), bool(side[index] > 0), scores[index].max(), text, pair)

    worst: list[int] = []
    for indices in map(np.flatnonzero, wrong):
        ordered = indices[np.argsort(margins[indices], kind="stable")]
        firsts = np.sort(np.unique(partition.group[rows[ordered]], return_index=True)[1])
        worst += ordered[firsts[:count]].tolist()
    return list(map(mistake, worst))
