"""Resolve a dataset's labels: detect the scale, and decide which rows are kept."""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import compress

import numpy as np
import pyarrow as pa

from reviewfit.arrays import Bools, Bytes, Floats, Ints
from reviewfit.config.specs import LabelSpec
from reviewfit.corpus import scales
from reviewfit.corpus.accounting import Account, build_account, malformed_error
from reviewfit.corpus.scales import FileLabels, LabelKind, Scale, ScaleHints
from reviewfit.errors import UserError
from reviewfit.io.fields import category_key, natural_order
from reviewfit.io.headings import LABELS, by_name
from reviewfit.io.path_info import CLASS_COLUMN
from reviewfit.io.ratings import NO_CATEGORY, Rating, classify, parse_rating
from reviewfit.io.records import distinct
from reviewfit.io.rows import TEST, Fault, ReadPlan, RowShard, all_rows

_SPLIT_FAULTS = (Fault.NO_DATE, Fault.NO_FOLD, Fault.UNREADABLE_DATE, Fault.UNKNOWN_SPLIT)
_WORDS_BEFORE_NUMBER = re.compile(r"(\W*[^\W\d]\D*)\d").match
_MAX_UNKNOWN_SHOWN, _MAX_CLASSES = 8, 100
_CLASSES = Scale(0.0, 1.0, "classes")
_NO_TEST = "The test part has no labels. The validation part stands in, or else a random one."


@dataclass(frozen=True)
class Labels:
    y: Floats  # for every row, kept or not
    kept: Bools
    scale: tuple[float, float]  # a label above its midpoint is positive
    kind: LabelKind
    account: Account


def resolve_labels(shards: Sequence[RowShard], spec: LabelSpec) -> Labels:
    """Return the labels of a dataset. The shards' rows do not need their text column."""
    report = shards[0].report
    plans = [file.plan for shard in shards for file in shard.report.files]
    if not plans:
        raise UserError(f"{', '.join(report.skipped) or 'The dataset'} is empty.")
    rows = all_rows(shards).only("label", "fault", "part", "file").table()
    row_faults, part, file = (rows[name].to_numpy() for name in ("fault", "part", "file"))
    if spec.unrated:  # every review gets the midpoint of a nominal scale
        account = build_account(shards, row_faults, Scale(-1.0, 1.0, "unrated"), {}, [])
        if message := malformed_error(account, spec.max_malformed):
            raise UserError(message)
        kept = row_faults == Fault.NONE
        return Labels(np.zeros(kept.size), kept, account.scale, "unrated", account)
    files_before = np.cumsum([0, *(len(shard.report.files) for shard in shards[:-1])])
    file = file + np.repeat(files_before, [len(shard.stored) for shard in shards])
    classes, notes = [*report.positive, *report.negative], list[str]()
    spellings, index = _distinct_labels(rows["label"].combine_chunks(), file, plans, classes, spec)
    names: list[str] = []
    if spec.task == "multiclass":
        uses = np.bincount(index[row_faults == Fault.NONE], minlength=len(spellings))
        names, ratings = _number_classes(spellings, uses, notes)
    elif classes:
        ratings = [classify(label, report.positive, report.negative) for label in spellings]
    else:
        ratings = _parse_labels(spellings)

    # These arrays have an entry for each distinct label. `index` maps rows to them.
    values = np.array([rating.value for rating in ratings], np.float64) + 0.0  # no -0.0
    faults = np.array([rating.fault for rating in ratings], np.uint8)
    worded = np.array([rating.worded for rating in ratings], np.bool_)
    counts = np.bincount(index[row_faults == Fault.NONE], minlength=len(ratings))
    numbers = np.array([parse_rating(label).value for label in spellings]) if classes else values

    fixed_scale = _CLASSES if classes else None
    if names:
        fixed_scale = Scale(0.0, len(names) - 1.0, "multiclass")
    may_be_withheld = -1 in numbers and not spec.rating_scale and "-1" not in classes
    if may_be_withheld and _minus_one_is_withheld(numbers[index], file, part, plans):
        faults[numbers == -1] = Fault.UNRATED
        notes.append("Rows with the label -1 are treated as having no label.")
    if len(plans) > 1 and not (fixed_scale or spec.rating_scale):
        numeric = (row_faults == Fault.NONE) & ((faults == Fault.NONE) & ~worded)[index]
        scales.refuse_mixed_scales(_labels_by_file(ratings, index[numeric], file[numeric], plans))
    try:
        scale = fixed_scale or _find_scale(ratings, values, faults, counts, plans, spec)
    except UserError as error:  # the wrong column may have been chosen, so mention the others
        column_notes = [note for note in plans[0].notes if "--label" in note]
        raise UserError(" ".join([str(error), *column_notes])) from None

    # A fault of a row's label takes precedence over one of its date, fold or part.
    overridden = np.isin(row_faults, (Fault.NONE, *_SPLIT_FAULTS)) & (faults[index] != Fault.NONE)
    row_faults = np.where(overridden, faults[index], row_faults)
    outside = (faults == Fault.NONE) & ((values < scale.low) | (values > scale.high))
    faults[outside] = np.where(values[outside] == 0, Fault.UNRATED, Fault.OUT_OF_SCALE)
    if spec.neutral == "drop" and not names:
        faults[(faults == Fault.NONE) & (values == (scale.low + scale.high) / 2)] = Fault.NEUTRAL
    row_faults = np.where(row_faults == Fault.NONE, faults[index], row_faults)

    kept, used = row_faults == Fault.NONE, (faults == Fault.NONE) & (counts > 0)
    if kept.any() and TEST in part and not kept[part == TEST].any():
        notes.append(_NO_TEST)
    levels, level_of = np.unique(values[used], return_inverse=True)
    totals = zip(levels, np.bincount(level_of, counts[used]), strict=True)
    label_counts = {names[int(y)] if names else f"{y:.15g}": int(total) for y, total in totals}
    account = replace(build_account(shards, row_faults, scale, label_counts, notes), classes=names)

    unreadable = (faults == Fault.UNREADABLE_LABEL) & (counts > 0)
    if counts[unreadable].sum() > counts.sum() / 10:  # probably class names, so list the known too
        unreadable |= worded & (counts > 0)
    if shown := [spellings[n] for n in np.flatnonzero(unreadable)[:_MAX_UNKNOWN_SHOWN]]:
        if plans[0].mask:  # in a row with shifted cells, the label may be part of the text
            from reviewfit.text.masking import mask_text  # imported here, as it loads numba

            shown = list(map(mask_text, shown))
        shortened = dict.fromkeys(label[:40] for label in shown)
        account.examples[Fault.UNREADABLE_LABEL.reason] = list(shortened)
    if outliers := np.unique(values[(faults == Fault.OUT_OF_SCALE) & (counts > 0)]).tolist():
        del outliers[4:-1]  # show the four lowest and the highest
        account.examples[Fault.OUT_OF_SCALE.reason] = [f"{value:g}" for value in outliers]
    if message := malformed_error(account, spec.max_malformed):
        raise UserError(message)
    return Labels(values[index], kept, (scale.low, scale.high), scale.kind, account)


def _number_classes(
    spellings: Sequence[str], counts: Ints, notes: list[str]
) -> tuple[list[str], list[Rating]]:
    """Return the names of the unordered classes, and the number of each spelling's class.

    Spellings that differ only in case or spacing are one class, named by the most common one.
    """
    keys, name_of = list(map(category_key, spellings)), dict[str, str]()
    for count, spelling, key in sorted(zip(-counts, spellings, keys, strict=True)):
        if count and key not in NO_CATEGORY and name_of.setdefault(key, spelling) != spelling:
            notes.append(f"The label `{spelling}` is read as the class `{name_of[key]}`.")
    if not 2 <= len(name_of) <= _MAX_CLASSES:
        raise UserError(
            f"`task: multiclass` needs from 2 to {_MAX_CLASSES} classes, and the label has "
            f"{len(name_of):,}. Check that `label` names the column of classes."
        )
    ratings = {key: Rating(float(number)) for number, key in enumerate(natural_order(name_of))}
    unrated = Rating(fault=Fault.UNRATED)
    return [name_of[key] for key in ratings], [ratings.get(key, unrated) for key in keys]


def _distinct_labels(
    labels: pa.Array, file: Ints, plans: Sequence[ReadPlan], named: list[str], spec: LabelSpec
) -> tuple[list[str], Ints]:
    """Return the distinct labels, and each row's index among them.

    In files that list their classes, names replace numbers. `named` are the user's class names.
    """
    unique, index = distinct(labels)
    spellings, index = unique.to_pylist(), index.copy()
    for classes in dict.fromkeys(tuple(plan.classes) for plan in plans if plan.classes):
        # Keep the numbers if the user refers to them, or if the names add no information.
        if named:
            numbered = not any(classify(name, named, ()).value == 1 for name in classes)
        else:
            worded = any(parse_rating(name).worded for name in classes)
            numbered = not worded and list(spec.rating_scale or ()) == [0, len(classes) - 1]
            numbered |= classes in (("1", "2"), ("-1", "1")) and not spec.rating_scale
            numbered |= all(re.fullmatch(r"(?i)(label|class).?\d+", name) for name in classes)
        names = {"-1": ""} | ({} if numbered else {str(n): name for n, name in enumerate(classes)})
        has_classes = np.array([tuple(plan.classes) == classes for plan in plans])
        index[has_classes[file]] += len(spellings)
        spellings += [names.get(spelling, spelling) for spelling in unique.to_pylist()]
    return spellings, index


def _parse_labels(spellings: Sequence[str]) -> list[Rating]:
    """Parse each label, ignoring a prefix that most of them share, as in `Overall5`."""
    ratings = list(map(parse_rating, spellings))
    unread = compress(spellings, (rating.fault == Fault.UNREADABLE_LABEL for rating in ratings))
    prefixes = Counter(match[1] for label in unread if (match := _WORDS_BEFORE_NUMBER(label)))
    readable = sum(rating.fault == Fault.NONE for rating in ratings)
    for prefix, count in prefixes.most_common(1):
        if count > max(readable, 1):
            return [parse_rating(spelling.removeprefix(prefix)) for spelling in spellings]
    return ratings


def _scale_hints(numbers: Sequence[Rating], plans: Sequence[ReadPlan]) -> ScaleHints:
    columns = list(dict.fromkeys(plan.label or "" for plan in plans))
    return ScaleHints(
        column=(by_name(columns, LABELS[:1]) or columns)[0],
        stars=any(rating.stars for rating in numbers) or any(plan.stars for plan in plans),
        tops=sorted({rating.top for rating in numbers if rating.top}),
        zero_is_rating=any(rating.anchored and rating.value == 0 for rating in numbers),
    )


def _labels_by_file(
    ratings: Sequence[Rating], index: Ints, file: Ints, plans: Sequence[ReadPlan]
) -> list[FileLabels]:
    """Return the labels of each file that can reveal a scale, and so not of single-class files."""
    by_file = defaultdict[str, Counter[int]](Counter)  # a file read in pieces has a plan for each
    pairs, counts = np.unique(file * len(ratings) + index, return_counts=True)
    for pair, count in zip(pairs.tolist(), counts.tolist(), strict=True):
        by_file[plans[pair // len(ratings)].name][pair % len(ratings)] += count
    files = []
    for name, plan in {plan.name: plan for plan in plans}.items():
        numbers = [ratings[number] for number in by_file[name]]
        values = np.array([rating.value for rating in numbers])
        if np.unique(values).size > 1 and CLASS_COLUMN not in plan.columns:
            sizes = np.array(list(by_file[name].values()))
            files.append(FileLabels(name, values, sizes, _scale_hints(numbers, [plan])))
    return files


def _minus_one_is_withheld(y: Floats, file: Ints, part: Ints, plans: Sequence[ReadPlan]) -> bool:
    """Return True if -1 is the only label in its files or parts, as in test sets without labels.

    Another file or part must contain several classes. Otherwise, each class may just have a file.
    """
    file_numbers = np.unique([plan.name for plan in plans], return_inverse=True)[1]
    place = 4 * file_numbers[file] + part  # one number for each combination of file and part
    lowest = y[y > -1].min(initial=np.inf)
    has_several_classes = np.isin(place[y == lowest], place[y > lowest]).any()
    is_other_label = (y != -1) & ~np.isnan(y)
    return bool(has_several_classes and not np.isin(place[y == -1], place[is_other_label]).any())


def _find_scale(
    ratings: Sequence[Rating],
    values: Floats,
    faults: Bytes,
    counts: Ints,
    plans: Sequence[ReadPlan],
    spec: LabelSpec,
) -> Scale:
    """Return the scale, and update `values` and `faults` in place.

    Graded words such as `very positive` become stars. If the labels mix words and numbers, the
    rarer kind is marked as faulty, except that 0 and 1 may be mixed with ungraded words.
    """
    worded = np.array([rating.worded for rating in ratings], np.bool_)
    valid = (faults == Fault.NONE) & (counts > 0)
    if 2 * counts[worded].sum() > counts[valid].sum():
        scale_note = " `rating_scale` is not used." if spec.rating_scale else ""
        degrees = set(np.abs(values[worded & valid] - 0.5).tolist()) - {0}
        graded = len(degrees) > 1 or bool(degrees - {0.5})
        faults[valid & ~worded & (graded | ((values != 0) & (values != 1)))] = Fault.OUT_OF_SCALE
        if not graded:
            note = "The labels are words: 1 stands for positive, and 0 for negative."
            return Scale(0.0, 1.0, "polarity", note + scale_note)
        values[worded] = 3 + 2 * (values[worded] - 0.5) / max(degrees)
        note = "The labels are words with degrees: 5 stands for the best, and 1 for the worst."
        return Scale(1.0, 5.0, "stars", note + scale_note)
    if spec.rating_scale:
        scale = Scale(float(spec.rating_scale[0]), float(spec.rating_scale[1]), "stars")
    else:
        numeric = valid & ~worded
        hints = _scale_hints(list(compress(ratings, numeric)), plans)
        scale = scales.detect_scale(values[numeric], counts[numeric], hints)
        scales.refuse_ambiguous_polarity(scale, hints)
    if (scale.low, scale.high) != (0, 1):
        faults[worded] = Fault.UNREADABLE_LABEL
    return scale
