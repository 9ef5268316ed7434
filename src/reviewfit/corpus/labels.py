"""The decisions that need every row: the scale, which rows are kept, and whether to stop."""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from itertools import compress

import numpy as np
import pyarrow as pa

from reviewfit.arrays import Bools, Bytes, Floats, Ints
from reviewfit.config.specs import LabelSpec
from reviewfit.corpus.accounting import Account, account_for, malformed_error
from reviewfit.corpus.scales import (
    FileLabels,
    LabelKind,
    Scale,
    ScaleHints,
    detect_scale,
    refuse_ambiguous_polarity,
    refuse_mixed_scales,
)
from reviewfit.errors import UserError
from reviewfit.io.fields import distinct
from reviewfit.io.headings import LABELS, by_name
from reviewfit.io.layouts import CLASS_COLUMN
from reviewfit.io.plan import ReadPlan, RowShard
from reviewfit.io.ratings import Rating, classify, parse_rating
from reviewfit.io.rows import TEST, Fault

# A fault of the label counts before these.
_OPEN = (Fault.NONE, Fault.NO_DATE, Fault.NO_FOLD, Fault.UNREADABLE_DATE, Fault.UNKNOWN_SPLIT)
_WORDS_BEFORE_NUMBER = re.compile(r"(\W*[^\W\d]\D*)\d").match
_MOST_WORDS = 8  # that are listed, of those that we do not know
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
    """The labels of a dataset. Its shards' rows need not hold their text."""
    report, plans = shards[0].report, [file.plan for own in shards for file in own.report.files]
    if not plans:
        raise UserError(f"{', '.join(report.skipped) or 'The dataset'} is empty.")
    rows = pa.concat_tables(own.rows.select(["label", "fault", "part", "file"]) for own in shards)
    fault, part, file = (rows[name].to_numpy() for name in ("fault", "part", "file"))
    files_before = np.cumsum([0, *(len(own.report.files) for own in shards[:-1])])
    file = file + np.repeat(files_before, [len(own.rows) for own in shards])
    classes, notes = [*report.positive, *report.negative], []
    spellings, index = _spellings(rows["label"].combine_chunks(), file, plans, classes, spec)
    read = partial(classify, positive=report.positive, negative=report.negative)
    ratings = list(map(read, spellings)) if classes else _parsed(spellings)

    # These three have an entry for each spelling.
    values = np.array([rating.value for rating in ratings], np.float64) + 0.0  # no -0.0
    faults = np.array([rating.fault for rating in ratings], np.uint8)
    counts = np.bincount(index[fault == Fault.NONE], minlength=len(ratings))
    numbers = np.array([parse_rating(one).value for one in spellings]) if classes else values
    told = spec.rating_scale or "-1" in classes
    if -1 in numbers and not told and _are_withheld(numbers[index], file, part, plans):
        faults[numbers == -1] = Fault.UNRATED
        notes.append("The label -1 fills whole files or parts, and is read as no label.")
    if plans[1:] and not (classes or spec.rating_scale):
        is_number = (faults == Fault.NONE) & ~np.array([rating.worded for rating in ratings], bool)
        counted = (fault == Fault.NONE) & is_number[index]
        refuse_mixed_scales(_labels_by_file(ratings, index[counted], file[counted], plans))
    try:
        scale = _CLASSES if classes else _scale(ratings, values, faults, counts, plans, spec)
    except UserError as error:  # the cause may be the column
        rivals = [note for note in plans[0].notes if "--label" in note]
        raise UserError(" ".join([str(error), *rivals])) from None
    fault = np.where(np.isin(fault, _OPEN) & (faults[index] != Fault.NONE), faults[index], fault)
    outside = (faults == Fault.NONE) & ((values < scale.low) | (values > scale.high))
    faults[outside] = np.where(values[outside] == 0, Fault.UNRATED, Fault.OUT_OF_SCALE)
    if spec.neutral == "drop":
        faults[(faults == Fault.NONE) & (values == scale.midpoint)] = Fault.NEUTRAL
    fault = np.where(fault == Fault.NONE, faults[index], fault)

    kept, used = fault == Fault.NONE, (faults == Fault.NONE) & (counts > 0)
    if kept.any() and TEST in part and not kept[part == TEST].any():
        notes.append(_NO_TEST)
    levels, level = np.unique(values[used], return_inverse=True)
    totals = zip(levels, np.bincount(level, counts[used]), strict=True)
    account = account_for(shards, fault, scale, {f"{v:.15g}": int(n) for v, n in totals}, notes)
    unknown = (faults == Fault.UNREADABLE_LABEL) & (counts > 0)
    if counts[unknown].sum() > counts.sum() / 10:  # the words that we know are classes beside them
        unknown |= np.array([rating.worded for rating in ratings], np.bool_) & (counts > 0)
    unread = [spellings[n] for n in np.flatnonzero(unknown)[:_MOST_WORDS]]
    if unread and plans[0].mask:  # in a row with shifted cells, the label may be part of the text
        from reviewfit.text.masking import mask_text  # imported here, as it loads numba

        unread = list(map(mask_text, unread))
    stray = np.unique(values[(faults == Fault.OUT_OF_SCALE) & (counts > 0)]).tolist()
    examples = {
        Fault.UNREADABLE_LABEL.reason: list(dict.fromkeys(spelling[:40] for spelling in unread)),
        Fault.OUT_OF_SCALE.reason: [f"{value:g}" for value in stray[:4] + stray[4:][-1:]],
    }
    account.examples.update((reason, own) for reason, own in examples.items() if own)
    if message := malformed_error(account, spec.max_malformed):
        raise UserError(message)
    return Labels(values[index], kept, (scale.low, scale.high), scale.kind, account)


def _spellings(
    labels: pa.Array, file: Ints, plans: Sequence[ReadPlan], given: list[str], spec: LabelSpec
) -> tuple[list[str], Ints]:
    """The distinct labels, and each row's among them. A class's name stands in for its number."""
    found, index = distinct(labels)
    spellings, index = found.to_pylist(), index.copy()
    for classes in dict.fromkeys(tuple(plan.classes) for plan in plans if plan.classes):
        # The numbers stay if the user spoke of them, or if the names say no more than they do.
        if given:
            numbered = not any(classify(name, given, ()).value == 1 for name in classes)
        else:
            worded = any(parse_rating(name).worded for name in classes)
            numbered = not worded and list(spec.rating_scale or ()) == [0, len(classes) - 1]
            numbered |= classes in (("1", "2"), ("-1", "1")) and not spec.rating_scale
            numbered |= all(re.fullmatch(r"(?i)(label|class).?\d+", name) for name in classes)
        names = {"-1": ""} | ({} if numbered else {str(n): name for n, name in enumerate(classes)})
        own = np.array([tuple(plan.classes) == classes for plan in plans])[file]
        index[own] += len(spellings)
        spellings += [names.get(spelling, spelling) for spelling in found.to_pylist()]
    return spellings, index


def _parsed(spellings: Sequence[str]) -> list[Rating]:
    """Parse each label. Words that stand before all their numbers are left out: `Overall5`."""
    ratings = list(map(parse_rating, spellings))
    unread = compress(spellings, (rating.fault == Fault.UNREADABLE_LABEL for rating in ratings))
    prefixes = Counter(found[1] for label in unread if (found := _WORDS_BEFORE_NUMBER(label)))
    readable = sum(rating.fault == Fault.NONE for rating in ratings)
    for prefix, count in prefixes.most_common(1):
        if count > max(readable, 1):
            return [parse_rating(spelling.removeprefix(prefix)) for spelling in spellings]
    return ratings


def _hints(numbers: Sequence[Rating], plans: Sequence[ReadPlan]) -> ScaleHints:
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
    """Return the labels of each file that shows a scale: not one that holds a single class."""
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
            files.append(FileLabels(name, values, sizes, _hints(numbers, [plan])))
    return files


def _are_withheld(y: Floats, file: Ints, part: Ints, plans: Sequence[ReadPlan]) -> bool:
    """Whether -1 stands alone in its files or parts, as in test sets whose labels are secret.

    Some other one must hold several classes, or there may just be a file for each class.
    """
    place = 4 * np.unique([plan.name for plan in plans], return_inverse=True)[1][file] + part
    lowest = y[y > -1].min(initial=np.inf)
    several = np.isin(place[y == lowest], place[y > lowest]).any()
    return bool(several and not np.isin(place[y == -1], place[np.abs(y + 1) > 0]).any())


def _scale(
    ratings: Sequence[Rating],
    values: Floats,
    faults: Bytes,
    counts: Ints,
    plans: Sequence[ReadPlan],
    spec: LabelSpec,
) -> Scale:
    """Words with degrees become stars in `values`. Of words and numbers, the rarer get `faults`."""
    worded = np.array([rating.worded for rating in ratings], np.bool_)
    sound = (faults == Fault.NONE) & (counts > 0)
    if 2 * counts[worded].sum() > counts[sound].sum():
        unused = " `rating_scale` is not used." if spec.rating_scale else ""
        degrees = set(np.abs(values[worded & sound] - 0.5).tolist()) - {0}
        graded = len(degrees) > 1 or bool(degrees - {0.5})
        faults[sound & ~worded & (graded | ((values != 0) & (values != 1)))] = Fault.OUT_OF_SCALE
        if not graded:
            note = "The labels are words: 1 stands for positive, and 0 for negative."
            return Scale(0.0, 1.0, "polarity", note + unused)
        values[worded] = 3 + 2 * (values[worded] - 0.5) / max(degrees)
        note = "The labels are words with degrees: 5 stands for the best, and 1 for the worst."
        return Scale(1.0, 5.0, "stars", note + unused)
    if spec.rating_scale:
        scale = Scale(float(spec.rating_scale[0]), float(spec.rating_scale[1]), "stars")
    else:
        numbers = list(compress(ratings, sound := sound & ~worded))
        scale = detect_scale(values[sound], counts[sound], hints := _hints(numbers, plans))
        refuse_ambiguous_polarity(scale, hints)
    if (scale.low, scale.high) != (0, 1):
        faults[worded] = Fault.UNREADABLE_LABEL
    return scale
