"""The strongest terms of an experiment's best point, for each dataset."""

from reviewfit.files import write_text
from reviewfit.model.comparison import Comparison
from reviewfit.model.linear import Model
from reviewfit.model.terms import SIGNS, TermLists, strongest_terms
from reviewfit.report.formats import csv_text, markdown
from reviewfit.report.term_lists import term_columns, term_rows, term_table
from reviewfit.workflow.job import Job


def run(job: Job[None]) -> None:
    comparison, files = Comparison.load(job.input("comparison")), job.by_node("models", "fit")
    best = {name: Model.load(files[p.first.node]) for name, p in comparison.best_points.items()}
    lists = {}
    for name, sign in SIGNS.items():
        lists[name] = {dataset: strongest_terms(model, sign) for dataset, model in best.items()}
        rows = term_rows(lists[name])
        write_text(job.output(f"{name}_csv"), csv_text(rows, term_columns(comparison)))
        write_text(job.output(f"{name}_md"), markdown(term_table(comparison, name, rows)))
    TermLists(lists).save(job.output("records"))
