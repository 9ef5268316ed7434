"""The log odds of every sentence of a dataset. No list of themes enters here."""

from reviewfit.corpus.pool import ReviewPool
from reviewfit.io.plan import RowShard
from reviewfit.text.tokens import TokenShard
from reviewfit.themes.judging import judge_sentences
from reviewfit.themes.reviews import RatedReviews
from reviewfit.workflow.job import Job, Spec
from reviewfit.workflow.specs import JudgedSpec


def run(job: Job[JudgedSpec]) -> None:
    verdicts = judge_sentences(reviews_of_job(job, job.spec), job.spec.seed, job.progress)
    verdicts.save(job.output("verdicts"))


def reviews_of_job(job: Job[Spec], spec: JudgedSpec) -> RatedReviews:
    tokens = list(map(TokenShard.load, job.each("tokens"), job.each("dictionaries")))
    pool = ReviewPool.load(job.input("pool"))
    return RatedReviews.of(row_shards(job, spec.reads), tokens, pool, spec.labels)


def row_shards(job: Job[Spec], nodes: list[str]) -> list[RowShard]:
    rows, reports = job.by_node("rows", "read"), job.by_node("reports", "read")
    return [RowShard.load(rows[node], reports[node]) for node in nodes]
