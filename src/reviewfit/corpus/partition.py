"""From a dataset's rows and tokens to each row's label and part."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from reviewfit.arrays import Bools, Floats, Hashes, Ints
from reviewfit.config.specs import LabelSpec, SplitSpec
from reviewfit.corpus.accounting import Account, label_bars
from reviewfit.corpus.duplicates import WordLists, find_copies
from reviewfit.corpus.giveaways import giveaway_share
from reviewfit.corpus.labels import Labels, resolve_labels
from reviewfit.corpus.scales import LabelKind
from reviewfit.corpus.splits import Reviews, Split, SplitFindings, split_reviews
from reviewfit.errors import UserError
from reviewfit.io.plan import RowShard
from reviewfit.io.rows import NO_PART, TEST, TRAIN, VALIDATION
from reviewfit.record import Record
from reviewfit.store import column, read_with_header, take_rows, write_table
from reviewfit.text.tokens import NUMBER, TokenShard

_SEARCHED_FOR_RATINGS = 2000


@dataclass(frozen=True)
class PartSizes:
    train: int
    validation: int
    test: int


@dataclass(frozen=True)
class SplitReport(SplitFindings, Record):
    """profiles/*.json and provenance.json hold it, so its keys stay."""

    scale: tuple[float, float]
    label_kind: LabelKind
    accounting: Account
    sizes: PartSizes
    giveaway_share: float
    median_length: float
    lengths: list[int]  # bin k counts lengths from 2^(k/2) up; the first also those of 0
    rules: SplitSpec
    shard_sizes: list[int]
    sides: dict[str, int]  # the kept rows that are negative, and those that are positive


@dataclass(frozen=True)
class Partition:
    """An entry for each row that was read."""

    part: Ints
    y: Floats
    group: Hashes  # the unit that intervals resample
    key: Hashes  # of the text
    report: SplitReport

    @property
    def midpoint(self) -> float:
        return sum(self.report.scale) / 2

    @property
    def held_out(self) -> Bools:
        return np.asarray((self.part == VALIDATION) | (self.part == TEST))

    def require_validation(self, who_needs: str) -> None:
        """`who_needs` begins the error's sentence."""
        if not self.report.sizes.validation:
            raise UserError(
                f"{who_needs} validation rows, and this split has none. "
                f"Raise `{self.report.rules.validation_key}`."
            )

    def used_rows(self, shard: int) -> Bools:
        """Which rows of one shard are in any part."""
        first = sum(self.report.shard_sizes[:shard])
        return np.asarray(self.part[first : first + self.report.shard_sizes[shard]] != NO_PART)

    def save(self, path: Path) -> None:
        columns = {"part": self.part, "y": self.y, "group": self.group, "key": self.key}
        write_table(path, columns, self.report)

    @classmethod
    def load(cls, path: Path) -> Self:
        table, report = read_with_header(path, SplitReport)
        part, y, group, key = (column(table, name) for name in ("part", "y", "group", "key"))
        return cls(part, y, group, key, report)


def partition_rows(
    shards: Sequence[RowShard], tokens: Sequence[TokenShard], labelling: LabelSpec, spec: SplitSpec
) -> Partition:
    labels = resolve_labels(shards, labelling)
    rows = pa.concat_tables([shard.rows for shard in shards])
    tokenised = pa.concat_tables([shard.tokens.table for shard in tokens])
    words = [
        WordLists(batch["tokens"], shard.keys, NUMBER)
        for shard in tokens
        for batch in shard.tokens.table.to_batches()
    ]
    y = np.where(labels.kept, labels.y, 0.0)
    reviews = Reviews(
        y=y,
        side=np.sign(y - sum(labels.scale) / 2).astype(np.int8),
        key=column(tokenised, "key"),
        length=column(tokenised, "length"),
        group=_group_numbers(rows["group"]) if spec.by_group else np.full(y.size, -1),
        time=column(rows, "time"),
        supplied=column(rows, "part"),
    )
    similarity = None if spec.duplicates == "ignore" else spec.similarity
    split = split_reviews(
        reviews, labels.kept, spec, lambda some: find_copies(reviews.key, some, words, similarity)
    )
    report = _report(labels, reviews, split, spec, shards)
    return Partition(split.part, y, split.group, reviews.key, report)


def _group_numbers(names: pa.ChunkedArray) -> Ints:
    """Each name's alphabetical rank, which does not depend on the order of the rows."""
    encoded = pc.dictionary_encode(pc.if_else(pc.equal(names, ""), None, names).combine_chunks())
    ranks = pc.rank(encoded.dictionary).cast(pa.int64())
    return np.asarray(ranks.take(encoded.indices).fill_null(-1))


def _report(
    labels: Labels, reviews: Reviews, split: Split, spec: SplitSpec, shards: Sequence[RowShard]
) -> SplitReport:
    used = np.flatnonzero(split.part != NO_PART)
    account = replace(
        labels.account,
        kept=used.size,
        dropped=labels.account.dropped | split.dropped,
        labels=label_bars(*np.unique(reviews.y[used], return_counts=True)),
    )
    # Runs of neighbours, spread over the corpus: single rows would each cost a read from disk.
    runs = np.arange(used.size) // 50
    searched = used[runs % (used.size // _SEARCHED_FOR_RATINGS + 1) == 0]
    texts = take_rows(pa.concat_tables([s.rows.select(["text"]) for s in shards]), searched)["text"]
    lengths = reviews.length[used]
    return SplitReport(
        **asdict(split.findings),
        scale=labels.scale,
        label_kind=labels.kind,
        accounting=account,
        sizes=PartSizes(*(int((split.part == part).sum()) for part in (TRAIN, VALIDATION, TEST))),
        giveaway_share=giveaway_share(texts, reviews.y[searched])
        if labels.kind == "stars"
        else 0.0,
        median_length=float(np.median(lengths)),
        lengths=np.bincount((2 * np.log2(np.maximum(lengths, 1))).astype(int)).tolist(),
        rules=spec,
        shard_sizes=[len(shard.rows) for shard in shards],
        sides={
            "negative": int((reviews.side[used] < 0).sum()),
            "positive": int((reviews.side[used] > 0).sum()),
        },
    )
