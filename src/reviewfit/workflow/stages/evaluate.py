"""A fit's metrics on the validation and test rows."""

from reviewfit.corpus.partition import Partition
from reviewfit.training.fit_report import FitResult
from reviewfit.workflow.job import Job


def run(job: Job[None]) -> None:
    fit, partition = FitResult.load(job.input("scores")), Partition.load(job.input("parts"))
    fit.evaluate(partition).save(job.output("result"))
