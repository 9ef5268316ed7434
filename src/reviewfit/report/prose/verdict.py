"""Sentences about a dataset and its best model, for a reader who knows no statistics.

Each `*_sentence` returns [] if it does not apply.
"""

from collections import defaultdict
from collections.abc import Collection, Sequence

from reviewfit.analysis.comparison import Comparison, PointResult, Run, overall_best, win_shares
from reviewfit.analysis.examples import Examples
from reviewfit.corpus.partition import SplitReport
from reviewfit.io.in_memory import text_column
from reviewfit.report.prose.cautions import point_notes
from reviewfit.report.prose.points import count_splits, join_words, rating_unit
from reviewfit.report.prose.themes import quoted
from reviewfit.report.tables.columns import format_interval, format_metric, mean, mean_sd_cell
from reviewfit.report.tables.notes import SYNTHETIC
from reviewfit.scoring.choice import deciding_metric
from reviewfit.scoring.names import CLASS_METRICS, METRICS
from reviewfit.text.lexicon import STOP_LISTS
from reviewfit.text.word_table import is_derived

_NAMED_TERMS = 5
_MEANINGS = {"positive": "praise", "negative": "complaint"}
_STOP_WORDS = {word for words in STOP_LISTS.values() for word in words}
_CERTAIN, _WORTH_NAMING = 0.95, 0.05  # shares of the bootstrap draws that a model wins


def opening_sentences(comparisons: list[Comparison], examples: Examples) -> list[str]:
    """Describe a dataset's reviews, and what its best model makes of them."""
    comparison, point = overall_best(comparisons, examples.dataset)
    split, notes = comparison.splits[examples.dataset], point_notes(point)
    meanings = {name: f"“{name}”" for name in split.accounting.classes[:_NAMED_TERMS]}
    terms = _describe_terms(examples, meanings or _MEANINGS) if "chance" not in notes else []
    return [*_describe_data(split), *_describe_fit(point.first, split, notes), *terms]


def _describe_data(split: SplitReport) -> list[str]:
    account, (low, high) = split.accounting, split.scale
    rated = f", rated from {low:g} to {high:g}" * (split.label_kind == "stars")
    among = f" (of {account.read:,} rows)" * (account.kept < account.read)
    shares = {side: f"{count / account.kept:.0%}" for side, count in split.sides.items()}
    division = f" in {len(account.classes)} classes"
    if shares:
        division = f": {shares['positive']} are positive and {shares['negative']} negative"
    return [
        f"The models use {account.kept:,} reviews{among}{rated}{division}.",
        *[SYNTHETIC] * account.synthetic,
    ]


def _describe_fit(run: Run, split: SplitReport, notes: Collection[str]) -> list[str]:
    test, constant = run.test, run.evaluation.constant
    if "accuracy" not in test:
        return ["No model could be scored."]
    inputs = join_words(
        [*["the text"] * bool(run.fit.n_features), *map("`{}`".format, run.fit.covariates)]
    )
    task, guess = "tells positive from negative", "more common side"
    if split.accounting.classes:
        task, guess = "names the correct class", "most common class"
    sentences = [
        f"From {inputs if run.fit.covariates else 'the text alone'}, the best model {task} in "
        f"{test['accuracy']:.0%} of reviews that it has not seen, against "
        f"{constant['accuracy']:.0%} for always guessing the {guess}."
    ]
    if "constant_accuracy" in notes:
        sentences.append("That is no clear gain, so use the model with care.")
    if split.label_kind == "stars" and "rating_rmse" in test:
        sentences.append(
            f"Its guess of the rating is typically off by {test['rating_rmse']:.1f} "
            f"{rating_unit(split.scale)}, against {constant['rating_rmse']:.1f} for always "
            "guessing the mean."
        )
    if run.fit.encoders:
        sentences.append("It uses a pretrained encoder, a small neural network that reads text.")
    return sentences


def _describe_terms(examples: Examples, meanings: dict[str, str]) -> list[str]:
    """Name the strongest terms, skipping subwords, stop words and terms such as `NOT_good`."""
    sentences = []
    for sign, meaning in meanings.items():
        terms = examples.terms[sign]
        derived = is_derived(text_column([term.term for term in terms]))
        words = [term.spelling for term, skip in zip(terms, derived, strict=True) if not skip]
        if words := [
            word
            for word in words
            if word not in _STOP_WORDS and {*word.split()}.isdisjoint(examples.names)
        ]:
            named = quoted(words[:_NAMED_TERMS])
            sentences.append(f"The strongest signs of {meaning} are {named}.")
    return sentences


def training_sentence(run: Run, split: SplitReport) -> str:
    """Say which reviews the model was trained, chosen and tested on."""
    chosen, n_validation = "", run.evaluation.n_validation
    if folds := split.rules.inner_folds:
        which = "them" if n_validation == run.fit.n_train else f"{n_validation:,} of them"
        chosen = f", chosen by {folds}-fold cross-validation on {which},"
    elif run.fit.refitted:
        chosen = f", after being chosen on {split.sizes.validation:,} of them,"
    elif split.sizes.validation:
        chosen = f", chosen on {split.sizes.validation:,} others,"
    return (
        f"Trained on {run.fit.n_train:,} reviews{chosen} and scored here on {split.sizes.test:,} "
        "test reviews, with 95% intervals."
    )


def correct_phrase(run: Run) -> str:
    checks = run.evaluation.checks
    return "in the right decile" if checks and checks.deciles else "exactly right"


def stars_sentence(run: Run, split: SplitReport) -> list[str]:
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


def _main_metrics(comparison: Comparison) -> dict[str, str]:
    """Return the titles of the metrics that sum up a model, starting with the deciding one."""
    if comparison.is_multiclass:
        return {
            name: CLASS_METRICS[name].title for name in (comparison.ranked_by, "accuracy", "f1")
        }
    return {name: METRICS[name] for name in (comparison.ranked_by, "auc", "rmse", "accuracy")}


def list_scores(comparison: Comparison, point: PointResult) -> str:
    """List the main test metrics, as means over the point's splits, with their intervals."""
    scores = [
        f"{title} {value}" + (f" ({ends})" if (ends := format_interval(metric, point)) else "")
        for metric, title in _main_metrics(comparison).items()
        if (value := format_metric(metric, mean(point, metric)))
    ]
    return ", ".join(scores) or "scores are missing"


def spread_sentence(comparison: Comparison, point: PointResult) -> list[str]:
    split = comparison.splits[point.settings.dataset]
    scores = [
        f"{title} {spread}"
        for metric, title in _main_metrics(comparison).items()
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
    shares = win_shares(comparisons, dataset)
    best_share = next((share for _, run, share in shares if run.node == best.first.node), None)
    if best_share is None:
        return []
    split = comparison.splits[dataset]
    kind = "cross-validated training" if split.rules.inner_folds else "validation"
    basis = f"rests on only {best.first.evaluation.n_validation:,} {kind} reviews"
    if best_share >= _CERTAIN:
        return [f"The choice {basis}, but it wins {best_share:.0%} of bootstrap draws from them."]
    others = defaultdict[str, float](float)
    for experiment, run, share in shares:
        is_same = experiment == comparison.experiment
        name = f"other points of {experiment}" if is_same else experiment
        others[name] += share * (run.node != best.first.node)
    ranked = sorted(others.items(), key=lambda item: -item[1])
    named = [ranked[0], *(item for item in ranked[1:] if item[1] >= _WORTH_NAMING)]
    metric = deciding_metric(comparison.metric, [best.first.test])
    contenders = {comparison.experiment, *(name for name, _ in named)}
    tests = [run.test[metric] for name, run, share in shares if share and name in contenders]
    tests.append(best.first.test[metric])
    rival_wins = [f"{name} {share:.0%}" for name, share in named]
    wins = join_words([f"this model wins {best_share:.0%}", *rival_wins])
    sentences = [f"The choice is uncertain: it {basis}. When they are resampled, {wins}."]
    low, high = format_metric(metric, min(tests)), format_metric(metric, max(tests))
    if low != high:
        sentences.append(f"These models' test {METRICS[metric]} runs from {low} to {high}.")
    if best.runs[1:]:
        sentences.append("This choice uses only the first split. The tables use all of them.")
    elif split.kind == "random":
        sentences.append("With `resamples: 10`, an experiment's table has the mean of ten splits.")
    return [" ".join(sentences)]
