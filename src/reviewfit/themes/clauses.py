"""The clauses of reviews with their terms, and the sample of them that a tagger learns from."""

from dataclasses import dataclass, replace
from functools import cache, cached_property
from itertools import chain
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy.sparse import csr_array

from reviewfit.arrays import Bools, Floats, Hashes, Ints, Strings
from reviewfit.config.theme_lists import ThemeLists, entries_of
from reviewfit.corpus.pool import mix
from reviewfit.encoder.embedding import Encoder
from reviewfit.errors import UserError
from reviewfit.progress import Progress, silent
from reviewfit.record import Record
from reviewfit.store import Batches, column, read_with_header, unpack_lists, write_table
from reviewfit.text.dictionary import Dictionary
from reviewfit.text.markup import plain
from reviewfit.text.sentences import clauses_of
from reviewfit.text.tokens import NUMBER, tokenize, words_of

PROS, CONS = -1, 1
# What people write in a field that they would rather leave empty.
_NO_ANSWER = (
    r"^\PL*(n\.?/?a|nil|null|no|nope|(none|nothing)( really| so far| yet| at all)?"
    r"|no (comments?|cons|pros|negatives?|positives?)"
    r"|keine|nichts|rien|aucun|nada|niente|无|没有|없음)\PL*$"
)
TEXT_COLUMNS = ("text", "pros", "cons", "counted")
# Sizes are in bytes of text. Two cores encode about 10,000 bytes a second.
_ENCODED_WHOLE, _ENCODED_SAMPLE, _SAMPLE_WITHOUT_ENCODER = 1.2e6, 6e5, 2e7
_COST_OF_A_REVIEW = 30
_LONGEST_IN_SAMPLE = 3000
_LOW_RATING_WEIGHT = 3  # a negative review is this many times as likely to be drawn
_ARRAYS = ("leaning", "chance", "vectors")


class ClauseTokens(NamedTuple):
    words: Strings
    word_keys: Hashes
    word: Ints  # each token's index into `words`
    clause: Ints  # each token's clause


@dataclass(frozen=True)
class Clauses:
    """The distinct clauses of each review. Each array has an entry for each clause."""

    texts: Strings
    review: Ints  # ascending
    column: Ints  # PROS or CONS if the clause is from such a column, and otherwise 0
    tokenizer: int

    @classmethod
    def of(cls, rows: pa.RecordBatch | pa.Table, tokenizer: int) -> Self:
        """Cut rows that have the TEXT_COLUMNS."""
        if pc.any(rows["counted"]).as_py():
            raise UserError(
                "`themes` needs sentences, and this dataset holds word counts. Remove `themes`, or "
                "name the reviews' text in `path`."
            )

        def columns_by_clause(text: str, pros: str | None, cons: str | None) -> dict[str, int]:
            columns = dict.fromkeys(clauses_of(plain(text, tokenizer)), 0)
            for part, column in ((cons, CONS), (pros, PROS)):
                if part:
                    columns |= dict.fromkeys(clauses_of(plain(part, tokenizer)), column)
            return columns

        cells = (rows[name].to_pylist() for name in ("text", "pros", "cons"))
        by_review = list(map(columns_by_clause, *cells))
        texts = pa.array(chain.from_iterable(by_review), pa.large_string())
        review = np.repeat(np.arange(len(by_review)), list(map(len, by_review)))
        column = np.fromiter(chain.from_iterable(map(dict.values, by_review)), np.int8)
        kept = np.asarray(pc.match_substring_regex(texts, r"[\pL\pN\p{So}]"), bool)
        kept &= ~np.asarray(pc.match_substring_regex(texts, _NO_ANSWER, ignore_case=True), bool)
        return cls(texts.filter(kept), review[kept], column[kept], tokenizer)

    def __len__(self) -> int:
        return self.review.size

    def take(self, rows: Ints) -> "Clauses":
        return Clauses(self.texts.take(rows), self.review[rows], self.column[rows], self.tokenizer)

    @cached_property
    def tokens(self) -> ClauseTokens:
        dictionary = Dictionary()
        batch = tokenize(self.texts, dictionary, tokenizer=self.tokenizer)
        tokens, offsets = unpack_lists(batch["tokens"])
        clause = np.repeat(np.arange(len(self)), np.diff(offsets))
        return ClauseTokens(dictionary.words, dictionary.keys, tokens & NUMBER, clause)

    @cached_property
    def terms(self) -> tuple[Hashes, Ints]:
        """Return a hash of every word and of every pair of adjacent words, and their clauses."""
        keys, clause = self.tokens.word_keys[self.tokens.word], self.tokens.clause
        paired = clause[1:] == clause[:-1]
        pairs = mix(keys[:-1][paired], keys[1:][paired])
        return np.r_[mix(keys), pairs], np.r_[clause, clause[1:][paired]]

    def term_matrix(self, terms: Hashes, scale: Floats, by_review: bool = False) -> csr_array:
        """Return a row of norm 1 for each clause or review, with `scale` for each term in it."""
        keys, clause = self.terms
        row_of = self.review if by_review else np.arange(len(self))
        term = np.asarray(pc.index_in(keys, pa.array(terms)).fill_null(-1))
        cells, rows = (row_of[clause[term >= 0]], term[term >= 0]), row_of.max(initial=-1) + 1
        matrix = csr_array((np.ones(cells[0].size, bool), cells), (rows, terms.size)).astype(float)
        matrix.data = scale[matrix.indices]
        matrix.data /= np.repeat(np.sqrt(matrix.power(2).sum(axis=1)), np.diff(matrix.indptr))
        return matrix

    def folds(self, count: int) -> Ints:
        """Return the fold of each clause's review, which depends only on the review's words."""
        keys, clause = self.terms
        sums = np.zeros(self.review.max(initial=-1) + 1, np.uint64)
        np.add.at(sums, self.review[clause], keys)
        return (mix(sums) % np.uint64(count)).astype(int)[self.review]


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


@cache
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


def _matching_words(pattern: str, words: Strings) -> Bools:
    if pattern.startswith("*"):
        test = pc.match_substring if pattern.endswith("*") else pc.ends_with
    else:
        test = pc.starts_with if pattern.endswith("*") else pc.equal
    return np.asarray(test(words, pattern.strip("*")), bool)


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
