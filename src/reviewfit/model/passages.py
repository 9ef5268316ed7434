"""A model's terms where they stand in real text."""

from collections.abc import Iterable, Sequence

import numpy as np
import pyarrow as pa

from reviewfit.arrays import Bools, Ints
from reviewfit.model.linear import Model
from reviewfit.store import unragged
from reviewfit.text.markup import fold_case, plain
from reviewfit.text.tokens import character_spans

_CONTEXT = 70  # characters on each side of a term
_PASSAGES, _CANDIDATES = 2, 3  # a candidate may be a copy of another
_LONGEST_SHOWN = 2500


def rows_holding(columns: Sequence[int], counts: Iterable[pa.RecordBatch], among: Bools) -> Ints:
    """A few rows for each column, found in the stored counts. It stops when all have some."""
    found: dict[int, list[int]] = {column: [] for column in columns}
    first = 0
    for batch in counts:
        wanted = [column for column, rows in found.items() if len(rows) < _CANDIDATES]
        if not wanted:
            break
        entries, offsets = unragged(batch["columns"])
        is_wanted = np.zeros(max(wanted) + 2, bool)
        is_wanted[wanted] = True
        hits = np.flatnonzero(is_wanted.take(entries, mode="clip"))
        rows = first + np.searchsorted(offsets, hits, "right") - 1
        for column in wanted:
            found[column] += rows[(entries[hits] == column) & among[rows]][:_CANDIDATES].tolist()
        first += len(batch)
    return np.unique(np.array([row for rows in found.values() for row in rows], np.int64))


def passages(
    model: Model, columns: Sequence[int], texts: pa.LargeStringArray
) -> dict[int, list[tuple[str, str, str]]]:
    """For each column, up to two passages that hold its term: before, the term, and after."""
    found: dict[int, list[tuple[str, str, str]]] = {column: [] for column in columns}
    levels, offsets = model.columns(texts)
    for extra, level in enumerate(levels):
        last_row: dict[int, int] = {}
        for token in np.flatnonzero(np.isin(level, columns)).tolist():
            column, row = int(level[token]), int(np.searchsorted(offsets, token, "right")) - 1
            if len(found[column]) < _PASSAGES and last_row.get(column) != row:
                last_row[column], last = row, token - offsets[row]
                passage = _passage(texts[row].as_py(), model.wording.tokenizer, last - extra, last)
                if passage not in found[column]:
                    found[column].append(passage)
    return found


def coloured(model: Model, text: str) -> list[tuple[str, float]]:
    """The text in pieces, each word with its contribution. An n-gram's is shared by its words."""
    texts = pa.array([text], pa.large_string())
    columns, uses, shares = model.contributions(model.weighting.design(*model.count(texts)))
    per_use = dict(zip(columns.tolist(), (shares / uses).tolist(), strict=True))
    shown, spans = _shown(text, model.wording.tokenizer)
    by_token = np.zeros(len(spans))
    for extra, level in enumerate(model.columns(texts)[0]):
        for token, column in enumerate(level.tolist()):
            by_token[max(token - extra, 0) : token + 1] += per_use.get(column, 0.0) / (extra + 1)
    pieces: list[tuple[str, float]] = []
    done = 0
    for (start, stop), share in zip(spans, by_token.tolist(), strict=True):
        if start > _LONGEST_SHOWN:
            return [*pieces, (" …", 0.0)]
        pieces += [(shown[done:start], 0.0), (shown[start:stop], share)]
        done = stop
    return [*pieces, (shown[done:][:_LONGEST_SHOWN], 0.0)]


def _shown(text: str, tokenizer: int) -> tuple[str, list[tuple[int, int]]]:
    """The text in its own case, but for letters such as ß, and where its tokens stand in it."""
    shown = plain(text, tokenizer)
    if len(shown) != len(fold_case(shown, tokenizer)):
        letters = ((letter, fold_case(letter, tokenizer)) for letter in shown)
        shown = "".join(own if len(folded) == 1 else folded for own, folded in letters)
    return shown, character_spans(text, tokenizer)


def _passage(text: str, tokenizer: int, first: int, last: int) -> tuple[str, str, str]:
    shown, spans = _shown(text, tokenizer)
    start, stop = spans[first][0], spans[last][1]
    left = min(begin for begin, _ in spans if begin >= start - _CONTEXT)
    right = max(end for _, end in spans if end <= stop + _CONTEXT)
    before = "… " + shown[left:start] if left > spans[0][0] else shown[left:start]
    after = shown[stop:right] + " …" if right < spans[-1][1] else shown[stop : right + 3]
    return before, shown[start:stop], after
