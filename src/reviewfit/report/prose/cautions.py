"""Warnings that a result may be unreliable, about a point's fits or about the data."""

import math
from collections.abc import Iterator, Sequence

from reviewfit.analysis.comparison import Comparison, PointResult, Run
from reviewfit.corpus.partition import SplitReport
from reviewfit.errors import option
from reviewfit.report.prose.points import KeyValues
from reviewfit.scoring.names import DECIDING, METRICS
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
    "unbounded_terms": "Some terms are missing from a class, so `tolerance` decides their weights.",
    "many_solutions": "The unpenalised problem has many solutions, and this is one of them.",
    "interpolates": "With so many terms for its reviews, the unpenalised fit memorises them.",
    "auto_collapsed": (
        "The lambda `auto` is too small to have much effect, because it is computed from a fit "
        "that memorises its reviews. Use `tune` or a fixed lambda."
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
    notes: list[str] = []
    features = point.settings.values().get("features")
    for fit in (run.fit for run in point.runs):
        notes += [str(fit.status), *fit.flags] if fit.status in NOTES else fit.flags
        if isinstance(features, int) and features > fit.terms_available and not fit.encoders:
            notes.append("all_terms")
        if fit.weight_norm == 0:
            notes.append("all_zero")
    pooled = point.folds or 1
    for first in range(0, len(point.runs), pooled):
        notes += _constant_notes(point.runs[first : first + pooled])
    metrics = {(frozenset(run.test), frozenset(run.evaluation.validation)) for run in point.runs}
    if len(metrics) > 1:
        notes.append("some_splits")
    return list(dict.fromkeys(notes))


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


def copies_sentence(split: SplitReport) -> str:
    """Say how many copies were found, and what was done with them."""
    kind = "Exact or near" if split.near_copies_sought else "Exact"
    count = f"{kind} copies of another review: {split.copies:,}."
    if split.copies and split.rules.duplicates == "drop":
        return f"{count} They were dropped."
    if split.copies and split.kind == "random" and split.near_copies_sought:
        return f"{count} Copies stay on one side of the split."
    return count


def neutral_sentence(run: Run, split: SplitReport) -> list[str]:
    n_sided = run.evaluation.n_positive + run.evaluation.n_negative
    if n_sided == split.sizes.test:
        return []
    return [
        f"{'In the first fold, ' * bool(split.rules.folds)}AUC, accuracy, F1, lift and average "
        f"precision count the {n_sided:,} test reviews that are "
        f"positive or negative; RMSE and the rating metrics count all {split.sizes.test:,}."
    ]


def dataset_cautions(comparison: Comparison, dataset: str) -> Iterator[str]:
    """Yield the warnings about a dataset, its split and the choice of its best point."""
    best, split = comparison.best_points[dataset], comparison.splits[dataset]
    run, metric = best.first, comparison.metric
    if run.test and metric not in run.test:
        yield f"`metric` is {metric}, which these models lack, so AUC picked the best point."
        metric = "auc"
    if not split.validates:
        yield (
            f"There are no validation rows, so test {METRICS[metric]} picked the best point, which "
            "flatters it."
        )
    yield from _split_cautions(split, run.evaluation.n_groups)
    columns = comparison.columns or ([] if comparison.dataset_columns else ["lift"])
    shows_lift = "lift" in run.test and any("lift" in column for column in columns)
    fewest = min(run.evaluation.n_negative, run.evaluation.n_positive)
    if shows_lift and fewest < _MIN_ROWS_FOR_LIFT:
        yield (
            f"The 1% lift is imprecise: it needs about {_MIN_ROWS_FOR_LIFT:,} test reviews of each "
            f"class, and the smaller class has {fewest:,}."
        )
    if best.settings.values().get("class_weight") != "balanced":
        yield from _imbalance_cautions(split)
    yield from _edge_cautions(best, comparison.points_of(dataset))
    if OVERFITTED.intersection(run.fit.flags):
        yield USE_A_PRESET.format("preset: tfidf")


def _split_cautions(split: SplitReport, n_groups: int) -> Iterator[str]:
    leaked, which = split.test_rows_with_copy_in_training, f"{split.sizes.test:,} test rows"
    if split.rules.folds:
        leaked, which = split.copies_across_folds, f"{split.accounting.kept:,} reviews"
    if leaked:
        yield (
            f"{leaked:,} of the {which} have a copy in training, which flatters the scores. "
            "`duplicates: drop` removes them."
        )
    if split.groups_across_folds:
        yield (
            f"The given folds divide the `group` of {split.groups_across_folds:,} reviews, which "
            "flatters the scores. With a number for `folds`, groups stay together."
        )
    if split.giant_group:
        effect = "and is tested in one fold" if split.rules.folds else "which stay in one part"
        yield (
            f"One group of copies or related reviews holds {split.largest_group:,} of the "
            f"{split.accounting.kept:,} rows, {effect}. That makes the split uneven."
        )
    if n_groups < _MIN_GROUPS:
        effect = "so there are no intervals" if n_groups == 1 else "so intervals are too narrow"
        yield f"The test rows hold only {n_groups} independent review(s) or group(s), {effect}."
    if split.giveaway_share >= _GIVEAWAY_SHARE:
        yield (
            f"About {split.giveaway_share:.0%} of the texts spell out their rating "
            "(“five stars”), which a model can read in place of the opinion."
        )


def _imbalance_cautions(split: SplitReport) -> Iterator[str]:
    kept, labels, (low, high) = split.accounting.kept, split.accounting.labels, split.scale
    is_multiclass = bool(split.accounting.classes)
    name, count = min((labels if is_multiclass else split.sides).items(), key=lambda item: item[1])
    if count >= _IMBALANCED_SHARE * (max(labels.values()) if is_multiclass else kept):
        return
    advice = "Judge by the macro F1." if is_multiclass else "Judge by its average precision."
    if not is_multiclass:
        key, end = ("positive", f"{high:g}") if name == "negative" else ("negative", f"{low:g}")
        advice += " To find such reviews, use `predict --catch 0.8`." * (name == "negative")
        if _BALANCED_SHARE <= labels.get(end, 0) / kept <= 1 - _BALANCED_SHARE:
            advice += f" To even out the classes, set {end} against the rest: `{option(key, end)}`."
    yield (
        f"Only {count:,} of the {kept:,} reviews ({count / kept:.1%}) are “{name}”, so accuracy "
        f"says little, and a model will seldom predict that class. {advice} In a config, try "
        "`class_weight: balanced`. Most of all, add reviews of that class."
    )


def _edge_cautions(best: PointResult, points: Sequence[PointResult]) -> Iterator[str]:
    """Yield a warning for each key whose best value is at the edge of its grid."""
    for key, column, name in (
        ("lambda", "lambda_value", "lambda"),
        ("features", "n_features", "feature count"),
    ):
        fixed = _settings_except(key, best)
        rivals = [point for point in points if _settings_except(key, point) == fixed]
        values = sorted({point.mean(column) or 0.0 for point in rivals})
        best_value = best.mean(column) or 0.0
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
    return [*notes, *dataset_cautions(comparison, point.settings.dataset)]
