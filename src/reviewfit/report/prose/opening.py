"""The page's opening paragraphs, for a reader who knows the reviews but no statistics."""

from collections.abc import Collection

from reviewfit.analysis.comparison import Comparison, Run, overall_best
from reviewfit.analysis.examples import Examples
from reviewfit.corpus.partition import SplitReport
from reviewfit.io.in_memory import text_column
from reviewfit.report.prose.cautions import point_notes
from reviewfit.report.prose.points import rating_unit
from reviewfit.report.prose.themes import quoted, theme_paragraphs
from reviewfit.report.tables.notes import SYNTHETIC
from reviewfit.text.stopwords import STOP_LISTS
from reviewfit.text.word_table import is_derived
from reviewfit.themes.findings import ThemeFindings

_NAMED_TERMS = 5
_STOP_WORDS = {word for words in STOP_LISTS.values() for word in words}


def opening_paragraphs(
    comparisons: list[Comparison], examples: list[Examples], themes: dict[str, ThemeFindings]
) -> dict[str, list[list[str]]]:
    """Return each dataset's paragraphs, as lists of sentences. It may have themes but no model."""
    openings: dict[str, list[list[str]]] = {}
    for dataset_examples in examples:
        dataset = dataset_examples.dataset
        comparison, point = overall_best(comparisons, dataset)
        split, findings, notes = comparison.splits[dataset], themes.get(dataset), point_notes(point)
        openings[dataset] = [
            _describe_data(split, findings) + _describe_fit(point.first, split, notes)
        ]
        if not (findings and findings.themes) and "chance" not in notes:
            openings[dataset].append(_describe_terms(dataset_examples))
    for dataset, findings in themes.items():
        read = [f"The analysis covers {findings.reviews:,} reviews."]
        openings.setdefault(dataset, [read]).extend(theme_paragraphs(findings))
    return openings


def _describe_data(split: SplitReport, findings: ThemeFindings | None) -> list[str]:
    """Describe the reviews. Themes also count those that `neutral` or `balance` drops."""
    account, (low, high) = split.accounting, split.scale
    rated = f", rated from {low:g} to {high:g}" * (split.label_kind == "stars")
    reviews = findings.reviews if findings else account.kept
    among = f" (of {account.read:,} rows)" * (reviews < account.read)
    fewer = f". The models use {account.kept:,}" * (reviews != account.kept)
    shares = {side: f"{count / account.kept:.0%}" for side, count in split.sides.items()}
    return [
        f"The analysis covers {reviews:,} reviews{among}{rated}{fewer}: "
        f"{shares['positive']} are positive and {shares['negative']} negative.",
        *[SYNTHETIC] * account.synthetic,
    ]


def _describe_fit(run: Run, split: SplitReport, notes: Collection[str]) -> list[str]:
    test, constant = run.test, run.evaluation.constant
    if "accuracy" not in test:
        return ["No model could be scored."]
    sentences = [
        "From the text alone, the best model tells positive from negative in "
        f"{test['accuracy']:.0%} of reviews that it has not seen, against "
        f"{constant['accuracy']:.0%} for always guessing the more common side."
    ]
    if "constant_accuracy" in notes:
        sentences.append("That is no clear gain, so read all that follows with care.")
    if split.label_kind == "stars" and "rating_rmse" in test:
        sentences.append(
            f"Its guess of the rating is typically off by {test['rating_rmse']:.1f} "
            f"{rating_unit(split.scale)}, against {constant['rating_rmse']:.1f} for always "
            "guessing the mean."
        )
    return sentences


def _describe_terms(examples: Examples) -> list[str]:
    """Name the strongest terms, skipping subwords, stop words and terms such as `NOT_good`."""
    sentences = []
    for sign, meaning in (("positive", "praise"), ("negative", "complaint")):
        terms = examples.terms[sign]
        derived = is_derived(text_column([term.term for term in terms]))
        words = [term.spelling for term, skip in zip(terms, derived, strict=True) if not skip]
        if words := [word for word in words if word not in _STOP_WORDS]:
            named = quoted(words[:_NAMED_TERMS])
            sentences.append(f"The strongest signs of {meaning} are {named}.")
    return sentences
