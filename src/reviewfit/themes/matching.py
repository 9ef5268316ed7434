"""Find the words and phrases of themes in tokenised sentences."""

from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from reviewfit.analysis.scored_rows import ScoredSentences
from reviewfit.arrays import Bools, Ints
from reviewfit.config.theme_lists import ThemeLists
from reviewfit.errors import UserError
from reviewfit.model.base import Model
from reviewfit.store import unpack_lists
from reviewfit.text.dictionary import Dictionary
from reviewfit.text.tokens import NEW_SENTENCE, NUMBER, tokenize, words_of


class Matches(NamedTuple):
    """The occurrences of the themes' entries. Each array has an item for each occurrence."""

    theme: Ints
    entry: Ints  # an index into `ThemeMatcher.entries`
    sentence: Ints
    start: Ints  # the match is tokens[start:stop]
    stop: Ints

    def within(self, sentences: Bools) -> "Matches":
        kept = sentences[self.sentence]
        return Matches(*(values[kept] for values in self))


class ThemeMatcher:
    """A search for theme entries in tokens that index `words`. A phrase stays in one sentence."""

    def __init__(self, lists: ThemeLists, words: pa.LargeStringArray, tokenizer: int) -> None:
        self.entries = [(theme, entry) for theme, entries in lists.items() for entry in entries]
        self._theme_of = np.repeat(np.arange(len(lists)), list(map(len, lists.values())))
        self._phrases = [
            [_matching_words(pattern, words) for pattern in _patterns(theme, entry, tokenizer)]
            for theme, entry in self.entries
        ]
        self._starts_entry = np.zeros(len(words), bool)
        for phrase in self._phrases:
            self._starts_entry[phrase[0]] = True

    def find(self, tokens: Ints, offsets: Ints) -> Matches:
        """Return the matches, ordered by entry. Sentence i is tokens[offsets[i]:offsets[i + 1]]."""
        words = tokens & NUMBER
        candidates = np.flatnonzero(self._starts_entry[words])
        candidates = candidates[np.argsort(words[candidates], kind="stable")]
        first_words, by_entry = words[candidates], []
        for first, *rest in self._phrases:
            left, right = first_words.searchsorted(first), first_words.searchsorted(first, "right")
            runs = map(slice, left, right)
            starts = np.concatenate([candidates[:0], *(candidates[run] for run in runs)])
            for step, allowed in enumerate(rest, 1):
                starts = starts[starts + step < tokens.size]
                same_sentence: Bools = tokens[starts + step] < NEW_SENTENCE
                starts = starts[same_sentence & np.isin(words[starts + step], allowed)]
            by_entry.append(starts)
        entry = np.repeat(np.arange(len(by_entry)), list(map(len, by_entry)))
        start, sizes = np.concatenate(by_entry), np.array(list(map(len, self._phrases)))
        sentence = np.searchsorted(offsets, start, "right") - 1
        return Matches(self._theme_of[entry], entry, sentence, start, start + sizes[entry])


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


def _matching_words(pattern: str, words: pa.LargeStringArray) -> Ints:
    if pattern.startswith("*"):
        test = pc.match_substring if pattern.endswith("*") else pc.ends_with
    else:
        test = pc.starts_with if pattern.endswith("*") else pc.equal
    return np.flatnonzero(test(words, pattern.strip("*"))).astype(np.uint32)


def complaints_in(model: Model, lists: ThemeLists, scored: ScoredSentences) -> pa.StringArray:
    """Return the themes that each text complains of, in the order of `lists`, joined by `; `."""
    negative = scored.scores < (0 if model.log_odds else sum(model.rating_scale) / 2)
    dictionary = Dictionary()
    batch = tokenize(scored.sentences.filter(negative), dictionary, tokenizer=model.tokenizer)
    matcher = ThemeMatcher(lists, dictionary.words, model.tokenizer)
    matches = matcher.find(*unpack_lists(batch["tokens"]))
    complains = np.zeros((scored.n_texts, len(lists)), bool)
    complains[scored.text[negative][matches.sentence], matches.theme] = True
    names = np.array(list(lists), object)
    return pa.array(["; ".join(names[row]) for row in complains], pa.string())
