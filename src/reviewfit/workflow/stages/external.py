"""Scores that were made elsewhere, for the held-out rows of one split."""

from reviewfit.config.specs import ExternalSpec
from reviewfit.corpus.partition import Partition
from reviewfit.io.score_file import read_scores
from reviewfit.training.external import external_result
from reviewfit.workflow.job import Job


def run(job: Job[ExternalSpec]) -> None:
    file, partition = read_scores(job.spec.path), Partition.load(job.input("parts"))
    external_result(file, partition, job.spec).save(job.output("scores"))
