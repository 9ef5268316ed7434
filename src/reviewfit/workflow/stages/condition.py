"""The condition number of a grid point's design matrix."""

from reviewfit.files import write_json
from reviewfit.io.rows import TRAIN
from reviewfit.solvers.spectrum import condition_number
from reviewfit.workflow.stages.job import Job
from reviewfit.workflow.stages.matrices import open_matrices


def run(job: Job) -> None:
    number, exact = condition_number(open_matrices(job).data(TRAIN))
    write_json(job.output("estimate"), {"condition_number": number, "condition_is_exact": exact})
