"""summary.csv, and the text that a run ends with."""

from reviewfit.files import write_text
from reviewfit.report.formats import csv_text
from reviewfit.report.summary import closing_text, summary_records
from reviewfit.workflow.stages.job import Job


def run(job: Job) -> None:
    comparisons, transfers = job.documents("comparisons"), job.documents("transfers")
    write_text(job.output("csv"), csv_text(summary_records(comparisons)))
    write_text(job.output("text"), closing_text(comparisons, transfers, job.folder))
