"""The condition number of a grid point's design matrix."""

from reviewfit.corpus.rows import TRAIN
from reviewfit.files import write_json
from reviewfit.solvers.spectrum import condition_number
from reviewfit.stages.job import Job
from reviewfit.stages.matrices import open_matrices


def run(job: Job) -> None:
    number, exact = condition_number(open_matrices(job).data(TRAIN))
    write_json(job.output("estimate"), {"condition_number": number, "condition_is_exact": exact})
