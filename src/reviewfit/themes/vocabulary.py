"""The words of clauses that can describe a theme, and the short phrases that can name it."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import chain, pairwise
from typing import NamedTuple, Self

import numpy as np
import regex
from scipy.sparse import csr_array

from reviewfit.arrays import Bools, Floats
from reviewfit.encoder.embedding import Encoder
from reviewfit.text.lexicon import STOP_LISTS
from reviewfit.text.scan import UNSPACED_SCRIPTS
from reviewfit.text.tokens import words_of
from reviewfit.themes import anchors
from reviewfit.themes.anchors import ADJECTIVES, NEGATIONS, embedded, unit
from reviewfit.themes.clauses import Clauses

FUNCTION_WORDS = {*anchors.FILLER, *anchors.OTHER_FILLER}.union(*STOP_LISTS.values())
_UNSPACED = regex.compile(f"[{UNSPACED_SCRIPTS}]")
_SPACE_TO_REMOVE = regex.compile(rf"(?<=[{UNSPACED_SCRIPTS}]) (?=[{UNSPACED_SCRIPTS}])")
_INNER_WORD = regex.compile(r"(?<=\p{Ll} )\p{L}{2,}")
is_word = regex.compile(r"[\p{L}\p{M}]+").fullmatch
_MOST_WORDS = 1500
_COMMON = 0.22  # a word in this share of the reviews says little about any one of them
_LIKE_FILLER = 0.62  # a word with a higher cosine to a filler word or a verdict is one too
_MOST_CANDIDATES, _LONGEST, _FARTHEST = 60, 4, 4
# Two words can name both a subject and its fault. A specific fault is better than a verdict.
_MERIT_OF_SIZE, _COST_OF_VERDICT, _COST_OF_NEGATION = {2: 1.1, 3: 0.7}, 0.5, 0.4
_COST_OF_HALF_A_COMPOUND = 0.8  # such as "poor customer", for "poor customer service"


def joined(tokens: list[str]) -> str:
    """Return the tokens as a phrase, with no spaces in a script such as Chinese."""
    return str(_SPACE_TO_REMOVE.sub("", " ".join(tokens)))


def words_in(tokens: list[str]) -> list[str]:
    """Return the tokens, or in a script without spaces, each pair of adjacent characters."""
    pairs = [
        first + second
        for first, second in pairwise(tokens)
        if _UNSPACED.match(first) and _UNSPACED.match(second)
        if FUNCTION_WORDS.isdisjoint([first, second])
    ]
    return [token for token in tokens if len(token) > 1] + pairs


def indicator_matrix(rows: list[list[int]], width: int) -> csr_array:
    """Return a matrix with a row for each list, and 1 in the columns that the list names."""
    columns, offsets = np.fromiter(chain(*rows), int), np.cumsum([0, *map(len, rows)])
    return csr_array((np.ones(columns.size), columns, offsets), (len(rows), width))


@dataclass(frozen=True)
class ThemeWords:
    """The recurring words, without filler words, verdicts, names and the reviewed item's words."""

    words: list[str]
    vectors: Floats  # of length 1
    tokens: list[list[str]]  # of each clause
    items: set[str]  # words such as "hotel" in "this hotel"
    common: set[str]
    ignored: set[str]  # every word that says nothing about a subject, also the rare ones

    @classmethod
    def of(cls, clauses: Clauses, judged: Bools, encoder: Encoder | None, threads: int) -> Self:
        """Return the words that are most frequent in the `judged` clauses."""
        texts = clauses.texts.to_pylist()
        tokens = words_of(texts, clauses.tokenizer)
        by_clause = [set(words_in(clause)) for clause in tokens]
        uses = {(w, clauses.review[n]) for n in np.flatnonzero(judged) for w in by_clause[n]}
        counts, items = Counter(sorted(word for word, _ in uses)), _item_words(tokens)
        names = _proper_names(texts)
        excluded = {*FUNCTION_WORDS, *anchors.VERDICTS, *items, *names}
        recurring = (word for word, count in counts.most_common() if count > 1)
        words = [word for word in recurring if word not in excluded and is_word(word)][:_MOST_WORDS]
        common = {word for word in words if counts[word] > _COMMON * len(set(clauses.review))}
        vectors: Floats = np.eye(len(words))  # without an encoder, no two words are similar
        if encoder and words:
            vague = embedded(encoder, [*anchors.FILLER, *anchors.VERDICTS], threads)
            vectors = embedded(encoder, words, threads)
            centre = np.r_[vague, vectors].mean(axis=0)
            vectors = unit(vectors - centre)
            kept = np.flatnonzero((vectors @ unit(vague - centre).T).max(axis=1) < _LIKE_FILLER)
            excluded |= set(words) - {words[number] for number in kept}
            words, vectors = [words[number] for number in kept], vectors[kept]
        return cls(words, vectors, tokens, items - names, common, excluded)

    @cached_property
    def holds(self) -> csr_array:
        return self.incidence(self.tokens)

    def incidence(self, tokens: list[list[str]]) -> csr_array:
        """Return a matrix of texts by words, with 1 where the text has the word."""
        index = {word: number for number, word in enumerate(self.words)}
        rows = [sorted({index[w] for w in words_in(text) if w in index}) for text in tokens]
        return indicator_matrix(rows, len(index))

    def informative(self, tokens: list[str]) -> str:
        """Return the informative tokens as a phrase. A common word stays only if no other does."""
        kept = [token for token in tokens if token not in self.ignored and is_word(token)]
        return joined([token for token in kept if token not in self.common] or kept)


def _item_words(tokens: list[list[str]]) -> set[str]:
    """Return the words that often follow "this", and their plurals."""
    counts = Counter(token for clause in tokens for token in clause)
    pointed = Counter(b for clause in tokens for a, b in pairwise(clause) if a in anchors.THIS)
    least = max(5, 0.015 * pointed.total())
    items = {word for word, count in pointed.items() if count >= max(least, 0.1 * counts[word])}
    return {form for word in items - FUNCTION_WORDS for form in (word, f"{word}s", f"{word}ing")}


def _proper_names(texts: list[str]) -> set[str]:
    """Return the words that mostly have a capital inside a clause, such as a brand's name."""
    words = [word for text in texts for word in _INNER_WORD.findall(text)]
    capitalised = Counter(word.casefold() for word in words if word[0].isupper())
    if capitalised.total() > 0.15 * len(words):  # as in German, where every noun has a capital
        return set()
    counts = Counter(word.casefold() for word in words)
    return {word for word, count in capitalised.items() if count > 0.5 * counts[word]}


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
