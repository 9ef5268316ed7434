"""Collect the words and the vocabulary of a dataset's training rows."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, fields
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Self

import numpy as np
import pyarrow as pa

from reviewfit import store
from reviewfit.arrays import Bools, Ints
from reviewfit.corpus.partition import Partition
from reviewfit.features.vocabulary import Vocabulary, count_vocabulary, label_classes, ngram_chunks
from reviewfit.io.rows import TRAIN
from reviewfit.progress import Progress, silent
from reviewfit.record import Record
from reviewfit.text.lexicon import Wording, merge_dictionaries, prefixed, top_spellings
from reviewfit.text.marked_words import ENDING_PREFIX, NEGATION_PREFIX
from reviewfit.text.tokens import NUMBER, TokenShard
from reviewfit.text.word_table import WordTable, word_tables


@dataclass(frozen=True)
class Lexicon:
    """The words that terms are made of, in code-point order."""

    words: pa.LargeStringArray
    spellings: pa.LargeStringArray  # for each stem, its most frequent spelling
    tables: list[WordTable]  # one for each shard's dictionary

    def save(self, path: Path) -> None:
        """Save the arrays as one row of lists, because they differ in length."""
        lists = {"words": self.words, "spellings": self.spellings}
        for field in fields(WordTable):
            by_shard = [pa.array(getattr(table, field.name)) for table in self.tables]
            lists[field.name] = _as_lists(by_shard)
        store.write_table(path, {name: _as_lists([values]) for name, values in lists.items()})

    @classmethod
    def load(cls, path: Path) -> Self:
        words, spellings, *arrays = (lists[0].values for lists in store.read_table(path).columns)
        shards = zip(*arrays, strict=True)
        tables = [WordTable(*(array.values.to_numpy() for array in shard)) for shard in shards]
        return cls(words, spellings, tables)


def _as_lists(arrays: list[pa.Array]) -> pa.LargeListArray:
    values = pa.concat_arrays(arrays) if len(arrays) > 1 else arrays[0]
    return pa.LargeListArray.from_arrays(np.cumsum([0, *map(len, arrays)]), values)


@dataclass(frozen=True)
class _Header(Record):
    class_sizes: list[int]
    n_words: int
    wording: Wording


@dataclass(frozen=True)
class TrainingTerms:
    """The vocabulary of the training rows, with the wording that produced its word numbers."""

    chunks: Callable[[], Iterable[Vocabulary]]  # each call counts or reads them again
    class_sizes: Ints
    n_words: int
    wording: Wording  # `ngrams` and `phrases` are not set yet

    def save(self, path: Path) -> None:
        batches = (store.batch_of(chunk._asdict()) for chunk in self.chunks())
        header = _Header(self.class_sizes.tolist(), self.n_words, self.wording)
        first = next(batches)
        store.write_batches(path, first.schema, chain([first], batches), header, "zstd")

    @classmethod
    def load(cls, path: Path) -> Self:
        stored = store.Batches.load(path, header=_Header)
        header = store.header_of(stored.schema, _Header, path)

        def read_chunks() -> Iterator[Vocabulary]:
            for table in map(pa.table, stored):
                yield Vocabulary(*(store.column(table, name) for name in Vocabulary._fields))

        return cls(read_chunks, np.array(header.class_sizes), header.n_words, header.wording)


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

    def batches() -> Iterator[tuple[pa.RecordBatch, WordTable]]:
        for number, shard in enumerate(shards):
            for batch in shard.tokens:
                progress(f"shard {number + 1} of {len(shards)}")
                yield batch, tables[number]

    length_tables = [shard.tokens.only("length").table() for shard in shards]
    lengths = store.column(pa.concat_tables(length_tables), "length")
    n_chunks = ngram_chunks((order - 1) * int(lengths[training].sum()))
    representatives = partition.represents_family
    count_chunks = partial(
        count_vocabulary, batches, classes, representatives, len(words), order, n_chunks, threads
    )
    spellings = words
    if wording.stem != "none":
        entries = pa.concat_arrays(dictionaries)
        forms, word_of = [entries], [table.word_of for table in tables]
        if wording.negation:
            forms.append(prefixed(entries, NEGATION_PREFIX))
            word_of += [table.negated_of for table in tables]
        if wording.ending:
            forms.append(prefixed(entries, ENDING_PREFIX))
            word_of += [table.last_of for table in tables]
        uses = np.tile(_token_uses(shards, training), len(forms))
        spellings = top_spellings(words, pa.concat_arrays(forms), np.concatenate(word_of), uses)
    terms = TrainingTerms(count_chunks, np.bincount(classes[training]), len(words), wording)
    return terms, Lexicon(words, spellings, tables)


def _token_uses(shards: Sequence[TokenShard], training: Bools) -> Ints:
    """Return how often the training rows use each entry of each dictionary, concatenated."""
    uses, first = [np.zeros(len(shard.words), np.int64) for shard in shards], 0
    for shard_uses, shard in zip(uses, shards, strict=True):
        for batch in shard.tokens:
            rows = training[first : first + len(batch)]
            tokens, _ = store.unpack_lists(batch["tokens"].filter(rows))
            shard_uses += np.bincount(tokens & NUMBER, minlength=shard_uses.size)
            first += len(batch)
    return np.concatenate(uses)
