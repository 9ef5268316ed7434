"""The strongest terms of an experiment's best point, for each dataset."""

from reviewfit.analysis.comparison import Comparison
from reviewfit.analysis.terms import SIGNS, TermLists, strongest_terms
from reviewfit.files import write_text
from reviewfit.model.loading import load
from reviewfit.report.tables.formats import csv_text, markdown
from reviewfit.report.tables.terms import (
    term_columns,
    term_latex,
    term_notes,
    term_rows,
    term_table,
)
from reviewfit.workflow.job import Job


def run(job: Job[int]) -> None:
    """The spec is `min_reviews`."""
    comparison = Comparison.load(job.input("comparison"))
    files = job.by_node("models", "fit", "blend")
    best = {name: load(files[point.first.node]) for name, point in comparison.best_points.items()}
    strongest = {dataset: strongest_terms(model, job.spec) for dataset, model in best.items()}
    lists = {sign: {dataset: own[sign] for dataset, own in strongest.items()} for sign in SIGNS}
    columns, notes = term_columns(comparison, best.values()), term_notes(best.values(), job.spec)
    for sign, by_dataset in lists.items():
        rows = term_rows(by_dataset)
        table = term_table(comparison, sign, rows, columns, notes)
        write_text(job.output(f"{sign}_csv"), csv_text(rows, columns))
        write_text(job.output(f"{sign}_md"), markdown(table))
        write_text(job.output(f"{sign}_tex"), term_latex(comparison, by_dataset, notes))
    TermLists(lists, notes).save(job.output("records"))
