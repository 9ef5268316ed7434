"""Sentences about a dataset's best model, for the page and for the closing text."""

from collections.abc import Iterator, Sequence

from reviewfit.analysis.comparison import Comparison, PointResult, Run, best_by_mean, overall_best
from reviewfit.corpus.partition import SplitReport
from reviewfit.report.prose.cautions import neutral_sentence
from reviewfit.report.prose.points import count_splits, describe_point, join_words, rating_unit
from reviewfit.report.tables.columns import format_interval, format_metric
from reviewfit.scoring.names import CLASS_METRICS, METRIC_INFO


def plain_sentences(run: Run, split: SplitReport) -> Iterator[str]:
    """Describe the reviews and a model's accuracy, for a reader who knows no statistics."""
    kept, test, constant = split.accounting.kept, run.test, run.evaluation.constant
    shares = join_words(f"{count / kept:.0%} are {side}" for side, count in split.sides.items())
    yield f"Of the {kept:,} reviews, {shares}." if shares else f"There are {kept:,} reviews."
    if "accuracy" in test:
        yield (
            f"The model puts {test['accuracy']:.0%} of unseen reviews in the correct class, "
            f"against {constant['accuracy']:.0%} for always guessing the most common one."
        )


def best_model_sentences(comparisons: Sequence[Comparison], dataset: str) -> Iterator[str]:
    """Name the best model and give its scores. Over several splits, their mean comes first."""
    source, saved = overall_best(comparisons, dataset)
    split = source.splits[dataset]
    comparison, best = best_by_mean(comparisons, dataset) if saved.runs[1:] else (source, saved)
    yield f"Best model for {dataset}, from {comparison.experiment}: {describe_point(best)}."
    if saved.runs[1:]:
        over = count_splits(len(best.runs), split)
        yield f"Mean over {over}, with 95% intervals: test {_list_scores(comparison, best)}."
        which = "The model file below was fitted on the first split"
        if saved is not best:
            which = (
                "The model file below is a different model. It was the best on the first split's "
                f"validation rows, and is from {source.experiment}: {describe_point(saved)}"
            )
        yield f"{which}. On that split it has {_list_scores(source, saved.on_first_split())}."
    else:
        yield f"Test {_list_scores(source, saved)}."
    yield from neutral_sentence(saved.first, split)
    if split.label_kind == "stars" and "rating_rmse" in saved.first.test:
        yield _stars_sentence(saved.first, split)
    has_rivals = sum(len(other.points_of(dataset)) for other in comparisons) > 1
    if has_rivals and saved.first.evaluation.few_validation_rows:
        yield (
            f"The choice is uncertain: it rests on only {saved.first.evaluation.n_validation:,} "
            "reviews, so a model with similar scores may be just as good."
        )


def _list_scores(comparison: Comparison, point: PointResult) -> str:
    """List the main test metrics, as means over the point's splits, with their intervals."""
    info, usual = METRIC_INFO, ["auc", "rmse", "accuracy"]
    if comparison.is_multiclass:
        info, usual = CLASS_METRICS, ["accuracy", "f1"]
    scores = []
    for metric in dict.fromkeys([comparison.ranked_by, *usual]):
        value, interval = format_metric(metric, point.mean(metric)), format_interval(metric, point)
        if value:
            scores.append(f"{info[metric].title} {value}" + (f" ({interval})" if interval else ""))
    return ", ".join(scores) or "scores are missing"


def _stars_sentence(run: Run, split: SplitReport) -> str:
    test, constant, checks = run.test, run.evaluation.constant, run.evaluation.checks
    interval = format_interval("rating_rmse", run.evaluation.test) or "no interval"
    correct = "in the correct decile" if checks and checks.deciles else "exactly right"
    return (
        f"On the {split.sizes.test:,} test reviews, its expected rating is off by "
        f"{test['rating_rmse']:.2f} {rating_unit(split.scale)} (rating RMSE, {interval}), against "
        f"{constant['rating_rmse']:.2f} for the mean rating. Its likely rating is {correct} for "
        f"{test['rating_accuracy']:.0%} of them, against {constant['rating_accuracy']:.0%} for the "
        "most common one."
    )
