"""From a dataset's rows and tokens to each row's label and part."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from reviewfit.arrays import Bools, Floats, Hashes, Ints
from reviewfit.config.specs import LabelSpec, PoolSpec, SplitSpec, TrainingRows
from reviewfit.corpus.accounting import Account, label_bars
from reviewfit.corpus.duplicates import find_copies
from reviewfit.corpus.giveaways import giveaway_share
from reviewfit.corpus.ids import review_ids
from reviewfit.corpus.labels import Labels, resolve_labels
from reviewfit.corpus.pool import ReviewPool, choose_reviews
from reviewfit.corpus.reviews import Reviews, least_in_group
from reviewfit.corpus.scales import LabelKind
from reviewfit.corpus.splits import Split, SplitFindings, split_reviews
from reviewfit.corpus.wordsets import WordLists
from reviewfit.errors import UserError
from reviewfit.io.plan import RowShard
from reviewfit.io.rows import NO_PART, TEST, TRAIN, VALIDATION
from reviewfit.record import Record
from reviewfit.store import Batches, column, read_with_header, write_table
from reviewfit.text.tokens import TokenShard

_SEARCHED_FOR_RATINGS = 2000
_ARRAYS = ("part", "y", "group", "family", "key", "lot", "short")


@dataclass(frozen=True)
class PartSizes:
    train: int
    validation: int
    test: int

    @classmethod
    def of(cls, part: Ints) -> Self:
        return cls(*(int((part == own).sum()) for own in (TRAIN, VALIDATION, TEST)))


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
    shard_sizes: list[int]  # of the tokens
    sides: dict[str, int]  # the kept rows that are negative, and those that are positive
    masked: bool = False
    text_columns: Sequence[str] = ()  # those that the user named, if they have headings


@dataclass(frozen=True)
class Partition:
    """An entry for each row that was read."""

    part: Ints
    y: Floats
    group: Hashes  # the unit that intervals resample
    family: Ints  # of copies, by number; -1 for a row that is not used
    key: Hashes  # of the text
    lot: Hashes  # the order in which `train_size` takes rows
    short: Bools  # under `min_tokens`, so that it may not train
    id: pa.Array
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

    def training_on(self, rows: TrainingRows) -> Self:
        """The split as a fit sees it that learns from those rows. The test rows stay."""
        part = self.part.copy()
        if isinstance(rows.size, int):
            part[self._training_order()[rows.size :]] = NO_PART
        if rows.with_validation:
            self.require_validation("`refit` needs")
            validating = part == VALIDATION
            part[validating] = np.where(self.short[validating], NO_PART, TRAIN)
        return replace(self, part=part, report=replace(self.report, sizes=PartSizes.of(part)))

    def _training_order(self) -> Ints:
        """The training rows, shuffled so that every start of them has the classes' shares."""
        rows = np.flatnonzero(self.part == TRAIN)
        rows = rows[np.argsort(self.lot[rows])]
        side, position = np.sign(self.y[rows] - self.midpoint), np.empty(rows.size)
        for own in np.unique(side):
            position[side == own] = np.linspace(0, 1, (side == own).sum(), endpoint=False)
        return np.asarray(rows[np.lexsort((side, side == 0, position))])

    @property
    def represents_family(self) -> Bools:
        """Mark one training row in each family of copies, whatever the order of the rows."""
        training = np.flatnonzero(self.part == TRAIN)
        marked, lot = np.zeros(self.part.size, bool), self.lot[training]
        marked[training] = lot == least_in_group(lot, self.family[training])
        return marked

    def used_rows(self, shard: int) -> Bools:
        """Which rows of one shard are in any part."""
        first = sum(self.report.shard_sizes[:shard])
        return np.asarray(self.part[first : first + self.report.shard_sizes[shard]] != NO_PART)

    def save(self, path: Path) -> None:
        write_table(path, {name: getattr(self, name) for name in (*_ARRAYS, "id")}, self.report)

    @classmethod
    def load(cls, path: Path) -> Self:
        table, report = read_with_header(path, SplitReport)
        arrays = {name: column(table, name) for name in _ARRAYS}
        return cls(**arrays, id=table["id"].chunk(0), report=report)


def pool_rows(
    shards: Sequence[RowShard], tokens: Sequence[TokenShard], labelling: LabelSpec, spec: PoolSpec
) -> ReviewPool:
    labels = resolve_labels(shards, labelling)
    reviews = reviews_of(shards, tokens, labels)
    words = [WordLists(shard.tokens, shard.keys) for shard in tokens]
    similarity = None if spec.duplicates == "ignore" else spec.similarity
    return choose_reviews(
        reviews, labels.kept, spec, lambda some: find_copies(reviews.key, some, words, similarity)
    )


def partition_rows(
    shards: Sequence[RowShard],
    tokens: Sequence[TokenShard],
    pool: ReviewPool,
    labelling: LabelSpec,
    spec: SplitSpec,
) -> Partition:
    labels = resolve_labels(shards, labelling)
    reviews = reviews_of(shards, tokens, labels, spec.fold_names)
    plans = (file.plan for shard in shards for file in shard.report.files)
    named = next(filter(None, ({**plan.roles, **plan.joined}.get("id") for plan in plans)), None)
    ids = review_ids(pa.concat_tables([shard.rows for shard in shards])["id"], labels.kept, named)
    split = split_reviews(reviews, labels.kept, pool, spec)
    report = _report(labels, reviews, split, spec, shards, [len(own.tokens) for own in tokens])
    short = reviews.length < spec.min_tokens
    family = np.full(split.part.size, -1, np.int32)
    family[pool.rows] = pool.copies
    return Partition(
        split.part, reviews.y, split.group, family, reviews.key, split.lot, short, ids, report
    )


def reviews_of(
    shards: Sequence[RowShard],
    tokens: Sequence[TokenShard],
    labels: Labels,
    fold_names: Sequence[str] = (),
) -> Reviews:
    rows = pa.concat_tables([shard.rows for shard in shards])
    tokenised = pa.concat_tables([shard.tokens.without("tokens").table() for shard in tokens])
    y, grouped = np.where(labels.kept, labels.y, 0.0), rows["group"].null_count < len(rows)
    folds = pc.index_in(rows["folds"], pa.array(fold_names, pa.large_string()))
    return Reviews(
        y=y,
        side=np.sign(y - sum(labels.scale) / 2).astype(np.int8),
        key=column(tokenised, "key"),
        length=column(tokenised, "length"),
        group=_group_numbers(rows["group"]) if grouped else np.full(y.size, -1),
        time=column(rows, "time"),
        supplied=column(rows, "part"),
        fold=np.asarray(folds.fill_null(-1)),
    )


def _group_numbers(names: pa.ChunkedArray) -> Ints:
    """Each name's alphabetical rank, which does not depend on the order of the rows."""
    encoded = pc.dictionary_encode(pc.if_else(pc.equal(names, ""), None, names).combine_chunks())
    ranks = pc.rank(encoded.dictionary).cast(pa.int64())
    return np.asarray(ranks.take(encoded.indices).fill_null(-1))


def _report(
    labels: Labels,
    reviews: Reviews,
    split: Split,
    spec: SplitSpec,
    shards: Sequence[RowShard],
    shard_sizes: list[int],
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
    texts = Batches.joined([shard.stored for shard in shards]).take("text", searched)
    lengths = reviews.length[used]
    plan = next(file.plan for shard in shards for file in shard.report.files)
    return SplitReport(
        **asdict(split.findings),
        scale=labels.scale,
        label_kind=labels.kind,
        accounting=account,
        sizes=PartSizes.of(split.part),
        giveaway_share=giveaway_share(texts, reviews.y[searched])
        if labels.kind == "stars"
        else 0.0,
        median_length=float(np.median(lengths)),
        lengths=np.bincount((2 * np.log2(np.maximum(lengths, 1))).astype(int)).tolist(),
        rules=spec,
        shard_sizes=shard_sizes,
        sides={
            "negative": int((reviews.side[used] < 0).sum()),
            "positive": int((reviews.side[used] > 0).sum()),
        },
        masked=plan.mask,
        text_columns=list(plan.text) if plan.text_named and plan.layout.named else [],
    )
