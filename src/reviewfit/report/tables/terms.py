"""The tables of a model's strongest positive and negative terms."""

from collections.abc import Iterable
from dataclasses import asdict
from itertools import groupby

from reviewfit.analysis.comparison import Comparison
from reviewfit.analysis.terms import Term
from reviewfit.model.base import Model
from reviewfit.model.blend import term_models
from reviewfit.report.prose.points import count_splits, describe_point
from reviewfit.report.tables.formats import Row, Table, latex_grid
from reviewfit.report.tables.notes import synthetic_notes
from reviewfit.text.word_table import CONTINUES, ENDING_PREFIX, NEGATION_PREFIX

_ACROSS, _LINES_ON_A_PAGE = 6, 40
# What the marks in terms mean, by the key that adds such terms.
_MARKS = {
    "negation": f"{NEGATION_PREFIX} marks a word after a negation.",
    "ending": f"{ENDING_PREFIX} marks one of a review's last words.",
    "subwords": f"A word's weight includes its subwords', and {CONTINUES} marks a part of a word.",
}


def term_columns(comparison: Comparison, models: Iterable[Model]) -> list[str]:
    """Return the column names of the term tables. `models` are those of the best points."""
    stems = {point.settings.values().get("stem", "none") for point in comparison.points}
    stems |= {member.wording.stem for model in models for member in term_models(model)}
    spelling = ["spelling"] if stems != {"none"} else []  # a stem alone is hard to recognise
    classes = ["class"] if comparison.is_multiclass else []
    return ["dataset", *classes, "rank", *spelling, "term", "weight", "reviews"]


def term_notes(models: Iterable[Model], min_reviews: int) -> list[str]:
    wordings = [m.wording for model in models for m in term_models(model) if m.weights.size]
    if not wordings:
        return ["This model has no terms. To list some, add an experiment with a model of words."]
    notes = [note for key, note in _MARKS.items() if any(getattr(w, key) for w in wordings)]
    listed = f"Only terms of at least {min_reviews:,} distinct training reviews are listed."
    return [listed, *notes] if min_reviews > 1 else notes


def term_rows(by_dataset: dict[str, list[Term]]) -> list[Row]:
    return [
        {"dataset": dataset, "class": name, "rank": rank, **asdict(term)}
        for dataset, terms in by_dataset.items()
        for name, of_class in by_class(terms).items()
        for rank, term in enumerate(of_class, 1)
    ]


def by_class(terms: list[Term]) -> dict[str | None, list[Term]]:
    """Return the terms of each unordered class. Other terms are all under None."""
    return {name: list(group) for name, group in groupby(terms, lambda term: term.class_name)}


def term_table(
    comparison: Comparison, sign: str, rows: list[Row], columns: list[str], notes: list[str]
) -> Table:
    styles = {"weight": ".4g", "reviews": ","}
    cells = [[format(row[name], styles.get(name, "")) for name in columns] for row in rows]
    title = f"{comparison.experiment}: the strongest {sign} terms"
    all_notes = [*_sources(comparison), *synthetic_notes(comparison), *notes]
    return Table(title, columns, cells, all_notes)


def term_latex(comparison: Comparison, by_dataset: dict[str, list[Term]], notes: list[str]) -> str:
    """Return a LaTeX grid of the terms without their weights, strongest first."""
    blocks = {}
    for dataset, terms in by_dataset.items():
        for name, of_class in by_class(terms).items():
            heading = [dataset, name] if len(by_dataset) > 1 else [name]
            blocks[": ".join(filter(None, heading))] = [term.spelling for term in of_class]
    if comparison.is_multiclass and blocks:  # with many classes, each gets fewer rows
        count = _ACROSS * max(1, _LINES_ON_A_PAGE // len(blocks) - 1)
        blocks = {name: terms[:count] for name, terms in blocks.items()}
    return latex_grid(blocks, _ACROSS, [*synthetic_notes(comparison), *notes], _sources(comparison))


def _sources(comparison: Comparison) -> list[str]:
    """Return a sentence for each dataset that says which model its terms come from."""
    sentences = []
    for dataset, point in comparison.term_points.items():
        splits = count_splits(len(point.runs), comparison.splits[dataset])
        which = f", on the first of {splits}" if point.runs[1:] else ""
        sentences.append(f"{dataset}: {describe_point(point)}{which}.")
    return sentences
