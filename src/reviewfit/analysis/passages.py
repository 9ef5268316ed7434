"""Show a model's terms in the text of reviews."""

from collections.abc import Iterable, Mapping
from itertools import product

import numpy as np
import pyarrow as pa

from reviewfit.arrays import Bools
from reviewfit.model.base import Model, TermModel
from reviewfit.store import unragged
from reviewfit.text.markup import fold_case, plain
from reviewfit.text.masking import EMAIL, NUMBER
from reviewfit.text.tokens import character_spans

_CONTEXT = 70  # characters on each side of a term
_PASSAGES, _CANDIDATES = 2, 3  # one spare candidate, in case two are copies
_LONGEST_SHOWN = 2500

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
        entries, offsets = unragged(batch["columns"])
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
    model: TermModel, rows: Mapping[int, Iterable[int]], texts: pa.LargeStringArray
) -> dict[int, list[Passage]]:
    """Return, for each column, up to two passages with its term, from its `rows` of the texts."""
    tokens = model.tokenise(texts)
    offsets, by_column = unragged(tokens.batch["tokens"])[1], {}
    kinds = [(uses, uses.last_tokens) for uses in model.uses(tokens)]
    for column, column_rows in rows.items():
        quoted = []
        for row, (uses, last_tokens) in product(column_rows, kinds):
            in_row = slice(uses.offsets[row], uses.offsets[row + 1])
            for last in last_tokens[in_row][uses.numbers[in_row] == column][:1] - offsets[row]:
                text = texts[row].as_py()
                quoted.append(_passage(text, model.tokenizer, last + 1 - uses.words, last))
        by_column[column] = list(dict.fromkeys(quoted))[:_PASSAGES]
    return by_column


def coloured(model: Model, text: str) -> list[tuple[str, float]]:
    """Split a text into words and the gaps between them, each with its share of the score."""
    shown, spans = display_text(text, model.tokenizer)
    pieces: list[tuple[str, float]] = []
    done = 0
    for (start, stop), share in zip(spans, model.token_shares(text).tolist(), strict=True):
        if start > _LONGEST_SHOWN:
            return [*pieces, (" …", 0.0)]
        pieces += [(shown[done:start], 0.0), (shown[start:stop], share)]
        done = stop
    return [*pieces, (shown[done:][:_LONGEST_SHOWN], 0.0)]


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


def _passage(text: str, tokenizer: int, first: int, last: int) -> Passage:
    shown, spans = display_text(text, tokenizer)
    start, stop = spans[first][0], spans[last][1]
    left = min(begin for begin, _ in spans if begin >= start - _CONTEXT)
    right = max(end for _, end in spans if end <= stop + _CONTEXT)
    before = "… " + shown[left:start] if left > spans[0][0] else shown[left:start]
    after = shown[stop:right] + " …" if right < spans[-1][1] else shown[stop : right + 3]
    return before, shown[start:stop], after
