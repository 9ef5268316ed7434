"""Plain sentences for where a number should not be trusted."""

import math
from collections.abc import Iterator, Sequence

from reviewfit.analysis.comparison import Comparison, PointResult, Run
from reviewfit.config.keys import GridPoint
from reviewfit.corpus.partition import SplitReport
from reviewfit.errors import option
from reviewfit.report.prose.points import other_settings
from reviewfit.report.tables.columns import mean
from reviewfit.scoring.names import DECIDING, METRICS
from reviewfit.training.fit_report import NO_VALIDATION_SCORES

_FEWEST_FOR_LIFT = 1000  # 1% of these is ten reviews
_FEWEST_GROUPS = 20
_GIVEAWAY_SHARE = 0.01
_LOPSIDED_SHARE, _EVEN_ENOUGH = 0.05, 0.15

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
    "constant_rmse": "No better than the constant in RMSE, as far as the test rows can tell.",
    "constant_accuracy": (
        "No better than the constant in accuracy, as far as the test rows can tell."
    ),
    "constant_rating_rmse": (
        "No better than the constant in rating RMSE, as far as the test rows can tell."
    ),
}
# The metric that a note is about, if it is about no other.
ABOUT = {f"constant_{metric}": metric for metric in ("rmse", "accuracy", "rating_rmse")}
HARMLESS = {"stopped_early", "all_terms"}
# The notes which say that a fit without a penalty has more terms than its rows can determine.
OVERFITTED = {"separable", "unbounded_terms", "many_solutions", "interpolates"}
USE_A_PRESET = (
    "A fit without a penalty usually predicts much worse than a tuned one. For a tuned model, "
    "use `{}`."
)


def point_notes(point: PointResult) -> list[str]:
    """The keys of the NOTES that apply to any of a point's fits, or to its folds together."""
    features = point.settings.features if isinstance(point.settings, GridPoint) else "all"
    notes = [note for run in point.runs for note in _run_notes(run, features)]
    for runs in [point.runs] if point.folded else [[run] for run in point.runs]:
        notes += _constant_notes(runs)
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
    return [note for note, true in applies.items() if true]


def _constant_notes(runs: Sequence[Run]) -> list[str]:
    """Where runs that test different rows are, together, no better than the constant."""
    checks = runs[0].evaluation.checks
    rated = checks is not None and len(checks.confusion.counts) > 2  # not just two classes
    with_interval = [run for run in runs if "auc" in run.evaluation.test.intervals]
    applies = {
        "chance": _reaches_constant(with_interval, "auc"),
        "constant_rmse": _reaches_constant(runs, "rmse"),
        "constant_accuracy": _reaches_constant(runs, "accuracy"),
        "constant_rating_rmse": rated and _reaches_constant(runs, "rating_rmse"),
    }
    return [note for note, true in applies.items() if true]


def _reaches_constant(runs: Sequence[Run], metric: str) -> bool:
    """Whether the interval of the metric's mean reaches the constant's value, or is worse.

    A paired test would not do: it finds the tiny but steady gain of a flat model significant.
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
    """If the reader is `warned` of copies across the split, this does not say it again."""
    kind = "exact or near" if split.near_copies_sought else "exact"
    if not split.copies:
        return f"No {kind} copies were found."
    found = f"{split.copies:,} reviews are {kind} copies of another"
    if split.copies == 1:
        found = f"1 review is an {kind} copy of another"
    if split.rules.duplicates == "drop":
        return f"{found}, and {'was' if split.copies == 1 else 'were'} dropped."
    if split.kind == "random" and split.near_copies_sought:
        return f"{found}; copies stay on one side of the split."
    leaked, overlap = _overlap(split)
    return f"{found}." if warned and leaked else f"{found}; {overlap}."


def _overlap(split: SplitReport) -> tuple[int, str]:
    """How many test rows have a copy that trains, and that as a clause."""
    if split.rules.folds:
        leaked, kept = split.copies_across_folds, split.accounting.kept
        return leaked, f"{leaked:,} of the {kept:,} reviews have a copy in another fold"
    leaked, test = split.test_rows_with_copy_in_training, split.sizes.test
    return leaked, f"{leaked:,} of the {test:,} test rows have a copy in training"


def counted_sentence(run: Run, split: SplitReport) -> list[str]:
    """A sentence where some test reviews are neutral, and none where all metrics count alike."""
    sided = run.evaluation.n_sided
    if sided == split.sizes.test:
        return []
    return [
        f"AUC, accuracy, lift and average precision count the {sided:,} test reviews that are "
        f"positive or negative; RMSE and the rating metrics count all {split.sizes.test:,}."
    ]


def dataset_cautions(comparison: Comparison, dataset: str, with_lift: bool = True) -> list[str]:
    best = comparison.best_points[dataset]
    return [
        *_split_cautions(comparison.splits[dataset], best.first, comparison.metric),
        *(_lift_cautions(best.first) if with_lift else ()),
        *_lopsided_cautions(comparison.splits[dataset]),
        *_edge_cautions(best, comparison.points_of(dataset)),
        *([USE_A_PRESET.format("preset: tfidf")] if OVERFITTED & {*best.first.fit.flags} else []),
    ]


def _split_cautions(split: SplitReport, best: Run, metric: str) -> Iterator[str]:
    if best.test and metric not in best.test:
        lacking = "a score in log odds" if metric == "rmse" else "a model without validation rows"
        yield f"`metric` is {metric}, which {lacking} lacks, so AUC picked the best point."
        metric = "auc"
    if not split.sizes.validation:
        yield (
            f"There are no validation rows, so test {METRICS[metric]} picked the best point, which "
            "flatters it."
        )
    leaked, overlap = _overlap(split)
    if leaked:
        yield f"{overlap}, which flatters the scores. `duplicates: drop` removes them."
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
    if (groups := best.evaluation.n_groups) < _FEWEST_GROUPS:
        trust = "so there are no intervals" if groups == 1 else "so the intervals are too narrow"
        yield f"The test rows hold only {groups} independent review(s) or group(s), {trust}."
    if split.giveaway_share >= _GIVEAWAY_SHARE:
        yield (
            f"About {split.giveaway_share:.0%} of the texts spell out their rating "
            "(“five stars”), which a model can read in place of the opinion."
        )


def _lift_cautions(best: Run) -> Iterator[str]:
    sides = {"negative": best.evaluation.n_negative, "positive": best.evaluation.n_positive}
    side, count = min(sides.items(), key=lambda item: item[1])
    if count < _FEWEST_FOR_LIFT:
        alarms = f"about {count / 100:.0f}" if count >= 100 else "not even one"
        yield (
            f"The 1% lift is rough: it allows 1% false alarms, and of the {side} test reviews "
            f"({count:,}) that is {alarms}."
        )


def _lopsided_cautions(split: SplitReport) -> Iterator[str]:
    kept, (low, high) = split.accounting.kept, split.scale
    side, count = min(split.sides.items(), key=lambda item: item[1])
    if count >= _LOPSIDED_SHARE * kept:
        return
    cure = (
        "To find them, sort by `p_negative` or use `predict --catch 0.8`, and judge by the average "
        "precision of the negative class."
        if side == "negative"
        else "To find them, sort by `score`, and judge by the average precision."
    )
    key, end = ("positive", f"{high:g}") if side == "negative" else ("negative", f"{low:g}")
    if _EVEN_ENOUGH <= split.accounting.labels.get(end, 0) / kept <= 1 - _EVEN_ENOUGH:
        cure += (
            f" For a more even question, set {end} against all other ratings: `{option(key, end)}`."
        )
    yield (
        f"Only {count:,} of the {kept:,} reviews ({count / kept:.1%}) are {side}, so accuracy says "
        f"little, and a model will seldom call a review {side}. {cure} Most of all, add {side} "
        "reviews."
    )


def _edge_cautions(best: PointResult, points: Sequence[PointResult]) -> Iterator[str]:
    """Whether a better point may lie just outside the grid."""
    for key, column, name in (
        ("lambda", "lambda_value", "lambda"),
        ("features", "n_features", "feature count"),
    ):
        line = other_settings(key, best.settings)
        rivals = [point for point in points if other_settings(key, point.settings) == line]
        values, own = sorted({mean(p, column) or 0.0 for p in rivals}), mean(best, column) or 0.0
        if len(values) < 2 or best.settings.values()[key] == "tune":
            continue
        exhausted = key == "features" and own >= best.first.fit.terms_available
        if own == values[-1] and not exhausted:
            yield f"The best {name} is the largest in its grid. Try a larger one."
        elif own == values[0] and own > 0:
            yield f"The best {name} is the smallest in its grid. Try a smaller one."


def warnings_for(comparison: Comparison, point: PointResult) -> list[str]:
    """All that should be said beside a winning point."""
    notes = [NOTES[note] for note in point_notes(point) if note not in HARMLESS]
    return [*notes, *dataset_cautions(comparison, point.settings.dataset)]
