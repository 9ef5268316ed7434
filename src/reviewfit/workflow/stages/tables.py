"""An experiment's table, as CSV, Markdown and LaTeX."""

from reviewfit.analysis.comparison import Comparison
from reviewfit.files import write_text
from reviewfit.report.tables.experiment import experiment_rows, experiment_table, ratings_table
from reviewfit.report.tables.formats import csv_text, markdown
from reviewfit.report.tables.latex import latex
from reviewfit.workflow.job import Job


def run(job: Job[None]) -> None:
    comparison = Comparison.load(job.input("comparison"))
    table, ratings = experiment_table(comparison), ratings_table(comparison)
    write_text(job.output("csv"), csv_text(experiment_rows(comparison)))
    write_text(job.output("md"), markdown(table) + ("\n" + markdown(ratings, 2) if ratings else ""))
    write_text(job.output("tex"), latex(table))
