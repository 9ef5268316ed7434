"""From the reviews, their judged sentences and the lists, to the findings."""

from dataclasses import replace

import numpy as np

from reviewfit.arrays import Floats, Ints
from reviewfit.config.specs import ThemeSpec
from reviewfit.config.theme_lists import ThemeLists
from reviewfit.corpus.reviews import group_or_alone
from reviewfit.themes.costs import coefficients
from reviewfit.themes.divisions import Division
from reviewfit.themes.findings import Breakdown, Interval, Theme, ThemeFindings
from reviewfit.themes.groups import Groupings, numbered
from reviewfit.themes.judging import Verdicts
from reviewfit.themes.notes import (
    group_notes,
    judging_notes,
    period_notes,
    segment_notes,
    theme_remarks,
    why_no_draft,
)
from reviewfit.themes.periods import PeriodShares, compare_periods
from reviewfit.themes.proportions import FEWEST_REVIEWS, overall_share
from reviewfit.themes.quotes import quotes_of
from reviewfit.themes.reviews import RatedReviews
from reviewfit.themes.segments import SegmentShares, compare_segments
from reviewfit.themes.tally import Tally, tally_themes

_FOR_FINER_STRATA = 10_000  # reviews
_MOST_LISTED = 5000  # segments, with those that are too small to judge


def analyse_themes(
    spec: ThemeSpec,
    lists: ThemeLists,
    reviews: RatedReviews,
    verdicts: Verdicts,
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
        doubts=[],
    )
    if not lists:
        return replace(findings, doubts=[why_no_draft(verdicts)])
    tally, size = tally_themes(reviews, verdicts, lists, spec.tokenizer), reviews.rows.size
    groupings, strata = _groupings(reviews, spec), _strata(reviews.length, tally.sentences)
    controlled = bool(segments and not segments.nearly_unique)
    segment = segments.number if segments and controlled else np.zeros(size, np.int64)
    notes: list[str] = []

    by_segment = by_period = later_half = None
    trends = np.full((2, len(lists)), np.nan)
    if segments:
        shares = compare_segments(tally.complaints, segments.number, strata, groupings)
        by_segment = _breakdown(segments, shares, with_small=controlled)
        notes += [*segments.notes, *segment_notes(segments, by_segment)]
    if periods:
        changes = compare_periods(tally.complaints, periods.number, strata, segment, groupings)
        by_period = _breakdown(periods, changes, with_small=True)
        notes += [*periods.notes, *period_notes(by_period, spec.period)]
    if periods and periods.names[1:]:
        middle = _middle(periods.number)
        half = np.where(periods.number < 0, -1, periods.number >= middle)
        halves = compare_periods(tally.complaints, half, strata, segment, groupings)
        later_half, trends[:] = periods.names[middle], (halves.change[1], halves.q[1])

    return replace(
        findings,
        doubts=[*judging_notes(verdicts), *group_notes(groupings)],
        notes=notes,
        themes=_themes(lists, reviews, tally, segment, groupings, trends, spec.tokenizer),
        segments=by_segment,
        controlled=controlled,
        periods=by_period,
        later_half=later_half,
    )


def _themes(
    lists: ThemeLists,
    reviews: RatedReviews,
    tally: Tally,
    segment: Ints,
    groupings: Groupings,
    trends: Floats,
    tokenizer: int,
) -> list[Theme]:
    controls = (
        np.log([1 + negative, np.maximum(reviews.length, 1)]).T
        for negative in (tally.negative_of_no_theme, tally.negative)
    )
    stars, beyond_usual = (
        coefficients(reviews.y, tally.complaints, own, segment, groupings) for own in controls
    )
    quotes = quotes_of(reviews, tally.places, tokenizer)
    remarks = theme_remarks(lists, tally, stars)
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
            quotes=quotes[number],
            notes=remarks[number],
        )
        for number, (name, words) in enumerate(lists.items())
    ]


def _groupings(reviews: RatedReviews, spec: ThemeSpec) -> Groupings:
    copies = numbered(reviews.copies) if spec.copies_are_one else np.arange(reviews.rows.size)
    groups = numbered(group_or_alone(reviews.group)) if (reviews.group >= 0).any() else None
    return Groupings(copies, groups)


def _strata(tokens: Ints, sentences: Ints) -> Ints:
    """Of like lengths, as a longer review complains of more.

    A stratum spans 40% in tokens, and 20% in sentences; less where many reviews would show the
    difference that is left within one.
    """
    steps = 4 * int(np.clip(np.cbrt(tokens.size / _FOR_FINER_STRATA) + 1, 1, 4))  # in a doubling
    by_tokens = (2 * np.log2(np.maximum(tokens, 1))).astype(int)
    return numbered(1024 * by_tokens + (steps * np.log2(np.maximum(sentences, 1))).astype(int))


def _middle(period: Ints) -> int:
    """The period from which on about half of the reviews were written."""
    before = np.cumsum(np.bincount(period[period >= 0]))
    return 1 + int(np.abs(before[:-1] - before[-1] / 2).argmin())


def _breakdown(
    division: Division, shares: SegmentShares | PeriodShares, with_small: bool
) -> Breakdown:
    reviews = np.bincount(division.number[division.number >= 0])
    with_small &= reviews.size <= _MOST_LISTED
    listed = np.flatnonzero(with_small | (reviews >= FEWEST_REVIEWS))
    return Breakdown(
        column=division.column,
        names=[division.names[number] for number in listed],
        steps=division.steps[listed].tolist(),
        reviews=reviews[listed].tolist(),
        fields={name: values[listed].tolist() for name, values in shares._asdict().items()},
    )
