"""Build a dataset's partition: each row's label, part and id, and a report on the split."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from functools import partial
from typing import Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from reviewfit.arrays import Bools, Floats, Hashes, Ints, Strings
from reviewfit.config.specs import LabelSpec, PoolSpec, SplitSpec, TrainingRows
from reviewfit.corpus.accounting import Account, label_bars
from reviewfit.corpus.duplicates import find_copies
from reviewfit.corpus.labels import Labels, resolve_labels
from reviewfit.corpus.pool import ReviewPool, Reviews, choose_reviews, group_minimum
from reviewfit.corpus.scales import LabelKind
from reviewfit.corpus.splits import Split, SplitFindings, assign_inner_folds, split_reviews
from reviewfit.errors import UserError
from reviewfit.io.ratings import has_decimal_comma, parse_numbers
from reviewfit.io.rows import NO_PART, TEST, TRAIN, VALIDATION, RowShard, all_rows, read_column
from reviewfit.record import Record
from reviewfit.store import Batches, StoredColumns, column
from reviewfit.text.tokens import TokenShard

_WHOLE_NUMBER = r"^(0|-?[1-9][0-9]{0,17})$"  # only spellings that survive conversion to int64
_GIVEAWAY_SAMPLE, _GIVEAWAY_RUNS = 2000, 16  # about this many texts are searched for stated ratings
_NUMERALS = "zero one two three four five six seven eight nine ten"
_STATED_RATING = (
    rf"(?i)(?:^|[^\w./])(?P<rating>10|\d|{_NUMERALS.replace(' ', '|')})(?:\.0)?"
    r"(?:[ -]?(?:stars?|sterne?n?)\b|\s?(?:/|out of )\s?(?:5|10|five|ten)\b)"
)
_RATING_VALUES = {name: n for n, word in enumerate(_NUMERALS.split()) for name in (word, str(n))}


@dataclass(frozen=True)
class PartSizes:
    train: int
    validation: int
    test: int

    @classmethod
    def of(cls, part: Ints) -> Self:
        return cls(*(int((part == code).sum()) for code in (TRAIN, VALIDATION, TEST)))


@dataclass(frozen=True)
class SplitReport(SplitFindings, Record):
    """Facts about a split. Its fields are keys in profiles/*.json and provenance.json."""

    scale: tuple[float, float]
    label_kind: LabelKind
    accounting: Account
    sizes: PartSizes
    giveaway_share: float
    median_length: float
    lengths: list[int]  # a histogram: bin k starts at 2^(k/2), and bin 0 includes length 0
    rules: SplitSpec
    shard_sizes: list[int]  # the rows in each shard of tokens
    sides: dict[str, int]  # the numbers of negative and positive kept rows
    masked: bool = False
    text_columns: Sequence[str] = ()  # only if the user named them and they have headings

    @property
    def validates(self) -> bool:
        """Return True if there are validation rows, or out-of-fold scores in their place."""
        return bool(self.sizes.validation or self.rules.inner_folds)


@dataclass(frozen=True)
class Partition(StoredColumns):
    """A split of a dataset, as arrays with one entry for each row that was read."""

    part: Ints
    y: Floats
    group: Hashes  # the unit that intervals resample
    family: Ints  # the number of the family of copies, or -1 for an unused row
    key: Hashes  # a hash of the text
    lot: Hashes  # a random key: `train_size` takes rows in its order
    short: Bools  # under `min_tokens`, and so never used for training
    id: pa.Array
    report: SplitReport
    weight: Floats | None = None  # the sample weights

    @property
    def classes(self) -> Sequence[str]:
        """Return the names of the labels 0, 1, ..., if the labels are unordered classes."""
        return self.report.accounting.classes

    @property
    def midpoint(self) -> float:
        return sum(self.report.scale) / 2

    @property
    def validating(self) -> Bools:
        """Mark the validation rows. With inner folds, each training row serves as one in turn."""
        return np.asarray(self.part == (TRAIN if self.report.rules.inner_folds else VALIDATION))

    @property
    def held_out(self) -> Bools:
        """Mark the rows that get a score from a model that was not trained on them."""
        return np.asarray(self.validating | (self.part == TEST))

    def require_validation(self, message_start: str) -> None:
        if not self.report.validates:
            rules = self.report.rules
            raise UserError(
                f"{message_start} validation rows, and this split has none. "
                f"Raise `{rules.key('validation')}`, or set `{rules.key('inner_folds')}`."
            )

    def training_on(self, rows: TrainingRows) -> Self:
        """Return the partition with the training rows that `rows` selects.

        The test rows stay, except in an inner fold, which has no use for them.
        """
        part, rules = self.part.copy(), self.report.rules
        if isinstance(rows.size, int):
            part[self._training_order()[rows.size :]] = NO_PART
        if rows.with_validation:
            self.require_validation("`refit` needs")
            validating = part == VALIDATION
            part[validating] = np.where(self.short[validating], NO_PART, TRAIN)
        if rows.fold is not None:
            training = part == TRAIN
            y, account = self.y[training], self.report.accounting
            groups, lots, names = self.group[training], self.lot[training], account.stratum_names
            folds = assign_inner_folds(groups, lots, y, account.strata(y), names, rules)
            part[:], rules = NO_PART, replace(rules, inner_folds=0)
            part[training] = np.where(folds == rows.fold, VALIDATION, TRAIN)
        report = replace(self.report, sizes=PartSizes.of(part), rules=rules)
        return replace(self, part=part, report=report)

    def _training_order(self) -> Ints:
        """Return the training rows, shuffled so that every prefix has the same class shares."""
        rows = np.flatnonzero(self.part == TRAIN)
        rows = rows[np.argsort(self.lot[rows])]
        strata, position = self.report.accounting.strata(self.y[rows]), np.empty(rows.size)
        for value in np.unique(strata):
            position[strata == value] = np.linspace(0, 1, (strata == value).sum(), endpoint=False)
        return np.asarray(rows[np.lexsort((strata, strata == 0, position))])

    @property
    def represents_family(self) -> Bools:
        """Mark one training row in each family of copies, whatever the order of the rows."""
        training = np.flatnonzero(self.part == TRAIN)
        marked, lot = np.zeros(self.part.size, bool), self.lot[training]
        marked[training] = lot == group_minimum(lot, self.family[training])
        return marked

    def used_rows(self, shard: int) -> Bools:
        """Mark the rows of one shard that are in any part."""
        first = sum(self.report.shard_sizes[:shard])
        return np.asarray(self.part[first : first + self.report.shard_sizes[shard]] != NO_PART)


def pool_rows(
    shards: Sequence[RowShard], tokens: Sequence[TokenShard], labelling: LabelSpec, spec: PoolSpec
) -> ReviewPool:
    """Resolve the labels, find the copies, and return the reviews that will be split."""
    labels = resolve_labels(shards, labelling)
    reviews = reviews_of(shards, tokens, labels)
    similarity = None if spec.duplicates == "ignore" else spec.similarity
    copies_of = partial(find_copies, reviews.key, shards=tokens, similarity=similarity)
    return choose_reviews(reviews, labels.kept, spec, copies_of, rated=not labelling.unrated)


def partition_rows(
    shards: Sequence[RowShard],
    tokens: Sequence[TokenShard],
    pool: ReviewPool,
    labelling: LabelSpec,
    spec: SplitSpec,
) -> Partition:
    labels = resolve_labels(shards, labelling)
    reviews = reviews_of(shards, tokens, labels, spec.fold_names)
    ids = review_ids(shards, labels.kept)
    weight = _sample_weights(shards, labels.kept)
    split = split_reviews(reviews, labels.kept, pool, spec, weight)
    report = _split_report(labels, reviews, split, spec, shards, tokens)
    part, y, key, short = split.part, reviews.y, reviews.key, reviews.length < spec.min_tokens
    family = np.full(part.size, -1, np.int32)
    family[pool.rows] = pool.copies
    return Partition(part, y, split.group, family, key, split.lot, short, ids, report, weight)


def _sample_weights(shards: Sequence[RowShard], kept: Bools) -> Floats | None:
    if "weight" not in shards[0].stored.schema.names:
        return None
    written = read_column(shards, "weight").combine_chunks()
    weight, _ = parse_numbers(written, has_decimal_comma(written))
    if (invalid := np.flatnonzero(kept & ~(weight >= 0))).size:
        value = written[invalid[0]].as_py()
        raise UserError(
            f"A sample weight must be a number of 0 or more, but in row {invalid[0] + 1:,} it is "
            f"{f'`{value[:40]}`' if value else 'missing'}. Rows with this fault: {invalid.size:,}."
        )
    return None if np.ptp(weight[kept]) == 0 < weight[kept][0] else weight  # equal ones do nothing


def reviews_of(
    shards: Sequence[RowShard],
    tokens: Sequence[TokenShard],
    labels: Labels,
    folds: Sequence[str] = (),
) -> Reviews:
    """Return the rows' arrays. Those of columns that the dataset lacks take no memory."""
    tokenised = Batches.joined([shard.tokens for shard in tokens]).only("key", "length").table()
    y, group, time = labels.y, read_column(shards, "group"), np.asarray(read_column(shards, "time"))
    y[~labels.kept] = 0
    absent, names = np.broadcast_to(-1, y.shape), pa.array(folds, pa.large_string())
    fold = pc.index_in(read_column(shards, "folds"), names).fill_null(-1) if folds else absent
    return Reviews(
        y=y,
        stratum=labels.account.strata(y),
        key=column(tokenised, "key"),
        length=column(tokenised, "length").astype(np.int32),
        group=_group_numbers(group) if group.null_count < y.size else absent,
        time=time if np.isfinite(time).any() else np.broadcast_to(np.nan, y.shape),
        supplied=np.asarray(read_column(shards, "part")),
        fold=np.asarray(fold),
        names=labels.account.stratum_names,
    )


def _group_numbers(names: pa.ChunkedArray) -> Ints:
    """Return each name's alphabetical rank, which does not depend on the order of the rows."""
    encoded = pc.dictionary_encode(pc.if_else(pc.equal(names, ""), None, names).combine_chunks())
    ranks = pc.rank(encoded.dictionary).cast(pa.int64())
    return np.asarray(ranks.take(encoded.indices).fill_null(-1))


def review_ids(shards: Sequence[RowShard], kept: Bools) -> pa.Array:
    """Return each row's value in the `id` column, or its number from 1 if there is no such column.

    If all ids are whole numbers, they become integers, as they would when read from a typed table.
    """
    plans = (file.plan for shard in shards for file in shard.report.files)
    name = next(filter(None, ({**plan.roles, **plan.joined}.get("id") for plan in plans)), None)
    if name is None:
        return pa.array(np.arange(1, kept.size + 1))
    ids = read_column(shards, "id").combine_chunks()
    fix = "Name a column of unique ids, or remove `id` to number the rows."
    if missing := ids.filter(kept).null_count:
        first = np.flatnonzero(kept & np.asarray(ids.is_null()))[0] + 1
        raise UserError(
            f"{missing:,} reviews have no `{name}`, which `id` names. The first is row "
            f"{first:,}. {fix}"
        )
    counts = ids.filter(kept).value_counts()
    if len(repeated := counts.filter(pc.greater(counts.field("counts"), 1))):
        value, times = repeated[0].as_py().values()
        raise UserError(
            f"`{name}`, which `id` names, is not unique: {len(repeated):,} of its values "
            f"repeat, such as `{value[:40]}`, {times:,} times. {fix}"
        )
    is_integer = pc.match_substring_regex(ids, _WHOLE_NUMBER)
    if pc.all(is_integer.filter(kept)).as_py():
        return pc.if_else(is_integer, ids, None).cast(pa.int64())
    return ids


def _split_report(
    labels: Labels,
    reviews: Reviews,
    split: Split,
    spec: SplitSpec,
    shards: Sequence[RowShard],
    tokens: Sequence[TokenShard],
) -> SplitReport:
    used = np.flatnonzero(split.part != NO_PART)
    values, counts = np.unique(reviews.y[used], return_counts=True)
    by_class = dict(zip(labels.account.classes, counts.tolist(), strict=False))
    dropped, bars = labels.account.dropped | split.dropped, by_class or label_bars(values, counts)
    account = replace(labels.account, kept=used.size, dropped=dropped, labels=bars)
    # Sample a few runs of consecutive rows, because each run costs the reading of a whole batch.
    runs = np.array_split(used, _GIVEAWAY_RUNS)
    searched = np.concatenate([run[: _GIVEAWAY_SAMPLE // _GIVEAWAY_RUNS] for run in runs])
    texts = all_rows(shards).take("text", searched)
    giveaways = giveaway_share(texts, reviews.y[searched]) if labels.kind == "stars" else 0.0
    lengths, strata = reviews.length[used], reviews.stratum[used]
    sides = {"negative": int((strata < 0).sum()), "positive": int((strata > 0).sum())}
    plan = next(file.plan for shard in shards for file in shard.report.files)
    return SplitReport(
        **asdict(split.findings),
        scale=labels.scale,
        label_kind=labels.kind,
        accounting=account,
        sizes=PartSizes.of(split.part),
        giveaway_share=giveaways,
        median_length=float(np.median(lengths)),
        lengths=np.bincount((2 * np.log2(np.maximum(lengths, 1))).astype(int)).tolist(),
        rules=spec,
        shard_sizes=[len(shard.tokens) for shard in tokens],
        sides={} if by_class else sides,
        masked=plan.mask,
        text_columns=list(plan.text) if plan.text_named and plan.layout.named else [],
    )


def giveaway_share(texts: Strings, y: Floats) -> float:
    """Return the share of texts whose first stated rating ("five stars", "8/10") is their label.

    A model can read such a rating instead of the opinion.
    """
    stated = pc.struct_field(pc.extract_regex(texts, _STATED_RATING), "rating").to_pylist()
    ratings = (_RATING_VALUES.get(str(word).lower()) for word in stated)
    matches = sum(rating == label for rating, label in zip(ratings, y.tolist(), strict=True))
    return matches / max(y.size, 1)
