"""Find the words and phrases of themes in clauses."""

import functools

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from reviewfit.arrays import Bools
from reviewfit.config.theme_lists import ThemeLists, entries_of
from reviewfit.errors import UserError
from reviewfit.text.tokens import words_of
from reviewfit.themes.clauses import Clauses


def find_entries(clauses: Clauses, lists: ThemeLists) -> tuple[Bools, Bools]:
    """Return which entries each clause holds, and which themes those belong to."""
    names, entries = list(lists), entries_of(lists)
    holds = np.zeros((len(clauses), len(entries)), bool, "F")
    themes = np.zeros((len(clauses), len(lists)), bool, "F")
    words, _, word, clause = clauses.tokens
    for number, (theme, entry) in enumerate(entries):
        first, *rest = _patterns(names[theme], entry, clauses.tokenizer)
        starts = np.flatnonzero(_matching_words(first, words)[word])
        for step, pattern in enumerate(rest, 1):
            starts = starts[starts + step < word.size]
            follows = _matching_words(pattern, words)[word[starts + step]]
            starts = starts[follows & (clause[starts + step] == clause[starts])]
        holds[clause[starts], number] = themes[clause[starts], theme] = True
    return holds, themes


@functools.cache
def _patterns(theme: str, entry: str, tokenizer: int) -> list[str]:
    """Tokenise an entry in the same way as a review, but keep each `*` on its token."""
    patterns, pieces = [], entry.split()
    tokenised = words_of([piece.strip("*") for piece in pieces], tokenizer)
    for piece, tokens in zip(pieces, tokenised, strict=True):
        if tokens:
            tokens[0] = "*" * piece.startswith("*") + tokens[0]
            tokens[-1] += "*" * piece.endswith("*")
        patterns += tokens
    if not patterns:
        raise UserError(
            f"The theme `{theme}` lists `{entry}`, which holds no word. Reviews are matched by "
            "their words, without punctuation."
        )
    return patterns


def _matching_words(pattern: str, words: pa.LargeStringArray) -> Bools:
    if pattern.startswith("*"):
        test = pc.match_substring if pattern.endswith("*") else pc.ends_with
    else:
        test = pc.starts_with if pattern.endswith("*") else pc.equal
    return np.asarray(test(words, pattern.strip("*")), bool)
