"""The page's first sentences, for someone who knows the reviews and no statistics."""

from collections.abc import Collection

from reviewfit.analysis.comparison import Comparison, Run, overall_best
from reviewfit.analysis.examples import Examples
from reviewfit.corpus.partition import SplitReport
from reviewfit.io.in_memory import text_column
from reviewfit.report.prose.cautions import point_notes
from reviewfit.report.prose.themes import quoted, theme_paragraphs
from reviewfit.report.prose.verdict import rating_unit
from reviewfit.report.tables.notes import synthetic_note
from reviewfit.text.stopwords import STOP_LISTS
from reviewfit.text.word_table import is_derived
from reviewfit.themes.findings import ThemeFindings

_NAMED_TERMS = 5
_STOP_WORDS = {word for words in STOP_LISTS.values() for word in words}


def opening_paragraphs(
    comparisons: list[Comparison], examples: list[Examples], themes: dict[str, ThemeFindings]
) -> dict[str, list[list[str]]]:
    """By dataset. One that has themes need not have a model."""
    openings: dict[str, list[list[str]]] = {}
    for own in examples:
        comparison, point = overall_best(comparisons, own.dataset)
        split = comparison.splits[own.dataset]
        read = _what_was_read(split, findings := themes.get(own.dataset))
        notes = point_notes(point)
        openings[own.dataset] = [[*read, *_how_well(point.first, split, notes)]]
        if not (findings and findings.themes) and "chance" not in notes:
            openings[own.dataset].append(_telling_words(own))
    for dataset, findings in themes.items():
        read = [f"The analysis covers {findings.reviews:,} reviews."]
        openings.setdefault(dataset, [read]).extend(theme_paragraphs(findings))
    return openings


def _what_was_read(split: SplitReport, findings: ThemeFindings | None) -> list[str]:
    """Themes count the reviews that `neutral` or `balance` keeps from the models."""
    account, (low, high) = split.accounting, split.scale
    rated = f", rated from {low:g} to {high:g}" * (split.label_kind == "stars")
    reviews = findings.reviews if findings else account.kept
    among = f" (of {account.read:,} rows)" * (reviews < account.read)
    fewer = f". The models use {account.kept:,}" * (reviews != account.kept)
    shares = {side: f"{count / account.kept:.0%}" for side, count in split.sides.items()}
    return [
        f"The analysis covers {reviews:,} reviews{among}{rated}{fewer}: "
        f"{shares['positive']} are positive and {shares['negative']} negative.",
        *synthetic_note(split),
    ]


def _how_well(run: Run, split: SplitReport, notes: Collection[str]) -> list[str]:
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


def _telling_words(examples: Examples) -> list[str]:
    """Whole words and phrases: no piece of a word, no stop word, and no term such as `NOT_good`."""
    sentences = []
    for sign, meaning in (("positive", "praise"), ("negative", "complaint")):
        terms = examples.terms[sign]
        derived = is_derived(text_column([term.term for term in terms]))
        words = [term.spelling for term, own in zip(terms, derived, strict=True) if not own]
        if words := [word for word in words if word not in _STOP_WORDS]:
            sentences.append(
                f"The strongest signs of {meaning} are {quoted(words[:_NAMED_TERMS])}."
            )
    return sentences
