"""What the closing text and the report say of a dataset's best model, beside its table row."""

from collections import defaultdict
from collections.abc import Sequence

from reviewfit.analysis.comparison import Comparison, PointResult, Run, luck_of_choice, overall_best
from reviewfit.corpus.partition import SplitReport
from reviewfit.report.prose.points import listed, splits_name
from reviewfit.report.tables.cells import number, span, with_spread
from reviewfit.scoring.choice import deciding_metric
from reviewfit.scoring.names import METRICS

_SURE, _WORTH_NAMING = 0.95, 0.05  # shares of the draws
_MOST_STARS = 10


def rating_unit(scale: tuple[float, float]) -> str:
    return "stars" if scale[1] <= _MOST_STARS else "points"


def right_means(run: Run) -> str:
    checks = run.evaluation.checks
    return "in the right decile" if checks and checks.deciles else "exactly right"


def stars_sentence(run: Run, split: SplitReport) -> list[str]:
    """A sentence if the labels are stars and the model gives ratings, and else none."""
    test, constant = run.test, run.evaluation.constant
    if split.label_kind != "stars" or "rating_rmse" not in test:
        return []
    interval = span("rating_rmse", run.evaluation.test) or "no interval"
    return [
        f"On the {split.sizes.test:,} test reviews, its expected rating is off by "
        f"{test['rating_rmse']:.2f} {rating_unit(split.scale)} (rating RMSE, {interval}), against "
        f"{constant['rating_rmse']:.2f} for the mean rating. Its likely rating is "
        f"{right_means(run)} for {test['rating_accuracy']:.0%} of them, against "
        f"{constant['rating_accuracy']:.0%} for the most common one."
    ]


def spread_sentence(point: PointResult, split: SplitReport) -> list[str]:
    """Nothing, unless the point ran on several splits."""
    scores = [
        f"{METRICS[metric]} {spread}"
        for metric in ("auc", "rmse", "accuracy")
        if (spread := with_spread(metric, point))
    ]
    if not (point.runs[1:] and scores):
        return []
    count = f"{len(point.runs)} {splits_name(split)}"
    sentences = [f"That is the first of {count}. Their mean and spread: {', '.join(scores)}."]
    if not point.best:
        sentences.append(
            "This model was chosen on that first one alone. Over all of them another point is "
            "better: the table marks it, and the term lists are its own. For its models, take the "
            "rows of summary.csv where `best` is true."
        )
    return sentences


def choice_sentence(comparisons: Sequence[Comparison], dataset: str) -> list[str]:
    """A sentence if few validation rows chose among several models, and else none."""
    comparison, best = overall_best(comparisons, dataset)
    luck = luck_of_choice(comparisons, dataset)
    own = next((share for _, run, share in luck if run.node == best.first.node), None)
    if own is None:
        return []
    split = comparison.splits[dataset]
    basis = f"rests on only {split.sizes.validation:,} validation reviews"
    if own >= _SURE:
        return [f"The choice {basis}, but it wins {own:.0%} of bootstrap draws from them."]
    others = defaultdict[str, float](float)
    for experiment, run, share in luck:
        name = (
            f"other points of {experiment}" if experiment == comparison.experiment else experiment
        )
        others[name] += share * (run.node != best.first.node)
    ranked = sorted(others.items(), key=lambda item: -item[1])
    named = [ranked[0], *(item for item in ranked[1:] if item[1] >= _WORTH_NAMING)]
    metric = deciding_metric(comparison.metric, [best.first.test])
    contenders = {comparison.experiment, *(name for name, _ in named)}
    tests = [run.test[metric] for name, run, share in luck if share and name in contenders]
    tests.append(best.first.test[metric])
    wins = listed([f"this model wins {own:.0%}", *(f"{name} {share:.0%}" for name, share in named)])
    sentences = [f"The choice is uncertain: it {basis}. In bootstrap draws from them {wins}."]
    low, high = number(metric, min(tests)), number(metric, max(tests))
    if low != high:
        sentences.append(f"Their test {METRICS[metric]} runs from {low} to {high}.")
    if best.runs[1:]:
        sentences.append("It goes by the first split alone: the tables have the means over all.")
    elif split.kind == "random":
        sentences.append("With `resamples: 10`, an experiment's table has the mean of ten splits.")
    return [" ".join(sentences)]
