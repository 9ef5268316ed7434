"""One figure, in each of the config's formats."""

from reviewfit.analysis.comparison import Comparison
from reviewfit.analysis.transfer import Transfer
from reviewfit.report.figures.canvas import save_figure
from reviewfit.report.figures.kinds import draw
from reviewfit.workflow.job import Job
from reviewfit.workflow.specs import FigureSpec


def run(job: Job[FigureSpec]) -> None:
    comparisons = list(map(Comparison.load, job.each("comparisons")))
    transfer = next(map(Transfer.load, job.each("transfer")), None)
    save_figure(lambda: draw(job.spec.kind, comparisons, transfer, job.spec.look), job.outputs)
