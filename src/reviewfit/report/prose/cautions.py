"""Warnings that a result may be unreliable, about a point's fits or about the data."""

import math
from collections.abc import Iterator, Sequence

from reviewfit.analysis.comparison import Comparison, PointResult, Run
from reviewfit.config.points import GridPoint
from reviewfit.corpus.partition import SplitReport
from reviewfit.errors import option
from reviewfit.report.prose.points import KeyValues
from reviewfit.report.tables.columns import mean
from reviewfit.scoring.names import DECIDING, METRICS, RATING_METRICS
from reviewfit.training.fit_report import NO_VALIDATION_SCORES

_MIN_ROWS_FOR_LIFT = 1000  # 1% of these is ten reviews
_MIN_GROUPS = 20
_GIVEAWAY_SHARE = 0.01  # of the texts, which state their rating
_IMBALANCED_SHARE, _BALANCED_SHARE = 0.05, 0.15  # of the reviews, in the smaller class

METRIC_OF_NOTE = {f"constant_{metric}": metric for metric in ("rmse", "accuracy", "rating_rmse")}
NOTES = {
    "max_iterations": "Not converged: the solver stopped before it reached `tolerance`.",
    "stopped_early": "Stopped early, at the iteration with the best validation loss.",
    "diverged": "Diverged: the weights grow without bound. It wins only if every point diverges.",
    "separable": "The training rows are separable, so without a penalty there is no optimum.",
    "unbounded_terms": (
        "Some terms are missing from a class. Unpenalised, their weights depend on `tolerance`."
    ),
    "many_solutions": "The unpenalised problem has many solutions, and this is one of them.",
    "interpolates": (
        "With about as many terms as reviews, or more, the unpenalised fit memorises them."
    ),
    "auto_collapsed": (
        "`auto` comes from a fit that memorises its rows, so it collapses toward 0 and does "
        "little. Use `tune` or a fixed lambda."
    ),
    "path_edge": "`tune` found its best lambda at the end of the widest range that it searches.",
    "all_terms": "There are fewer terms than `features` asks for, so all are used.",
    "all_rows": "There are fewer training rows than `train_size` asks for, so all are used.",
    "many_categories": "A covariate has a new category for most reviews, so it can add little.",
    "fewer_folds": "There are too few reviews or groups for `inner_folds`, so fewer are used.",
    "scores_as_label": "Its scores were taken to be in the label's units.",
    "scores_as_probability": "Its scores were taken to be probabilities: above 0.5 is positive.",
    "scores_as_log_odds": "Its scores were taken to be log odds or margins: above 0 is positive.",
    NO_VALIDATION_SCORES: (
        "Where its file lacks held-out scores for some of a split's validation rows, it has no "
        "validation metrics and no ratings."
    ),
    "some_splits": "Some of its metrics are missing in some splits, and are means over the others.",
    "two_scores": "Its scores take only two values. Classes in place of scores understate the AUC.",
    "reversed": "Its scores fall as the label rises. A higher score must mean a better review.",
    "unknown_ids": "Its file also has ids that are not in the dataset. Are the ids the same kind?",
    "all_zero": "Every weight is 0: the model is the constant.",
    "chance": "No better than the constant: the AUC's interval reaches 0.5.",
    **{
        note: f"No better than the constant in {METRICS[metric]}, as far as the test rows can tell."
        for note, metric in METRIC_OF_NOTE.items()
    },
}
# Footnotes that are not repeated as warnings.
HARMLESS = {"stopped_early", "all_terms", "fewer_folds"}
# These notes mean that an unpenalised fit has more terms than its rows can determine.
OVERFITTED = {"separable", "unbounded_terms", "many_solutions", "interpolates"}
USE_A_PRESET = (
    "A fit without a penalty usually predicts much worse than a tuned one. For a tuned model, "
    "use `{}`."
)


def point_notes(point: PointResult) -> list[str]:
    """Return the keys of the NOTES that apply to any of a point's fits, or to its pooled folds."""
    settings = point.settings
    features = (
        settings.features if isinstance(settings, GridPoint) and not settings.has_encoder else "all"
    )
    notes = [note for run in point.runs for note in _run_notes(run, features)]
    pooled = point.folds or 1
    for first in range(0, len(point.runs), pooled):
        notes += _constant_notes(point.runs[first : first + pooled])
    metrics = {(frozenset(run.test), frozenset(run.evaluation.validation)) for run in point.runs}
    if len(metrics) > 1:
        notes.append("some_splits")
    return list(dict.fromkeys(notes))


def _run_notes(run: Run, features: int | str) -> list[str]:
    applies = {
        str(run.fit.status): run.fit.status in NOTES,
        **dict.fromkeys(run.fit.flags, True),
        "all_terms": isinstance(features, int) and features > run.fit.terms_available,
        "all_zero": run.fit.weight_norm == 0,
    }
    return [note for note in applies if applies[note]]


def _constant_notes(runs: Sequence[Run]) -> list[str]:
    """Return a note for each metric on which the pooled runs do not beat the constant."""
    confusion = runs[0].evaluation.confusion
    has_ratings = confusion is not None and len(confusion.counts) > 2  # not just two classes
    with_interval = [run for run in runs if "auc" in run.evaluation.test.intervals]
    notes = ["chance"] if _fails_to_beat_constant(with_interval, "auc") else []
    metrics = ["rmse", "accuracy", *["rating_rmse"] * has_ratings]
    return notes + [f"constant_{name}" for name in metrics if _fails_to_beat_constant(runs, name)]


def _fails_to_beat_constant(runs: Sequence[Run], metric: str) -> bool:
    """Return True if the interval of the mean includes the constant's value, or is worse.

    A paired test is unsuitable: it finds the tiny, steady gain of an almost flat model significant.
    """
    gains, margins, sign = [], [], DECIDING[metric]
    for run in runs:
        if (value := run.test.get(metric)) is not None:
            # There is no interval if the test rows are all in one group.
            ends = run.evaluation.test.intervals.get(metric, [value])
            gains.append(sign * (value - run.evaluation.constant[metric]))
            margins.append(max(sign * (value - end) for end in ends))
    return bool(gains) and sum(gains) <= math.hypot(*margins)


def copies_sentence(split: SplitReport, warned: bool = False) -> str:
    """Describe the copies. With `warned`, leave out the leakage that a warning already reports."""
    kind = "exact or near" if split.near_copies_sought else "exact"
    if not split.copies:
        return f"No {kind} copies were found."
    copies = f"{split.copies:,} reviews are {kind} copies of another"
    if split.copies == 1:
        copies = f"1 review is an {kind} copy of another"
    if split.rules.duplicates == "drop":
        return f"{copies}, and {'was' if split.copies == 1 else 'were'} dropped."
    if split.kind == "random" and split.near_copies_sought:
        return f"{copies}; copies stay on one side of the split."
    leaked, clause = _leakage(split)
    return f"{copies}." if warned and leaked else f"{copies}; {clause}."


def _leakage(split: SplitReport) -> tuple[int, str]:
    """Return how many test rows have a copy in training, and a clause that says so."""
    if split.rules.folds:
        leaked, kept = split.copies_across_folds, split.accounting.kept
        return leaked, f"{leaked:,} of the {kept:,} reviews have a copy in another fold"
    leaked, test = split.test_rows_with_copy_in_training, split.sizes.test
    return leaked, f"{leaked:,} of the {test:,} test rows have a copy in training"


def neutral_sentence(run: Run, split: SplitReport) -> list[str]:
    n_sided = run.evaluation.n_sided
    if n_sided == split.sizes.test:
        return []
    return [
        f"{'In the first fold, ' * bool(split.rules.folds)}AUC, accuracy, F1, lift and average "
        f"precision count the {n_sided:,} test reviews that are "
        f"positive or negative; RMSE and the rating metrics count all {split.sizes.test:,}."
    ]


def dataset_cautions(comparison: Comparison, dataset: str, with_lift: bool = True) -> list[str]:
    best = comparison.best_points[dataset]
    is_unweighted = best.settings.values().get("class_weight") != "balanced"
    return [
        *_split_cautions(comparison.splits[dataset], best.first, comparison.metric),
        *(_lift_cautions(best.first) if with_lift and "lift" in best.first.test else ()),
        *(_imbalance_cautions(comparison.splits[dataset]) if is_unweighted else ()),
        *_edge_cautions(best, comparison.points_of(dataset)),
        *([USE_A_PRESET.format("preset: tfidf")] if OVERFITTED & {*best.first.fit.flags} else []),
    ]


def _split_cautions(split: SplitReport, best: Run, metric: str) -> Iterator[str]:
    if best.test and metric not in best.test:
        lacking = "a score in log odds" if metric == "rmse" else "this kind of model"
        if metric == "log_loss":
            lacking = "a model that predicts ratings"
        if metric in RATING_METRICS:
            lacking = "a model without validation rows"
        yield f"`metric` is {metric}, which {lacking} lacks, so AUC picked the best point."
        metric = "auc"
    if not split.validates:
        yield (
            f"There are no validation rows, so test {METRICS[metric]} picked the best point, which "
            "flatters it."
        )
    leaked, clause = _leakage(split)
    if leaked:
        yield f"{clause}, which flatters the scores. `duplicates: drop` removes them."
    if split.groups_across_folds:
        yield (
            f"The given folds divide the `group` of {split.groups_across_folds:,} reviews, which "
            "flatters the scores. With a number for `folds`, groups stay together."
        )
    if split.giant_group:
        effect = "so the split's shares are rough"
        if split.rules.folds:
            effect = "and is tested in one fold, so the folds differ in size and in kind"
        yield (
            f"One group of copies or related reviews holds {split.largest_group:,} of the "
            f"{split.accounting.kept:,} rows, {effect}."
        )
    if (groups := best.evaluation.n_groups) < _MIN_GROUPS:
        effect = "so there are no intervals" if groups == 1 else "so the intervals are too narrow"
        yield f"The test rows hold only {groups} independent review(s) or group(s), {effect}."
    if split.giveaway_share >= _GIVEAWAY_SHARE:
        yield (
            f"About {split.giveaway_share:.0%} of the texts spell out their rating "
            "(“five stars”), which a model can read in place of the opinion."
        )


def _lift_cautions(best: Run) -> Iterator[str]:
    sides = {"negative": best.evaluation.n_negative, "positive": best.evaluation.n_positive}
    side, count = min(sides.items(), key=lambda item: item[1])
    if count < _MIN_ROWS_FOR_LIFT:
        yield (
            f"The 1% lift is imprecise, because it depends on the hardest 1% of the {side} test "
            f"reviews, and the test set has only {count:,} {side} reviews."
        )


def _imbalance_cautions(split: SplitReport) -> Iterator[str]:
    kept, (low, high) = split.accounting.kept, split.scale
    if split.accounting.classes:
        name, count = min(split.accounting.labels.items(), key=lambda item: item[1])
        if count < _IMBALANCED_SHARE * max(split.accounting.labels.values()):
            yield (
                f"The class “{name}” has only {count:,} of the {kept:,} reviews, so a model "
                "will seldom predict it. Judge by the macro F1, and try `class_weight: balanced`."
            )
        return
    side, count = min(split.sides.items(), key=lambda item: item[1])
    if count >= _IMBALANCED_SHARE * kept:
        return
    advice = (
        "To find them, sort by `p_negative` or use `predict --catch 0.8`, and judge by the average "
        "precision of the negative class."
        if side == "negative"
        else "To find them, sort by `score`, and judge by the average precision."
    )
    key, end = ("positive", f"{high:g}") if side == "negative" else ("negative", f"{low:g}")
    if _BALANCED_SHARE <= split.accounting.labels.get(end, 0) / kept <= 1 - _BALANCED_SHARE:
        advice += (
            f" To even out the classes, set {end} against all other ratings: `{option(key, end)}`."
        )
    yield (
        f"Only {count:,} of the {kept:,} reviews ({count / kept:.1%}) are {side}, so accuracy says "
        f"little, and a model will seldom call a review {side}. {advice} In a config, try "
        f"`class_weight: balanced`. Most of all, add {side} reviews."
    )


def _edge_cautions(best: PointResult, points: Sequence[PointResult]) -> Iterator[str]:
    """Yield a warning for each key whose best value is at the edge of its grid."""
    for key, column, name in (
        ("lambda", "lambda_value", "lambda"),
        ("features", "n_features", "feature count"),
    ):
        fixed = _settings_except(key, best)
        rivals = [point for point in points if _settings_except(key, point) == fixed]
        values = sorted({mean(point, column) or 0.0 for point in rivals})
        best_value = mean(best, column) or 0.0
        if len(values) < 2 or best.settings.values()[key] in ("tune", "all"):
            continue
        exhausted = key == "features" and best_value >= best.first.fit.terms_available
        if best_value == values[-1] and not exhausted:
            yield f"The best {name} is the largest in its grid. Try a larger one."
        elif best_value == values[0] and best_value > 0:
            yield f"The best {name} is the smallest in its grid. Try a smaller one."


def _settings_except(key: str, point: PointResult) -> KeyValues:
    return {k: v for k, v in point.settings.values().items() if k not in (key, "tolerance")}


def warnings_for(comparison: Comparison, point: PointResult) -> list[str]:
    notes = [NOTES[note] for note in point_notes(point) if note not in HARMLESS]
    shows_lift = any("lift" in column for column in comparison.columns or ["lift"])
    return [*notes, *dataset_cautions(comparison, point.settings.dataset, shows_lift)]
