"""Convert scores that were made elsewhere into a `FitResult`, so that they can be evaluated."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from reviewfit.arrays import Bools, Floats, Ints
from reviewfit.config.choices import LossName, ScoreUnit
from reviewfit.config.specs import ExternalSpec
from reviewfit.corpus.partition import Partition
from reviewfit.errors import UserError
from reviewfit.io.records import distinct, flags
from reviewfit.io.rows import NO_PART, PARTS, TEST, TRAIN
from reviewfit.io.side_tables import ScoreFile
from reviewfit.training.calibration import calibrate
from reviewfit.training.fit_report import NO_VALIDATION_SCORES, FitReport, FitResult, constant_score

# Scores count as labels if their mean is this near the labels' mean, and their standard deviation
# is below this limit. Both are in units of the labels' standard deviation.
_MAX_MEAN_GAP, _MAX_DEVIATION = 0.5, 1.5
_IDS_SHOWN = 3


def external_result(file: ScoreFile, partition: Partition, spec: ExternalSpec) -> FitResult:
    """Convert a file that scores every test row. Validation scores are used only if complete."""
    selected, rules = _select_dataset(file, spec), partition.report.rules
    unit = spec.scores or detect_unit(file.score[selected], partition.y[partition.part != NO_PART])
    if unit == "probability" and (np.abs(file.score[selected] - 0.5) > 0.5).any():
        raise UserError(f"`scores` is `probability`, but {file.name} has some outside 0 to 1.")
    if file.resample is not None:
        if not np.isfinite(file.resample[selected]).all() or 0 not in file.resample[selected]:
            raise UserError(
                f"The column `resample` of {file.name} must hold a number in every row, counted "
                "from 0 as in splits/."
            )
        selected &= file.resample == rules.resample
    ids = file.id.filter(selected)
    if pa.types.is_integer(partition.id.type):  # a table with missing values writes 7 as 7.0
        ids = pc.replace_substring_regex(ids, r"[.,]0+$", "")
    rows = np.asarray(pc.index_in(ids, partition.id.cast(ids.type)).fill_null(-1))
    is_test, is_validation = partition.part == TEST, partition.validating
    parts = _parts_by_row(file, selected, rows, partition)
    scores = _scores_by_row(file, selected, rows, partition)
    n_training = np.count_nonzero(np.isfinite(scores[partition.part == TRAIN]))
    if n_training and file.part is None and not spec.pretrained:  # it would match any split
        raise UserError(
            f"{file.name} also scores {n_training:,} training rows, so it cannot show whether its "
            "model was trained on the test rows. Add the column `part` from the splits/ file that "
            "the model was trained on. If the model has never seen these reviews, write "
            f"`{{path: {file.name}, pretrained: true}}` under `external`."
        )

    can_validate = np.isfinite(scores[is_validation]).all() and TRAIN not in parts[is_validation]
    # Without `resample`, a review's score is from the fold that tests it, whose model has trained
    # on this fold's test rows.
    if rules.folds and file.resample is None and not spec.pretrained:
        can_validate = False
    notes = {
        f"scores_as_{unit}": spec.scores is None,
        NO_VALIDATION_SCORES: is_validation.any() and not can_validate,
        "two_scores": np.unique(scores[is_test]).size == 2 < is_test.sum(),
        "unknown_ids": (rows < 0).any(),
    }
    is_validation = is_validation & can_validate
    loss: LossName = "squared" if unit == "label" else "logistic"
    report = FitReport(
        loss=loss,
        calibration=calibrate(partition, scores[is_validation]),
        constant_score=constant_score(loss, partition),
        threshold=0.5 if unit == "probability" else 0.0,
        flags=[note for note, applies in notes.items() if applies],
    )
    scored = np.flatnonzero(is_test | is_validation)
    return FitResult(scored, scores[scored], report)


def detect_unit(scores: Floats, y: Floats) -> ScoreUnit:
    """Guess the scores' unit, which decides only the accuracy's threshold and the use of RMSE."""
    scores = scores[np.isfinite(scores)]
    if not scores.size:
        return "log_odds"
    if scores.min() >= 0 and scores.max() <= 1:
        # With labels from 0 to 1, the probability of a 1 is the expected label.
        return "label" if (y.min(), y.max()) == (0, 1) else "probability"
    has_label_mean = abs(scores.mean() - y.mean()) < _MAX_MEAN_GAP * y.std()
    return "label" if has_label_mean and scores.std() < _MAX_DEVIATION * y.std() else "log_odds"


def _select_dataset(file: ScoreFile, spec: ExternalSpec) -> Bools:
    if file.dataset is None and not spec.alone:
        raise UserError(
            f"{file.name} needs a column `dataset`, as its experiment has several, whose ids may "
            "be the same. Add it, or give the experiment one `dataset`."
        )
    if file.dataset is None:
        return np.ones(file.score.size, bool)
    selected = flags(pc.equal(file.dataset, spec.dataset))
    if not selected.any():
        raise UserError(f"No row of {file.name} has `{spec.dataset}` in its column `dataset`.")
    return selected.copy()


def _parts_by_row(file: ScoreFile, selected: Bools, rows: Ints, partition: Partition) -> Ints:
    """Return each row's part in the file. Training takes precedence, and then validation.

    Refuse scores from an earlier split, whose model may have learned from the test rows.
    """
    parts = np.full(partition.part.size, TEST)
    if file.part is not None:
        names, index = distinct(file.part.filter(selected))
        declared = np.array([PARTS.get(name.lower(), NO_PART) for name in names.to_pylist()])[index]
        np.minimum.at(parts, rows[rows >= 0], declared[rows >= 0])
    parts_of_test_rows = parts[partition.part == TEST]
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
    return parts


def _scores_by_row(file: ScoreFile, selected: Bools, rows: Ints, partition: Partition) -> Floats:
    """Return each dataset row's score or NaN. `rows` locates the file's `selected` entries."""
    values = file.score[selected]
    scores, known = np.full(partition.part.size, np.nan), (rows >= 0) & np.isfinite(values)
    scores[rows[known]] = values[known]
    split = f" in resample {partition.report.rules.resample}" if file.resample is not None else ""

    def list_ids(faulty: Ints) -> str:
        shown = [f"`{name}`" for name in partition.id.take(faulty[:_IDS_SHOWN]).to_pylist()]
        return ", ".join(shown) + (", ..." if faulty.size > _IDS_SHOWN else "")

    if (conflicts := np.unique(rows[known][scores[rows[known]] != values[known]])).size:
        fix = "Keep one for each." if split else "If they are for several splits, add `resample`."
        listed = list_ids(conflicts)
        raise UserError(f"{file.name} has different scores for the same id{split}: {listed}. {fix}")
    if (missing := np.flatnonzero((partition.part == TEST) & np.isnan(scores))).size:
        cause = "Give each test row of this study's splits/ a finite number."
        if (unread := np.isin(rows, missing)).any():
            cause = f"`{file.written.filter(selected).filter(unread)[0]}` is no finite number."
        elif (rows < 0).any():
            unknown_id = file.id.filter(selected).filter(rows < 0)[0]
            cause = (
                f"It has ids that the dataset lacks, such as `{unknown_id}`. "
                "Without the key `id`, an id is the row's number from 1."
            )
        raise UserError(
            f"{file.name} has no score for {missing.size:,} of the {partition.report.sizes.test:,} "
            f"test ids{split}: {list_ids(missing)}. {cause}"
        )
    return scores
