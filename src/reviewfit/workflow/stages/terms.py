"""The strongest terms of an experiment's best point, for each dataset."""

from pathlib import Path

from reviewfit.files import read_json, write_json, write_text
from reviewfit.model.terms import SIGNS, strongest_terms
from reviewfit.report.formats import csv_text, markdown
from reviewfit.report.points import best_points
from reviewfit.report.term_lists import term_columns, term_records, term_table
from reviewfit.workflow.stages.job import Job


def run(job: Job) -> None:
    comparison = read_json(job.input("comparison"))
    lists = {}
    for name, sign in SIGNS.items():
        terms = {
            dataset: strongest_terms(Path(job.folder, point["runs"][0]["model"]), sign)
            for dataset, point in best_points(comparison).items()
        }
        records = lists[name] = term_records(terms)
        write_text(job.output(f"{name}_csv"), csv_text(records, term_columns(comparison)))
        write_text(job.output(f"{name}_md"), markdown(term_table(comparison, name, records)))
    write_json(job.output("records"), lists)
