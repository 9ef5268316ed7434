"""The stages of workflow/rules/themes.smk, which find what reviewers complain about."""

from dataclasses import replace

import numpy as np
import pyarrow as pa

from reviewfit.config.theme_lists import AUTO, draft_text, read_draft
from reviewfit.corpus.pool import ReviewPool
from reviewfit.encoder.embedding import EncoderInfo
from reviewfit.files import write_text
from reviewfit.io.rows import RowShard
from reviewfit.report.page.drill_down import PAGE_BYTES, drill_down_json
from reviewfit.report.tables.theme_workbook import save_theme_workbook
from reviewfit.report.tagged_reviews import TaggedReviews
from reviewfit.store import column, read_table, write_table
from reviewfit.themes.analysis import analyse_themes
from reviewfit.themes.clauses import ClauseSample
from reviewfit.themes.divisions import periods_of, runs_of, segments_of
from reviewfit.themes.drafting import draft_themes
from reviewfit.themes.emerging import find_emerging
from reviewfit.themes.learning import learn_judge, with_themes
from reviewfit.themes.tagger import Tagger
from reviewfit.themes.tally import ThemeReviews, tag_reviews
from reviewfit.workflow.plan.specs import ReviewsSpec, ThemesSpec
from reviewfit.workflow.stages.corpus import row_shards, token_shards
from reviewfit.workflow.stages.job import Job


def run_sentences(job: Job[ReviewsSpec]) -> None:
    spec, reviews = job.spec, _reviews(job, job.spec, row_shards(job))
    encoder = AUTO if spec.chooses_encoder else job.load_optional("encoder", EncoderInfo.load)
    judge, sample = learn_judge(reviews, encoder, spec.seed, job.threads, job.progress)
    job.save("verdicts", judge)
    job.save("sample", sample)


def run_draft(job: Job[None]) -> None:
    sample, judge = job.load("sample", ClauseSample.load), job.load("verdicts", Tagger.load)
    write_text(job.output("lists"), draft_text(draft_themes(sample, judge, job.threads)))


def run_themes(job: Job[ThemesSpec]) -> None:
    spec, labels = job.spec.themes, job.spec.reviews.labels
    shards = dict(zip(job.parents["read"], row_shards(job), strict=True))
    rows = [shards.pop(node) for node in job.spec.reviews.reads]
    reviews = replace(_reviews(job, job.spec.reviews, rows), quoting=job.spec.quotes)
    columns = list(shards.values())  # the remaining shards have `by` and `date`
    segments = periods = None
    if spec.by:
        segments = segments_of(columns, reviews.rows, spec.by)
    if spec.date:
        periods = periods_of(columns, reviews.rows, spec.date, spec.period, labels.max_malformed)
    runs = None
    if spec.since:
        seen = column(pa.concat_tables(job.load_all("since", read_table)), "review")
        runs = runs_of(reviews.fingerprints[reviews.rows], seen, spec.since)
    sample, judge = job.load("sample", ClauseSample.load), job.load("verdicts", Tagger.load)
    tagger = with_themes(judge, sample, spec.lists or job.load("draft", read_draft), spec.match)
    tally = tag_reviews(reviews, tagger, sample, job.output("reviews"), job.progress)
    periods, latest = periods or runs, runs or periods
    findings = analyse_themes(spec, reviews, tally, segments, periods)
    if latest:
        job.progress("looking for new complaints")
        emerging = find_emerging(reviews, tally, tagger, latest, spec.copies_are_one)
        findings = replace(findings, emerging=emerging)
    tagged = TaggedReviews(findings, reviews, tally, job.output("reviews"), segments, periods)
    job.save("tagger", tagger)
    job.save("findings", findings)
    write_table(job.output("seen"), {"review": np.sort(reviews.fingerprints)})
    write_text(job.output("lists"), drill_down_json(tagged, PAGE_BYTES // job.spec.datasets))
    job.progress("writing the workbook")
    save_theme_workbook(job.output("workbook"), tagged)


def _reviews(job: Job[object], spec: ReviewsSpec, rows: list[RowShard]) -> ThemeReviews:
    pool = job.load("pool", ReviewPool.load)
    return ThemeReviews.of(rows, token_shards(job), pool, spec.labels, spec.tokenizer)
