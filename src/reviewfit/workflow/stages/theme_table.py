"""One table of a dataset's themes. The spec is the end of its name."""

from reviewfit.files import write_text
from reviewfit.report.tables.themes import theme_csv
from reviewfit.themes.findings import ThemeFindings
from reviewfit.workflow.job import Job


def run(job: Job[str]) -> None:
    write_text(job.output("csv"), theme_csv(ThemeFindings.load(job.input("findings")), job.spec))
