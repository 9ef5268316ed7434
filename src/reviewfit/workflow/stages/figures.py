"""One figure of an experiment."""

from reviewfit.files import read_json
from reviewfit.report.canvas import save_figure
from reviewfit.report.figures import FIGURES
from reviewfit.workflow.stages.job import Job


def run(job: Job) -> None:
    figure = FIGURES[job.settings["kind"]](read_json(job.input("comparison")))
    save_figure(figure, job.output("png"), job.output("svg"))
