"""From a dataset's tokens to the words and the vocabulary of its training rows."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np
import pyarrow as pa

from reviewfit.arrays import Bools, Ints
from reviewfit.corpus.partition import Partition
from reviewfit.features.vocabulary import Vocabulary, build_vocabulary, label_classes
from reviewfit.io.rows import TRAIN
from reviewfit.progress import Progress, silent
from reviewfit.record import Record
from reviewfit.store import column, ragged, read_table, read_with_header, unragged, write_table
from reviewfit.text.lexicon import Wording, merge_dictionaries, usual_spellings
from reviewfit.text.tokens import NUMBER, TokenShard


@dataclass(frozen=True)
class Lexicon:
    """The words that terms are made of, in code-point order."""

    words: pa.LargeStringArray
    spellings: pa.LargeStringArray  # of a stem, its most frequent one
    word_of: list[Ints]  # for each shard, the word of each entry of its dictionary

    def save(self, path: Path) -> None:
        """As one row of lists, since the three differ in length."""
        word_of = ragged(np.concatenate(self.word_of), np.cumsum([0, *map(len, self.word_of)]))
        lists = {"words": self.words, "spellings": self.spellings, "word_of": word_of}
        row = {name: pa.LargeListArray.from_arrays([0, len(v)], v) for name, v in lists.items()}
        write_table(path, row)

    @classmethod
    def load(cls, path: Path) -> Self:
        words, spellings, word_of = (lists[0].values for lists in read_table(path).columns)
        return cls(words, spellings, [shard.values.to_numpy() for shard in word_of])


@dataclass(frozen=True)
class _Header(Record):
    class_sizes: list[int]
    n_words: int
    wording: Wording


@dataclass(frozen=True)
class TrainingTerms:
    """A vocabulary, with what its word numbers were made by."""

    vocabulary: Vocabulary
    n_words: int
    wording: Wording  # its stop words and stemmer

    def save(self, path: Path) -> None:
        own = self.vocabulary
        header = _Header(own.class_sizes.tolist(), self.n_words, self.wording)
        write_table(path, {"term": own.terms, "uses": own.uses, "by_class": own.by_class}, header)

    @classmethod
    def load(cls, path: Path) -> Self:
        table, header = read_with_header(path, _Header)
        terms, uses, by_class = (column(table, name) for name in ("term", "uses", "by_class"))
        vocabulary = Vocabulary(terms, uses, by_class, np.array(header.class_sizes))
        return cls(vocabulary, header.n_words, header.wording)


def collect_terms(
    shards: Sequence[TokenShard],
    partition: Partition,
    wording: Wording,
    order: int,
    threads: int = 1,
    progress: Progress = silent,
) -> tuple[TrainingTerms, Lexicon]:
    """Every n-gram of up to `order` words in the training rows."""
    dictionaries = [shard.words for shard in shards]
    words, word_of = merge_dictionaries(dictionaries, wording)
    training = partition.part == TRAIN
    classes = np.full(training.size, -1, np.int8)
    classes[training] = label_classes(partition.y[training])

    def batches() -> Iterator[tuple[pa.RecordBatch, Ints]]:
        for number, shard in enumerate(shards):
            for batch in shard.tokens:
                progress(f"shard {number + 1} of {len(shards)}")
                yield batch, word_of[number]

    vocabulary = build_vocabulary(batches(), classes, len(words), order, threads)
    spellings = words
    if wording.stem != "none":
        entries, uses = pa.concat_arrays(dictionaries), _token_uses(shards, training)
        spellings = usual_spellings(words, entries, np.concatenate(word_of), uses)
    return TrainingTerms(vocabulary, len(words), wording), Lexicon(words, spellings, word_of)


def _token_uses(shards: Sequence[TokenShard], training: Bools) -> Ints:
    """How often the training rows use each entry of each dictionary."""
    uses, first = [np.zeros(len(shard.words), np.int64) for shard in shards], 0
    for own, shard in zip(uses, shards, strict=True):
        for batch in shard.tokens:
            tokens, _ = unragged(batch["tokens"].filter(training[first : first + len(batch)]))
            own += np.bincount(tokens & NUMBER, minlength=own.size)
            first += len(batch)
    return np.concatenate(uses)
