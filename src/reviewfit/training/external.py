"""Scores that were made elsewhere, in the form of a fit's, so that they are judged as one."""

from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from reviewfit.arrays import Bools, Floats, Ints
from reviewfit.config.choices import ScoreUnit
from reviewfit.config.specs import ExternalSpec
from reviewfit.corpus.partition import Partition
from reviewfit.errors import UserError
from reviewfit.io.fields import distinct
from reviewfit.io.records import flags
from reviewfit.io.rows import NO_PART, PARTS, TEST, TRAIN, VALIDATION
from reviewfit.io.score_file import ScoreFile
from reviewfit.model.calibration import Calibration
from reviewfit.training.fit_report import NO_VALIDATION_SCORES, FitReport, FitResult

# Scores are taken for labels if their mean is so near the labels', and their spread no wider than
# this. Both are in the labels' standard deviations.
_NEAR, _WIDE = 0.5, 1.5
_SHOWN = 3


def external_result(file: ScoreFile, partition: Partition, spec: ExternalSpec) -> FitResult:
    """Every test row needs a score. The validation rows' are used if they all have one."""
    own, rules = _of_dataset(file, spec), partition.report.rules
    unit = spec.unit or detect_unit(file.score[own], partition.y[partition.part != NO_PART])
    if unit == "probability" and (np.abs(file.score[own] - 0.5) > 0.5).any():
        raise UserError(f"`scores` is `probability`, but {file.name} has some outside 0 to 1.")
    if file.resample is not None:
        _check_resamples(file, file.resample[own], spec.resamples)
        own &= file.resample == rules.resample
    rows = _rows_named(file.id.filter(own), partition.id)
    tested, validating = partition.part == TEST, partition.part == VALIDATION
    parts = np.full(partition.part.size, TEST)
    if file.part is not None:
        parts = _parts_by_row(file.part.filter(own), rows, partition)
        _check_parts(file, parts[tested])
    scores = _scores_by_row(file, own, rows, partition)
    if file.part is None and not spec.pretrained:
        _refuse_training_scores(file, scores[partition.part == TRAIN])

    validated = bool(np.isfinite(scores[validating]).all() and TRAIN not in parts[validating])
    # Without `resample`, a review's score is from the fold that tests it, whose model has trained
    # on this fold's test rows.
    if rules.folds and file.resample is None and not spec.pretrained:
        validated = False
    notes = {
        f"scores_as_{unit}": spec.unit is None,
        NO_VALIDATION_SCORES: validating.any() and not validated,
        "two_scores": np.unique(scores[tested]).size == 2 < tested.sum(),
        "reversed": _falls(scores[tested], partition.y[tested]),
        "unknown_ids": (rows < 0).any(),
    }
    held_out = np.where(validating & ~np.bool_(validated), np.nan, scores)[partition.held_out]
    report = replace(
        FitReport.without_solver("squared" if unit == "label" else "logistic", partition),
        threshold=0.5 if unit == "probability" else 0.0,
        flags=[note for note, applies in notes.items() if applies],
    )
    return FitResult(held_out, Calibration.learn(partition, held_out).ratings(held_out), report)


def detect_unit(scores: Floats, y: Floats) -> ScoreUnit:
    """It decides only the accuracy's threshold, and whether there is an RMSE."""
    scores = scores[np.isfinite(scores)]
    if not scores.size:
        return "log_odds"
    chances = scores.min() >= 0 and scores.max() <= 1
    like_labels = abs(scores.mean() - y.mean()) < _NEAR * y.std() and scores.std() < _WIDE * y.std()
    if chances and (y.min(), y.max()) == (0, 1):
        return "label"  # the chance of a 1 is the expected label
    return "probability" if chances else "label" if like_labels else "log_odds"


def _of_dataset(file: ScoreFile, spec: ExternalSpec) -> Bools:
    if file.dataset is None and not spec.alone:
        raise UserError(
            f"{file.name} needs a column `dataset`, as its experiment has several, whose ids may "
            "be the same. Add it, or give the experiment one `dataset`."
        )
    if file.dataset is None:
        return np.ones(file.score.size, bool)
    own = flags(pc.equal(file.dataset, spec.dataset))
    if not own.any():
        raise UserError(f"No row of {file.name} has `{spec.dataset}` in its column `dataset`.")
    return own.copy()


def _check_resamples(file: ScoreFile, resample: Floats, count: int) -> None:
    if not np.isfinite(resample).all() or 0 not in resample:
        raise UserError(
            f"The column `resample` of {file.name} must hold a number in every row, counted from "
            f"0 as in splits/. Here the last is {count - 1}."
        )


def _parts_by_row(written: pa.Array, rows: Ints, partition: Partition) -> Ints:
    """Return each row's part in the file. Training takes precedence, and then validation."""
    names, index = distinct(written)
    given = np.array([PARTS.get(name.lower(), NO_PART) for name in names.to_pylist()])[index]
    parts = np.full(partition.part.size, TEST)
    np.minimum.at(parts, rows[rows >= 0], given[rows >= 0])
    return parts


def _check_parts(file: ScoreFile, parts_of_test_rows: Ints) -> None:
    """Scores from an earlier split would be judged on rows that their model has learned from."""
    if unknown := np.count_nonzero(parts_of_test_rows == NO_PART):
        raise UserError(
            f"The column `part` of {file.name} must say train, validation or test, as in splits/. "
            f"It does not for {unknown:,} of the test rows."
        )
    if leaked := np.count_nonzero(parts_of_test_rows != TEST):
        raise UserError(
            f"{file.name} was made on another split: its column `part` has {leaked:,} of today's "
            "test rows as training or validation rows. Train its model again, on today's splits/."
        )


def _refuse_training_scores(file: ScoreFile, training_scores: Floats) -> None:
    """A file that scores every row fits any split, so nothing would show that the split moved."""
    if scored := np.count_nonzero(np.isfinite(training_scores)):
        raise UserError(
            f"{file.name} also scores {scored:,} training rows, so it cannot show whether its "
            "model was trained on the test rows. Add the column `part` from the splits/ file that "
            "the model was trained on. If the model has never seen these reviews, write "
            f"`{{path: {file.name}, pretrained: true}}` under `external`."
        )


def _falls(scores: Floats, y: Floats) -> bool:
    """Whether their correlation is negative by more than three standard errors."""
    if not (np.ptp(scores) and np.ptp(y)):
        return False
    return bool(np.corrcoef(scores, y)[0, 1] * np.sqrt(y.size) < -3)


def _rows_named(given: pa.Array, ids: pa.Array) -> Ints:
    """The row that has each id, or -1."""
    if pa.types.is_integer(ids.type):  # a table with gaps writes whole numbers as 7.0
        given = pc.replace_substring_regex(given, r"[.,]0+$", "")
    return np.asarray(pc.index_in(given, ids.cast(given.type)).fill_null(-1))


def _scores_by_row(file: ScoreFile, own: Bools, rows: Ints, partition: Partition) -> Floats:
    """NaN for a row without one. `rows` are those that the file's `own` entries name."""
    given = file.score[own]
    scores, known = np.full(partition.part.size, np.nan), (rows >= 0) & np.isfinite(given)
    scores[rows[known]] = given[known]
    split = f" in resample {partition.report.rules.resample}" if file.resample is not None else ""

    def some(faulty: Ints) -> str:
        shown = ", ".join(f"`{name}`" for name in partition.id.take(faulty[:_SHOWN]).to_pylist())
        return shown + (", ..." if faulty.size > _SHOWN else "")

    if (twice := np.unique(rows[known][scores[rows[known]] != given[known]])).size:
        cure = "Keep one for each." if split else "If they are for several splits, add `resample`."
        raise UserError(
            f"{file.name} has different scores for the same id{split}: {some(twice)}. {cure}"
        )
    if (missing := np.flatnonzero((partition.part == TEST) & np.isnan(scores))).size:
        cause = "Give each test row of this study's splits/ a finite number."
        if (unread := np.isin(rows, missing)).any():
            cause = f"`{file.written.filter(own).filter(unread)[0]}` is no finite number."
        elif (rows < 0).any():
            strange = file.id.filter(own).filter(rows < 0)[0]
            cause = (
                f"It has ids that the dataset lacks, such as `{strange}`. "
                "Without the key `id`, an id is the row's number from 1."
            )
        raise UserError(
            f"{file.name} has no score for {missing.size:,} of the {partition.report.sizes.test:,} "
            f"test ids{split}: {some(missing)}. {cause}"
        )
    return scores
