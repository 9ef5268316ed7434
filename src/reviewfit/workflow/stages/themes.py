"""A dataset's complaints by theme: their shares and costs, by segment and by period."""

from reviewfit.config.theme_lists import read_draft
from reviewfit.themes.analysis import analyse_themes
from reviewfit.themes.divisions import periods_of, segments_of
from reviewfit.themes.judging import Verdicts
from reviewfit.workflow.job import Job
from reviewfit.workflow.specs import ThemesSpec
from reviewfit.workflow.stages.sentences import reviews_of_job, row_shards


def run(job: Job[ThemesSpec]) -> None:
    judged, spec = job.spec.reviews, job.spec.themes
    reviews, lists = reviews_of_job(job, judged), spec.lists or read_draft(job.input("draft"))
    columns = row_shards(job, [node for node in job.parents["read"] if node not in judged.reads])
    segments = periods = None
    if spec.by:
        segments = segments_of(columns, reviews.rows, spec.by)
    if spec.date:
        periods = periods_of(
            columns, reviews.rows, spec.date, spec.period, judged.labels.max_malformed
        )
    verdicts = Verdicts.load(job.input("verdicts"))
    analyse_themes(spec, lists, reviews, verdicts, segments, periods).save(job.output("findings"))
