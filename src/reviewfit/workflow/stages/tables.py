"""An experiment's table, as CSV, Markdown and LaTeX."""

from reviewfit.files import read_json, write_text
from reviewfit.report.formats import csv_text, latex, markdown
from reviewfit.report.tables import experiment_records, experiment_table
from reviewfit.workflow.stages.job import Job


def run(job: Job) -> None:
    comparison = read_json(job.input("comparison"))
    table = experiment_table(comparison)
    write_text(job.output("csv"), csv_text(experiment_records(comparison)))
    write_text(job.output("md"), markdown(table))
    write_text(job.output("tex"), latex(table))
