"""The condition number of a grid point's design matrix."""

from reviewfit.config.specs import DesignSpec
from reviewfit.io.rows import TRAIN
from reviewfit.solvers.spectrum import condition_number
from reviewfit.training.matrices import Matrices
from reviewfit.workflow.job import Job


def run(job: Job[DesignSpec]) -> None:
    files = job.input("parts"), job.input("ranking"), job.each("counts")
    matrices = Matrices.load(*files, job.spec, job.threads)
    condition_number(matrices.data(TRAIN)).save(job.output("estimate"))
