"""Compute a dataset's theme findings from its reviews, sentence scores and theme lists."""

from dataclasses import replace

import numpy as np

from reviewfit.arrays import Floats, Ints
from reviewfit.config.specs import ThemeSpec
from reviewfit.config.theme_lists import ThemeLists
from reviewfit.corpus.splits import group_or_alone
from reviewfit.themes import notes
from reviewfit.themes.findings import Breakdown, Interval, Theme, ThemeFindings
from reviewfit.themes.periods import PeriodShares, compare_periods
from reviewfit.themes.proportions import FEWEST_REVIEWS, Groupings, overall_share, renumber
from reviewfit.themes.reviews import Division, RatedReviews
from reviewfit.themes.segments import SegmentShares, compare_segments
from reviewfit.themes.sentiment import SentenceScores
from reviewfit.themes.tally import Tally, estimate_costs, tally_themes

_REVIEWS_FOR_FINER_STRATA = 10_000
_MOST_LISTED = 5000  # with more segments than this, those too small to test are not listed


def analyse_themes(
    spec: ThemeSpec,
    lists: ThemeLists,
    reviews: RatedReviews,
    verdicts: SentenceScores,
    segments: Division | None,
    periods: Division | None,
) -> ThemeFindings:
    findings = ThemeFindings(
        dataset=spec.dataset,
        reviews=reviews.rows.size,
        scale=reviews.scale,
        label_kind=reviews.label_kind,
        auc=verdicts.auc,
        source=spec.source,
        drafted=spec.lists is None,
        period=spec.period,
    )
    if not lists:
        return replace(findings, doubts=[notes.empty_draft_note(verdicts)])
    tally = tally_themes(reviews, verdicts, lists, spec.tokenizer)
    groupings, strata = _groupings(reviews, spec), _length_strata(reviews.length, tally.sentences)
    controlled = bool(segments and not segments.nearly_unique)
    segment = segments.number if segments and controlled else np.zeros(reviews.rows.size, np.int64)
    table_notes: list[str] = []

    by_segment = by_period = later_half = None
    trends = np.full((2, len(lists)), np.nan)  # each theme's change and its q-value
    if segments:
        shares = compare_segments(tally.complaints, segments.number, strata, groupings)
        by_segment = _breakdown(segments, shares, list_small=controlled)
        table_notes += [*segments.notes, *notes.segment_notes(segments, by_segment)]
    if periods:
        changes = compare_periods(tally.complaints, periods.number, strata, segment, groupings)
        by_period = _breakdown(periods, changes, list_small=True)
        table_notes += [*periods.notes, *notes.period_notes(by_period, spec.period)]
    if periods and len(periods.names) > 1:
        middle = _middle_period(periods.number)
        half = np.where(periods.number < 0, -1, periods.number >= middle)
        halves = compare_periods(tally.complaints, half, strata, segment, groupings)
        later_half, trends[:] = periods.names[middle], (halves.change[1], halves.q[1])

    return replace(
        findings,
        doubts=[*notes.classifier_notes(verdicts), *notes.group_notes(groupings)],
        notes=table_notes,
        themes=_summarise_themes(reviews, tally, segment, groupings, trends),
        segments=by_segment,
        controlled=controlled,
        periods=by_period,
        later_half=later_half,
    )


def _summarise_themes(
    reviews: RatedReviews, tally: Tally, segment: Ints, groupings: Groupings, trends: Floats
) -> list[Theme]:
    def costs_controlling_for(negative_sentences: Ints) -> Floats:
        controls = np.log([1 + negative_sentences, np.maximum(reviews.length, 1)]).T
        return estimate_costs(reviews.y, tally.complaints, controls, segment, groupings)

    stars = costs_controlling_for(tally.negative_of_no_theme)
    beyond_usual = costs_controlling_for(tally.negative)
    theme_notes = notes.theme_notes(tally, stars)
    return [
        Theme(
            name=name,
            words=words,
            complaints=int(tally.complaints[:, number].sum()),
            mention_share=float(tally.mentions[:, number].mean()),
            praise_share=float(tally.praise[:, number].mean()),
            complaint_share=Interval(*overall_share(tally.complaints[:, number], groupings)),
            stars=Interval(*stars[number].tolist()),
            stars_beyond_usual=Interval(*beyond_usual[number].tolist()),
            trend=float(trends[0, number]),
            trend_q=float(trends[1, number]),
            quotes=tally.quotes[number],
            notes=theme_notes[number],
        )
        for number, (name, words) in enumerate(tally.lists.items())
    ]


def _groupings(reviews: RatedReviews, spec: ThemeSpec) -> Groupings:
    copies = renumber(reviews.copies) if spec.copies_are_one else np.arange(reviews.rows.size)
    groups = renumber(group_or_alone(reviews.group)) if (reviews.group >= 0).any() else None
    return Groupings(copies, groups)


def _length_strata(tokens: Ints, sentences: Ints) -> Ints:
    """Return each review's stratum of similar length, because longer reviews complain of more.

    A stratum spans 40% in tokens and 20% in sentences. Strata are narrower in a large dataset,
    where the differences within one would become significant.
    """
    per_doubling = 4 * int(np.clip(np.cbrt(tokens.size / _REVIEWS_FOR_FINER_STRATA) + 1, 1, 4))
    by_tokens = (2 * np.log2(np.maximum(tokens, 1))).astype(int)
    by_sentences = (per_doubling * np.log2(np.maximum(sentences, 1))).astype(int)
    return renumber(1024 * by_tokens + by_sentences)


def _middle_period(period: Ints) -> int:
    """Return the period at which the later half of the reviews begins, as nearly as possible."""
    cumulative = np.cumsum(np.bincount(period[period >= 0]))
    return 1 + int(np.abs(cumulative[:-1] - cumulative[-1] / 2).argmin())


def _breakdown(
    division: Division, shares: SegmentShares | PeriodShares, list_small: bool
) -> Breakdown:
    reviews = np.bincount(division.number[division.number >= 0])
    list_small &= reviews.size <= _MOST_LISTED
    listed = np.flatnonzero(list_small | (reviews >= FEWEST_REVIEWS))
    return Breakdown(
        column=division.column,
        names=[division.names[number] for number in listed],
        steps=division.steps[listed].tolist(),
        reviews=reviews[listed].tolist(),
        fields={name: values[listed].tolist() for name, values in shares._asdict().items()},
    )
