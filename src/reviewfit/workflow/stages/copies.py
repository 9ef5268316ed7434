"""The reviews of a dataset that are used, and their copies. It runs once for all the splits."""

from reviewfit.corpus.partition import pool_rows
from reviewfit.io.plan import RowShard
from reviewfit.text.tokens import TokenShard
from reviewfit.workflow.job import Job
from reviewfit.workflow.specs import CopiesSpec


def run(job: Job[CopiesSpec]) -> None:
    shards = list(map(RowShard.load, job.each("rows"), job.each("reports")))
    tokens = list(map(TokenShard.load, job.each("tokens"), job.each("dictionaries")))
    pool_rows(shards, tokens, job.spec.labels, job.spec.pool).save(job.output("pool"))
