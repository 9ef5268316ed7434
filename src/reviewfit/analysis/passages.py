"""A model's terms where they stand in real text."""

from collections.abc import Iterable, Mapping
from itertools import product

import numpy as np
import pyarrow as pa

from reviewfit.arrays import Bools
from reviewfit.model.base import Model
from reviewfit.model.linear import LinearModel
from reviewfit.store import unragged
from reviewfit.text.markup import fold_case, plain
from reviewfit.text.masking import EMAIL, NUMBER
from reviewfit.text.tokens import character_spans

_CONTEXT = 70  # characters on each side of a term
_PASSAGES, _CANDIDATES = 2, 3  # a candidate may be a copy of another
_LONGEST_SHOWN = 2500

Passage = tuple[str, str, str]  # before, the term, and after


def rows_holding(
    among: Mapping[int, Bools], counts: Iterable[pa.RecordBatch]
) -> dict[int, list[int]]:
    """For each column, a few of its own rows that hold it. It stops when all have some."""
    found: dict[int, list[int]] = {column: [] for column in among}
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
            holding = rows[(entries[hits] == column) & among[column][rows]]
            found[column] += holding[:_CANDIDATES].tolist()
        first += len(batch)
    return found


def passages(
    model: LinearModel, rows: Mapping[int, Iterable[int]], texts: pa.LargeStringArray
) -> dict[int, list[Passage]]:
    """For each column, up to two passages that hold its term, from its `rows` of the texts."""
    tokens = model.tokenise(texts)
    offsets, found = unragged(tokens.batch["tokens"])[1], {}
    kinds = [(uses, uses.last_tokens) for uses in model.uses(tokens)]
    for column, own in rows.items():
        quoted = []
        for row, (uses, last_tokens) in product(own, kinds):
            here = slice(uses.offsets[row], uses.offsets[row + 1])
            for last in last_tokens[here][uses.numbers[here] == column][:1] - offsets[row]:
                text = texts[row].as_py()
                quoted.append(_passage(text, model.tokenizer, last + 1 - uses.words, last))
        found[column] = list(dict.fromkeys(quoted))[:_PASSAGES]
    return found


def coloured(model: Model, text: str) -> list[tuple[str, float]]:
    """The text in pieces, each word with its contribution."""
    (shown, spans), by_token = shown_text(text, model.tokenizer), model.token_shares(text)
    pieces: list[tuple[str, float]] = []
    done = 0
    for (start, stop), share in zip(spans, by_token.tolist(), strict=True):
        if start > _LONGEST_SHOWN:
            return [*pieces, (" …", 0.0)]
        pieces += [(shown[done:start], 0.0), (shown[start:stop], share)]
        done = stop
    return [*pieces, (shown[done:][:_LONGEST_SHOWN], 0.0)]


def shown_text(text: str, tokenizer: int) -> tuple[str, list[tuple[int, int]]]:
    """The text in its own case, but for letters such as ß, and where its tokens stand in it."""
    shown = plain(text, tokenizer)
    if len(shown) != len(fold_case(shown, tokenizer)):
        letters = ((letter, fold_case(letter, tokenizer)) for letter in shown)
        shown = "".join(own if len(folded) == 1 else folded for own, folded in letters)
    spans = character_spans(text, tokenizer)
    # A quote that begins or ends with a placeholder keeps its braces.
    padding = [shown[start - 1 : stop + 1] in (EMAIL, NUMBER) for start, stop in spans]
    return shown, [(a - pad, b + pad) for (a, b), pad in zip(spans, padding, strict=True)]


def _passage(text: str, tokenizer: int, first: int, last: int) -> Passage:
    shown, spans = shown_text(text, tokenizer)
    start, stop = spans[first][0], spans[last][1]
    left = min(begin for begin, _ in spans if begin >= start - _CONTEXT)
    right = max(end for _, end in spans if end <= stop + _CONTEXT)
    before = "… " + shown[left:start] if left > spans[0][0] else shown[left:start]
    after = shown[stop:right] + " …" if right < spans[-1][1] else shown[stop : right + 3]
    return before, shown[start:stop], after
