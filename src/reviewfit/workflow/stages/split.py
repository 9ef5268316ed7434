"""Each row's label and part, in one split of a dataset."""

from reviewfit.corpus.partition import partition_rows
from reviewfit.corpus.pool import ReviewPool
from reviewfit.io.plan import RowShard
from reviewfit.text.tokens import TokenShard
from reviewfit.workflow.job import Job
from reviewfit.workflow.specs import PartitionSpec


def run(job: Job[PartitionSpec]) -> None:
    shards = list(map(RowShard.load, job.each("rows"), job.each("reports")))
    tokens = list(map(TokenShard.load, job.each("tokens"), job.each("dictionaries")))
    pool = ReviewPool.load(job.input("pool"))
    partition = partition_rows(shards, tokens, pool, job.spec.labels, job.spec.split)
    partition.save(job.output("parts"))
    partition.report.save(job.output("report"))
