"""Every split of a dataset, for other programs to train on."""

from reviewfit.corpus.partition import Partition
from reviewfit.report.tables.predictions import save_splits
from reviewfit.workflow.job import Job


def run(job: Job[None]) -> None:
    save_splits(job.output("parquet"), list(map(Partition.load, job.each("parts"))))
