"""From a dataset's tokens to the words and the vocabulary of its training rows."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, fields
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Self

import numpy as np
import pyarrow as pa

from reviewfit.arrays import Bools, Ints
from reviewfit.corpus.partition import Partition
from reviewfit.features.vocabulary import Vocabulary, count_vocabulary, label_classes, ngram_parts
from reviewfit.io.rows import TRAIN
from reviewfit.progress import Progress, silent
from reviewfit.record import Record
from reviewfit.store import (
    Batches,
    batch_of,
    column,
    header_of,
    read_table,
    unragged,
    write_batches,
    write_table,
)
from reviewfit.text import ending, negation
from reviewfit.text.lexicon import Wording, merge_dictionaries, prefixed, usual_spellings
from reviewfit.text.tokens import NUMBER, TokenShard
from reviewfit.text.word_table import WordTable, word_tables

_BY_TERM = ("terms", "by_class", "families", "uses")  # the stored fields of a Vocabulary


@dataclass(frozen=True)
class Lexicon:
    """The words that terms are made of, in code-point order."""

    words: pa.LargeStringArray
    spellings: pa.LargeStringArray  # of a stem, its most frequent one
    tables: list[WordTable]  # for each shard's dictionary

    def save(self, path: Path) -> None:
        """As one row of lists, since they all differ in length."""
        lists = {"words": self.words, "spellings": self.spellings}
        for field in fields(WordTable):
            by_shard = [pa.array(getattr(table, field.name)) for table in self.tables]
            lists[field.name] = _as_lists(by_shard)
        write_table(path, {name: _as_lists([values]) for name, values in lists.items()})

    @classmethod
    def load(cls, path: Path) -> Self:
        words, spellings, *arrays = (lists[0].values for lists in read_table(path).columns)
        shards = zip(*arrays, strict=True)
        tables = [WordTable(*(array.values.to_numpy() for array in own)) for own in shards]
        return cls(words, spellings, tables)


def _as_lists(arrays: list[pa.Array]) -> pa.LargeListArray:
    values = pa.concat_arrays(arrays) if arrays[1:] else arrays[0]
    return pa.LargeListArray.from_arrays(np.cumsum([0, *map(len, arrays)]), values)


@dataclass(frozen=True)
class _Header(Record):
    class_sizes: list[int]
    n_words: int
    wording: Wording


@dataclass(frozen=True)
class TrainingTerms:
    """A vocabulary, with what its word numbers were made by."""

    parts: Callable[[], Iterable[Vocabulary]]  # each call counts or reads them again
    class_sizes: Ints
    n_words: int
    wording: Wording  # all but its n-grams and phrases

    def save(self, path: Path) -> None:
        batches = (
            batch_of({name: getattr(part, name) for name in _BY_TERM}) for part in self.parts()
        )
        header = _Header(self.class_sizes.tolist(), self.n_words, self.wording)
        first = next(batches)
        write_batches(path, first.schema, chain([first], batches), header, "zstd")

    @classmethod
    def load(cls, path: Path) -> Self:
        stored = Batches.load(path, header=_Header)
        header = header_of(stored.schema, _Header, path)
        sizes = np.array(header.class_sizes)

        def parts() -> Iterator[Vocabulary]:
            for table in map(pa.table, stored):
                yield Vocabulary(
                    **{name: column(table, name) for name in _BY_TERM}, class_sizes=sizes
                )

        return cls(parts, sizes, header.n_words, header.wording)


def collect_terms(
    shards: Sequence[TokenShard],
    partition: Partition,
    wording: Wording,
    order: int,
    threads: int = 1,
    progress: Progress = silent,
) -> tuple[TrainingTerms, Lexicon]:
    """Every n-gram of up to `order` words in the training rows, counted when asked for."""
    dictionaries = [shard.words for shard in shards]
    stems, stem_of = merge_dictionaries(dictionaries, wording)
    words, tables = word_tables(stems, dictionaries, stem_of, wording)
    training = partition.part == TRAIN
    classes = np.full(training.size, -1, np.int8)
    classes[training] = label_classes(partition.y[training])

    def batches() -> Iterator[tuple[pa.RecordBatch, WordTable]]:
        for number, shard in enumerate(shards):
            for batch in shard.tokens:
                progress(f"shard {number + 1} of {len(shards)}")
                yield batch, tables[number]

    lengths = np.concatenate([column(s.tokens.only("length").table(), "length") for s in shards])
    parts = ngram_parts((order - 1) * int(lengths[training].sum()))
    counted = partial(
        count_vocabulary,
        batches,
        classes,
        partition.represents_family,
        len(words),
        order,
        parts,
        threads,
    )
    spellings = words
    if wording.stem != "none":
        entries = pa.concat_arrays(dictionaries)
        forms, word_of = [entries], [table.word_of for table in tables]
        if wording.negation:
            forms.append(prefixed(entries, negation.PREFIX))
            word_of += [table.negated_of for table in tables]
        if wording.ending:
            forms.append(prefixed(entries, ending.PREFIX))
            word_of += [table.last_of for table in tables]
        uses = np.tile(_token_uses(shards, training), len(forms))
        spellings = usual_spellings(words, pa.concat_arrays(forms), np.concatenate(word_of), uses)
    terms = TrainingTerms(counted, np.bincount(classes[training]), len(words), wording)
    return terms, Lexicon(words, spellings, tables)


def _token_uses(shards: Sequence[TokenShard], training: Bools) -> Ints:
    """How often the training rows use each entry of each dictionary."""
    uses, first = [np.zeros(len(shard.words), np.int64) for shard in shards], 0
    for own, shard in zip(uses, shards, strict=True):
        for batch in shard.tokens:
            tokens, _ = unragged(batch["tokens"].filter(training[first : first + len(batch)]))
            own += np.bincount(tokens & NUMBER, minlength=own.size)
            first += len(batch)
    return np.concatenate(uses)
