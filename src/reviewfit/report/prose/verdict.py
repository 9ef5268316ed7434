"""Sentences about a dataset's best model. Each `*_sentence` returns [] if it does not apply."""

from collections import defaultdict
from collections.abc import Sequence

from reviewfit.analysis.comparison import Comparison, PointResult, Run, luck_of_choice, overall_best
from reviewfit.corpus.partition import SplitReport
from reviewfit.report.prose.points import count_splits, join_words, rating_unit
from reviewfit.report.tables.cells import format_interval, format_metric, mean_sd_cell
from reviewfit.scoring.choice import deciding_metric
from reviewfit.scoring.names import METRICS

_CERTAIN, _WORTH_NAMING = 0.95, 0.05  # shares of the bootstrap draws that a model wins


def correct_phrase(run: Run) -> str:
    checks = run.evaluation.checks
    return "in the right decile" if checks and checks.deciles else "exactly right"


def stars_sentence(run: Run, split: SplitReport) -> list[str]:
    """Describe the rating errors, if the labels are stars and the model predicts ratings."""
    test, constant = run.test, run.evaluation.constant
    if split.label_kind != "stars" or "rating_rmse" not in test:
        return []
    interval = format_interval("rating_rmse", run.evaluation.test) or "no interval"
    return [
        f"On the {split.sizes.test:,} test reviews, its expected rating is off by "
        f"{test['rating_rmse']:.2f} {rating_unit(split.scale)} (rating RMSE, {interval}), against "
        f"{constant['rating_rmse']:.2f} for the mean rating. Its likely rating is "
        f"{correct_phrase(run)} for {test['rating_accuracy']:.0%} of them, against "
        f"{constant['rating_accuracy']:.0%} for the most common one."
    ]


def spread_sentence(point: PointResult, split: SplitReport) -> list[str]:
    """Give the mean and spread of the scores, if the point ran on several splits."""
    scores = [
        f"{METRICS[metric]} {spread}"
        for metric in ("auc", "rmse", "accuracy")
        if (spread := mean_sd_cell(metric, point))
    ]
    if not (point.runs[1:] and scores):
        return []
    count = count_splits(len(point.runs), split)
    sentences = [f"That is the first of {count}. Their mean and spread: {', '.join(scores)}."]
    if not point.best:
        sentences.append(
            "This model was chosen on that first one alone. Over all of them another point is "
            "better: the table marks it, and the term lists are its own. For its models, take the "
            "rows of summary.csv where `best` is true."
        )
    return sentences


def choice_sentence(comparisons: Sequence[Comparison], dataset: str) -> list[str]:
    """Say how certain the choice of the best model is, if it rests on few validation rows."""
    comparison, best = overall_best(comparisons, dataset)
    win_shares = luck_of_choice(comparisons, dataset)
    best_share = next((share for _, run, share in win_shares if run.node == best.first.node), None)
    if best_share is None:
        return []
    split = comparison.splits[dataset]
    basis = f"rests on only {split.sizes.validation:,} validation reviews"
    if best_share >= _CERTAIN:
        return [f"The choice {basis}, but it wins {best_share:.0%} of bootstrap draws from them."]
    others = defaultdict[str, float](float)
    for experiment, run, share in win_shares:
        is_same = experiment == comparison.experiment
        name = f"other points of {experiment}" if is_same else experiment
        others[name] += share * (run.node != best.first.node)
    ranked = sorted(others.items(), key=lambda item: -item[1])
    named = [ranked[0], *(item for item in ranked[1:] if item[1] >= _WORTH_NAMING)]
    metric = deciding_metric(comparison.metric, [best.first.test])
    contenders = {comparison.experiment, *(name for name, _ in named)}
    tests = [run.test[metric] for name, run, share in win_shares if share and name in contenders]
    tests.append(best.first.test[metric])
    rival_wins = [f"{name} {share:.0%}" for name, share in named]
    wins = join_words([f"this model wins {best_share:.0%}", *rival_wins])
    sentences = [f"The choice is uncertain: it {basis}. In bootstrap draws from them {wins}."]
    low, high = format_metric(metric, min(tests)), format_metric(metric, max(tests))
    if low != high:
        sentences.append(f"Their test {METRICS[metric]} runs from {low} to {high}.")
    if best.runs[1:]:
        sentences.append("It goes by the first split alone: the tables have the means over all.")
    elif split.kind == "random":
        sentences.append("With `resamples: 10`, an experiment's table has the mean of ten splits.")
    return [" ".join(sentences)]
