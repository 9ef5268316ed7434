"""The lists of strongest terms."""

from collections.abc import Iterable
from dataclasses import asdict

from reviewfit.analysis.comparison import Comparison
from reviewfit.analysis.terms import Term
from reviewfit.model.base import Model
from reviewfit.report.prose.points import description, splits_name
from reviewfit.report.tables.formats import Row, Table
from reviewfit.report.tables.latex import latex_grid
from reviewfit.report.tables.notes import synthetic_notes
from reviewfit.text import ending, negation
from reviewfit.text.subwords import GOES_ON

_ACROSS = 6


def term_columns(comparison: Comparison, models: Iterable[Model]) -> list[str]:
    """`models` are the best points'."""
    stems = {point.settings.values().get("stem", "none") for point in comparison.points}
    stems |= {member.wording.stem for model in models for member in model.members}
    spelling = ["spelling"] if stems != {"none"} else []  # a reader knows a stem by its spelling
    return ["dataset", "rank", *spelling, "term", "weight", "reviews"]


def term_notes(models: Iterable[Model], min_reviews: int) -> list[str]:
    """What a reader must know to read the lists of these models."""
    wordings = [member.wording for model in models for member in model.members]
    notes = {
        f"Only terms of {min_reviews:,} training reviews or more are listed, where copies of a "
        "review count once.": min_reviews > 1,
        f"{negation.PREFIX} marks a word after a negation.": any(own.negation for own in wordings),
        f"{ending.PREFIX} marks one of a review's last words.": any(own.ending for own in wordings),
        f"A word's weight includes its subwords', and {GOES_ON} marks a part of a word.": any(
            own.subwords for own in wordings
        ),
    }
    return [note for note, applies in notes.items() if applies]


def term_rows(by_dataset: dict[str, list[Term]]) -> list[Row]:
    return [
        {"dataset": dataset, "rank": rank, **asdict(term)}
        for dataset, terms in by_dataset.items()
        for rank, term in enumerate(terms, 1)
    ]


def term_table(
    comparison: Comparison, sign: str, rows: list[Row], columns: list[str], notes: list[str]
) -> Table:
    styles = {"weight": ".4g", "reviews": ","}
    cells = [[format(row[name], styles.get(name, "")) for name in columns] for row in rows]
    title = f"{comparison.experiment}: the strongest {sign} terms"
    return Table(
        title, columns, cells, [*_sources(comparison), *synthetic_notes(comparison), *notes]
    )


def term_latex(comparison: Comparison, by_dataset: dict[str, list[Term]], notes: list[str]) -> str:
    """The terms alone, strongest first, in rows of six."""
    blocks = {name: [term.spelling for term in terms] for name, terms in by_dataset.items()}
    return latex_grid(blocks, _ACROSS, [*synthetic_notes(comparison), *notes], _sources(comparison))


def _sources(comparison: Comparison) -> list[str]:
    def which(name: str, count: int) -> str:
        return f", on the first of {count} {splits_name(comparison.splits[name])}" * (count > 1)

    best = comparison.best_points.items()
    return [f"{name}: {description(point)}{which(name, len(point.runs))}." for name, point in best]
