"""Count every term of the training rows, and how many reviews of each class contain it.

Most distinct n-grams occur once and never become features. So a vocabulary is counted, stored and
read in chunks, and only the selected terms are ever in memory together.
"""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import chain
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from reviewfit import store
from reviewfit.arrays import Bools, Floats, Ints, Strings
from reviewfit.compiled import kernel, prefetch, threaded_map
from reviewfit.corpus.partition import Partition
from reviewfit.io.rows import TRAIN
from reviewfit.progress import Progress, silent
from reviewfit.record import Record
from reviewfit.text.lexicon import ABSENT, Wording, merge_dictionaries, prefixed, sorted_distinct
from reviewfit.text.ngrams import Trie, token_words
from reviewfit.text.tokens import NUMBER, TokenShard
from reviewfit.text.word_table import ENDING_PREFIX, NEGATION_PREFIX, Uses, WordTable, word_tables

MOST_CLASSES = 10
_USES_OF_ONE_CHUNK = 4e6
# The columns of the tally, which has a row for each trie node.
_LAST_ROW, _USES, _FAMILIES, _FIRST_CLASS = range(4)
ShardBatch = tuple[int, pa.RecordBatch, slice]  # a shard's number, tokens, and their rows


class Vocabulary(NamedTuple):
    """Terms with their counts. The field names are the stored columns."""

    terms: Ints  # (terms, order): word numbers, padded with ABSENT
    by_class: Ints  # (terms, classes): reviews that contain the term
    families: Ints  # (terms,): reviews that contain it, counting one from each family of copies
    uses: Ints  # (terms,): occurrences

    @property
    def document_frequency(self) -> Ints:
        return np.asarray(np.einsum("ij->i", self.by_class))  # `sum` is slow on short rows

    @property
    def lengths(self) -> Ints:
        return np.asarray(sum((words != ABSENT).astype(np.int8) for words in self.terms.T))

    def take(self, indices: Ints) -> "Vocabulary":
        return Vocabulary(*(values.take(indices, axis=0) for values in self))

    def filter(self, mask: Bools) -> "Vocabulary":
        return self if mask.all() else self.take(np.flatnonzero(mask))

    def top_indices(self, values: Floats, count: int) -> Ints:
        """Return where the `count` highest positive values are. Ties are in code-point order."""
        cutoff = np.partition(values, -count)[-count] if values.size > count else 0.0
        top = np.flatnonzero((values >= cutoff) & (values > 0))
        return top[np.lexsort((*self.terms[top].T[::-1], -values[top]))[:count]]


def concatenate(chunks: Sequence[Vocabulary]) -> Vocabulary:
    """Return the terms of one or more chunks, in code-point order."""
    whole = Vocabulary(*map(np.concatenate, zip(*chunks, strict=True)))
    return whole.take(np.lexsort(whole.terms.T[::-1]))


@dataclass(frozen=True)
class Lexicon:
    """The words that terms are made of, in code-point order."""

    words: Strings
    spellings: Strings  # for each stem, its most frequent spelling
    tables: list[WordTable]  # one for each shard's dictionary

    def save(self, path: Path) -> None:
        """Save the arrays as one row of lists, because they differ in length."""
        lists = {"words": self.words, "spellings": self.spellings}
        for name, arrays in zip(WordTable._fields, zip(*self.tables, strict=True), strict=True):
            lists[name] = store.ragged(np.concatenate(arrays), np.cumsum([0, *map(len, arrays)]))
        row = {name: store.ragged(values, np.r_[0, len(values)]) for name, values in lists.items()}
        store.write_table(path, row)

    @classmethod
    def load(cls, path: Path) -> Self:
        words, spellings, *arrays = (lists[0].values for lists in store.read_table(path).columns)
        shards = zip(*arrays, strict=True)
        tables = [WordTable(*(array.values.to_numpy() for array in shard)) for shard in shards]
        return cls(words, spellings, tables)


@dataclass(frozen=True)
class TermsHeader(Record):
    class_sizes: list[int]
    n_words: int
    wording: Wording  # `ngrams` and `phrases` are not set yet


@dataclass(frozen=True)
class TrainingTerms:
    """The vocabulary of the training rows, with the wording that produced its word numbers."""

    chunks: Callable[[], Iterable[Vocabulary]]  # each call counts or reads them again
    header: TermsHeader

    def save(self, path: Path) -> None:
        batches = (store.batch_of(chunk._asdict()) for chunk in self.chunks())
        first = next(batches)
        store.BatchStream(first.schema, chain([first], batches), self.header, "zstd").save(path)

    @classmethod
    def load(cls, path: Path) -> Self:
        stored = store.Batches.load(path)

        def read_chunks() -> Iterator[Vocabulary]:
            for table in map(pa.table, stored):
                yield Vocabulary(*(store.column(table, name) for name in Vocabulary._fields))

        return cls(read_chunks, store.header_of(stored.schema, TermsHeader, path))


def collect_terms(
    shards: Sequence[TokenShard],
    partition: Partition,
    wording: Wording,
    order: int,
    threads: int = 1,
    progress: Progress = silent,
) -> tuple[TrainingTerms, Lexicon]:
    """Return the training rows' n-grams of up to `order` words (counted lazily), and the words."""
    dictionaries = [shard.words for shard in shards]
    stems, stem_of = merge_dictionaries(dictionaries, wording)
    words, tables = word_tables(stems, dictionaries, stem_of, wording)
    training = partition.part == TRAIN
    classes = np.full(training.size, -1, np.int8)
    y = partition.y[training]
    classes[training] = y if partition.classes else label_classes(y)

    tokens = [shard.tokens for shard in shards]
    lengths = store.column(store.Batches.joined(tokens).only("length").table(), "length")
    n_chunks = ngram_chunks((order - 1) * int(lengths[training].sum()))
    batches, families = partial(_shard_batches, tokens, progress), partition.represents_family
    count_chunks = partial(
        count_vocabulary, batches, tables, classes, families, len(words), order, n_chunks, threads
    )
    header = TermsHeader(np.bincount(classes[training]).tolist(), len(words), wording)
    spellings = words if wording.stem == "none" else _spellings(words, shards, tables, training)
    return TrainingTerms(count_chunks, header), Lexicon(words, spellings, tables)


def _shard_batches(shards: Sequence[store.Batches], progress: Progress) -> Iterator[ShardBatch]:
    first = 0
    for number, shard in enumerate(shards):
        for batch in shard:
            progress(f"shard {number + 1} of {len(shards)}")
            yield number, batch, slice(first, first + len(batch))
            first += len(batch)


def _spellings(
    words: Strings, shards: Sequence[TokenShard], tables: Sequence[WordTable], training: Bools
) -> Strings:
    """Return each stem's most used token in the training rows, or itself if it has no token."""
    uses = [np.zeros(len(shard.words), np.int64) for shard in shards]
    for number, batch, rows in _shard_batches([shard.tokens for shard in shards], silent):
        used, _ = store.unpack_lists(batch["tokens"].filter(training[rows]))
        uses[number] += np.bincount(used & NUMBER, minlength=uses[number].size)
    entries = pa.concat_arrays([shard.words for shard in shards])
    word_of = {
        "": np.concatenate([table.word_of for table in tables]),
        NEGATION_PREFIX: np.concatenate([table.negated_of for table in tables]),
        ENDING_PREFIX: np.concatenate([table.last_of for table in tables]),
    }
    forms = [prefixed(entries, key) for key in word_of if word_of[key].size == len(entries)]
    tokens, indices = sorted_distinct(pa.concat_arrays(forms))
    totals = np.bincount(indices, np.concatenate(uses * len(forms)), len(tokens))
    token_word = np.empty(len(tokens), np.int32)
    token_word[indices] = np.concatenate([*word_of.values()])
    order, numbers = np.lexsort((-totals, token_word)), np.arange(len(words))
    top_token = order.take(np.searchsorted(token_word[order], numbers), mode="clip")
    return pc.if_else(token_word[top_token] == numbers, tokens.take(top_token), words)


def label_classes(y: Floats) -> Ints:
    """Return each label's class: its value's rank, or its decile if there are over ten values."""
    if np.unique(y).size > MOST_CLASSES:
        edges = np.quantile(y, np.arange(1, MOST_CLASSES) / MOST_CLASSES)
        # If nine in ten labels have the highest value, "left" would put all labels in one class.
        y = np.searchsorted(edges, y, "right" if edges[0] == y.max() else "left") * 1.0
    return np.searchsorted(np.unique(y), y)


def ngram_chunks(uses: int) -> int:
    """Return the number of chunks for this many n-gram uses, balancing memory against passes."""
    return max(1, math.ceil(math.sqrt(uses / _USES_OF_ONE_CHUNK)))


def count_vocabulary(
    batches: Callable[[], Iterable[ShardBatch]],
    tables: Sequence[WordTable],
    classes: Ints,
    represents_family: Bools,
    n_words: int,
    order: int,
    n_chunks: int = 1,
    threads: int = 1,
) -> Iterator[Vocabulary]:
    """Yield the single words, and then the longer n-grams in unsorted chunks. Each takes a pass.

    `tables` has one for each shard. Rows of class -1 are left out.
    """
    n_columns = _FIRST_CLASS + int(classes.max(initial=-1)) + 1

    def count(chunk: int | None) -> Vocabulary:
        trie = Trie(n_words)

        def find_uses(item: ShardBatch) -> tuple[list[Uses], slice]:
            shard, batch, rows = item
            table, used = tables[shard], classes[rows] >= 0
            if chunk is None:
                return table.uses(trie, batch, used, 1), rows
            tokens, offsets = store.unpack_lists(batch["tokens"])
            words = token_words(tokens, offsets, used, table.word_of)
            levels, bounds = trie.add_chunk(tokens, offsets, words, order, chunk, n_chunks)
            return [Uses(nodes, bounds) for nodes in levels], rows

        tally = np.zeros((trie.size, n_columns), np.uint32)
        # Only single words can be looked up in parallel, because longer n-grams modify the trie.
        lookup_threads = threads if chunk is None else 1
        for kinds, rows in threaded_map(find_uses, batches(), lookup_threads):
            if trie.size > len(tally):
                tally.resize((trie.size * 5 // 4, n_columns), refcheck=False)
            row_classes, representatives = classes[rows], represents_family[rows]
            for uses in kinds:
                _tally(uses.numbers, uses.offsets, row_classes, representatives, rows.start, tally)

        nodes = slice(0 if chunk is None else n_words, trie.size)
        terms, tally = trie.terms(order)[nodes], tally[nodes]
        counted = Vocabulary(terms, tally[:, _FIRST_CLASS:], tally[:, _FAMILIES], tally[:, _USES])
        return counted.filter(counted.uses > 0)

    yield count(None)
    if order > 1:
        yield from threaded_map(count, range(n_chunks), threads)


@kernel
def _tally(
    nodes: Ints, offsets: Ints, classes: Ints, represents_family: Bools, first: int, tally: Ints
) -> None:
    """Add the uses of `nodes` to the tally. `first` is the number of the first row of the batch."""
    for row in range(classes.size):
        row_id = np.uint32(first + row + 1)  # 0 marks a node that was never seen
        class_column = np.uint64(_FIRST_CLASS + classes[row])
        if classes[row] >= 0:
            for i in range(offsets[row], offsets[row + 1]):
                prefetch(tally, nodes[min(i + 24, nodes.size - 1)] * tally.shape[1])
                if nodes[i] >= 0:
                    node = np.uint64(nodes[i])
                    is_first_use = tally[node, _LAST_ROW] != row_id
                    tally[node, class_column] += is_first_use
                    tally[node, _FAMILIES] += is_first_use & represents_family[row]
                    tally[node, _LAST_ROW] = row_id
                    tally[node, _USES] += 1
