"""The stages of workflow/rules/themes.smk, which find what reviewers complain about."""

from reviewfit.config.theme_lists import draft_text, read_draft
from reviewfit.corpus.pool import ReviewPool
from reviewfit.files import write_text
from reviewfit.io.plan import RowShard
from reviewfit.themes.analysis import analyse_themes
from reviewfit.themes.drafting import draft_themes
from reviewfit.themes.reviews import RatedReviews, periods_of, segments_of
from reviewfit.themes.sentiment import SentenceScores, score_sentences
from reviewfit.workflow.plan.specs import ReviewsSpec, ThemesSpec
from reviewfit.workflow.stages.corpus import row_shards, token_shards
from reviewfit.workflow.stages.job import Job


def run_sentences(job: Job[ReviewsSpec]) -> None:
    reviews = _reviews(job, job.spec, row_shards(job))
    job.save("verdicts", score_sentences(reviews, job.spec.seed, job.progress))


def run_draft(job: Job[ReviewsSpec]) -> None:
    reviews = _reviews(job, job.spec, row_shards(job))
    lists = draft_themes(reviews, job.load("verdicts", SentenceScores.load), job.spec.tokenizer)
    write_text(job.output("lists"), draft_text(lists))


def run_themes(job: Job[ThemesSpec]) -> None:
    spec, labels = job.spec.themes, job.spec.reviews.labels
    shards = dict(zip(job.parents["read"], row_shards(job), strict=True))
    reviews = _reviews(job, job.spec.reviews, [shards.pop(node) for node in job.spec.reviews.reads])
    columns = list(shards.values())  # the remaining shards have `by` and `date`
    segments = periods = None
    if spec.by:
        segments = segments_of(columns, reviews.rows, spec.by)
    if spec.date:
        periods = periods_of(columns, reviews.rows, spec.date, spec.period, labels.max_malformed)
    lists, verdicts = (
        spec.lists or job.load("draft", read_draft),
        job.load("verdicts", SentenceScores.load),
    )
    job.save("findings", analyse_themes(spec, lists, reviews, verdicts, segments, periods))


def _reviews(job: Job[object], spec: ReviewsSpec, rows: list[RowShard]) -> RatedReviews:
    return RatedReviews.of(rows, token_shards(job), job.load("pool", ReviewPool.load), spec.labels)
