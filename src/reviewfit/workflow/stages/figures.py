"""One figure of an experiment. The spec is its kind."""

from reviewfit.model.comparison import Comparison
from reviewfit.report.canvas import save_figure
from reviewfit.report.figures import FIGURES
from reviewfit.workflow.job import Job


def run(job: Job[str]) -> None:
    comparison = Comparison.load(job.input("comparison"))
    save_figure(lambda: FIGURES[job.spec](comparison), job.output("png"), job.output("svg"))
