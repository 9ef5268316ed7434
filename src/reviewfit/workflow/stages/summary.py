"""summary.csv, and the text that a run ends with."""

from reviewfit.analysis.comparison import Comparison
from reviewfit.analysis.transfer import Transfer
from reviewfit.files import write_text
from reviewfit.report.tables.formats import csv_text
from reviewfit.report.tables.summary import closing_text, summary_rows
from reviewfit.themes.findings import ThemeFindings
from reviewfit.workflow.job import Job


def run(job: Job[str]) -> None:
    """The spec is the output folder, which the text names."""
    comparisons = list(map(Comparison.load, job.each("comparisons")))
    transfers = list(map(Transfer.load, job.each("transfers")))
    themes = list(map(ThemeFindings.load, job.each("themes")))
    page = job.paths.of("report", "")["page"]
    write_text(job.output("csv"), csv_text(summary_rows(comparisons)))
    write_text(job.output("text"), closing_text(comparisons, transfers, themes, job.spec, page))
