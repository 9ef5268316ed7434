"""A dataset's labels, its copies, and each row's part."""

from reviewfit.corpus.partition import partition_rows
from reviewfit.io.plan import ReadReport, RowShard
from reviewfit.store import read_table
from reviewfit.text.tokens import TokenShard
from reviewfit.workflow.job import Job
from reviewfit.workflow.specs import PartitionSpec


def run(job: Job[PartitionSpec]) -> None:
    rows, reports = map(read_table, job.each("rows")), map(ReadReport.load, job.each("reports"))
    shards = list(map(RowShard, rows, reports))
    tokens = list(map(TokenShard.load, job.each("tokens"), job.each("dictionaries")))
    partition = partition_rows(shards, tokens, job.spec.labels, job.spec.split)
    partition.save(job.output("parts"))
    partition.report.save(job.output("report"))
