"""The short phrases of a cluster's clauses that could name it, such as "account closed"."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from reviewfit.themes.anchors import ADJECTIVES, NEGATIONS
from reviewfit.themes.vocabulary import FUNCTION_WORDS, ThemeWords, is_word, words_in

_MOST_CANDIDATES, _LONGEST, _FARTHEST = 60, 4, 4
# Two words can name both a subject and its fault. A specific fault is better than a verdict.
_MERIT_OF_SIZE, _COST_OF_VERDICT, _COST_OF_NEGATION = {2: 1.1, 3: 0.7}, 0.5, 0.4
_COST_OF_HALF_A_COMPOUND = 0.8  # such as "poor customer", for "poor customer service"


class NameCandidate(NamedTuple):
    tokens: list[str]
    words: frozenset[str]
    support: float  # about the number of reviews that use it
    form: float  # how suitable its form is, whatever its meaning


def candidate_names(
    clauses: list[tuple[int, list[str]]], keywords: list[str], vocabulary: ThemeWords
) -> list[NameCandidate]:
    """Return the most frequent phrases with a keyword. A clause is its review and its tokens."""
    # Phrases with the same words, such as "slow service" and "service slow", are counted together.
    spellings = defaultdict[frozenset[str], Counter[tuple[str, ...]]](Counter)
    reviews = defaultdict[frozenset[str], set[int]](set)
    for review, tokens in clauses:
        for phrase, is_adjacent in _phrases(tokens, vocabulary):
            words = (frozenset(words_in(phrase)) - FUNCTION_WORDS) | ({*phrase} & {*NEGATIONS})
            spellings[words][tuple(phrase)] += 100 if is_adjacent else 1
            reviews[words].add(review)
    singles = Counter(token for _, tokens in clauses for token in tokens)
    pairs = Counter(pair for _, tokens in clauses for pair in pairwise(tokens))
    second_half = {a: b for (a, b), count in pairs.items() if count >= max(4, 0.7 * singles[a])}
    candidates = []
    for words, counts in spellings.items():
        uses, is_negated = len(reviews[words]), not words.isdisjoint(NEGATIONS)
        if not words.isdisjoint(keywords) and (uses > 1 or not is_negated):
            # Other reviews that use the phrase's rarest word count by half.
            rarest = min(len(reviews[frozenset([word])]) for word in words)
            support = uses if is_negated else max(uses, (uses + rarest) / 2)
            form = _MERIT_OF_SIZE.get(len(words), 0) - _COST_OF_VERDICT * len(words & {*ADJECTIVES})
            spelling = max(sorted(counts), key=counts.__getitem__)
            form -= _COST_OF_NEGATION * (is_negated and "too" not in words)
            halves = {second_half.get(word, word) for word in words} - FUNCTION_WORDS
            form -= _COST_OF_HALF_A_COMPOUND * (not halves <= words)
            candidates.append(NameCandidate(list(spelling), words, support, form))
    candidates.sort(key=lambda name: (-np.log(name.support) - name.form, name.tokens))
    return candidates[:_MOST_CANDIDATES]


def _phrases(tokens: list[str], vocabulary: ThemeWords) -> Iterator[tuple[list[str], bool]]:
    """Yield a clause's runs of usable words with True, and pairs of nearby ones with False."""
    usable = [
        is_word(token)
        and (token not in vocabulary.ignored or token in ADJECTIVES or token in vocabulary.items)
        for token in tokens
    ]
    for start, token in enumerate(tokens):
        for stop in range(start + 1, min(start + _LONGEST, len(tokens)) + 1):
            if (usable[start] or token in NEGATIONS) and all(usable[start + 1 : stop]):
                yield tokens[start:stop], True
    for first, second in pairwise(number for number in range(len(tokens)) if usable[number]):
        pair, between = [tokens[first], tokens[second]], {*tokens[first + 1 : second]} - {"too"}
        is_close = second - first <= _FARTHEST and between.isdisjoint([*NEGATIONS, "and"])
        if is_close and len({*words_in(pair)}) == 2:
            yield pair, False
