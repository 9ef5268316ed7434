"""Where the words and phrases of themes stand in sentences."""

from typing import Literal, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from reviewfit.arrays import Bools, Ints
from reviewfit.config.theme_lists import ThemeLists
from reviewfit.errors import UserError
from reviewfit.text.tokens import NUMBER, OPENS, words_of

_SIDES: tuple[Literal["left"], Literal["right"]] = ("left", "right")


class Matches(NamedTuple):
    """An item for each place at which an entry of a theme's list stands."""

    theme: Ints
    entry: Ints  # among the entries of all themes
    token: Ints  # the first
    size: Ints  # in tokens


class ThemeMatcher:
    """For tokens that are numbered by `words`. A phrase never reaches across two sentences."""

    def __init__(self, lists: ThemeLists, words: pa.LargeStringArray, tokenizer: int) -> None:
        self.entries = [(theme, entry) for theme, own in lists.items() for entry in own]
        self._theme_of = np.repeat(np.arange(len(lists)), list(map(len, lists.values())))
        self._phrases = [
            [_words_like(pattern, words) for pattern in patterns_of(theme, entry, tokenizer)]
            for theme, entry in self.entries
        ]
        self._begins = np.zeros(len(words), bool)
        for phrase in self._phrases:
            self._begins[phrase[0]] = True

    def find(self, tokens: Ints) -> Matches:
        """In the order of the entries."""
        words = tokens & NUMBER
        places = np.flatnonzero(self._begins[words])
        places = places[np.argsort(words[places], kind="stable")]
        firsts, found = words[places], []
        for first, *rest in self._phrases:
            runs = map(slice, *(np.searchsorted(firsts, first, side) for side in _SIDES))
            starts = np.concatenate([places[:0], *(places[run] for run in runs)])
            for step, allowed in enumerate(rest, 1):
                starts = starts[starts + step < tokens.size]
                goes_on: Bools = tokens[starts + step] < OPENS
                starts = starts[goes_on & np.isin(words[starts + step], allowed)]
            found.append(starts)
        entry = np.repeat(np.arange(len(found)), list(map(len, found)))
        sizes = np.array(list(map(len, self._phrases)))
        return Matches(self._theme_of[entry], entry, np.concatenate(found), sizes[entry])


def patterns_of(theme: str, entry: str, tokenizer: int) -> list[str]:
    """An entry's tokens, cut as a review's are, each with any `*` that stood beside it."""
    patterns, pieces = [], entry.split()
    cut = words_of([piece.strip("*") for piece in pieces], tokenizer)
    for piece, tokens in zip(pieces, cut, strict=True):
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


def _words_like(pattern: str, words: pa.LargeStringArray) -> Ints:
    tests = {
        (False, False): pc.equal,
        (False, True): pc.starts_with,
        (True, False): pc.ends_with,
        (True, True): pc.match_substring,
    }
    test = tests[pattern.startswith("*"), pattern.endswith("*")]
    return np.flatnonzero(test(words, pattern.strip("*"))).astype(np.uint32)
