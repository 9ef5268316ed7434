"""Compute a dataset's findings from the tally of its themes."""

from dataclasses import replace

import numpy as np

from reviewfit.arrays import Bools, Floats, Ints
from reviewfit.config.specs import ThemeSpec
from reviewfit.config.theme_lists import is_praise
from reviewfit.corpus.splits import group_or_alone
from reviewfit.themes import notes
from reviewfit.themes.costs import estimate_costs
from reviewfit.themes.divisions import Division
from reviewfit.themes.findings import (
    FEWEST_REVIEWS,
    Breakdown,
    Interval,
    Theme,
    ThemeFindings,
    Trend,
)
from reviewfit.themes.periods import compare_periods, find_trends
from reviewfit.themes.proportions import (
    Groupings,
    compare_segments,
    overall_share,
    renumber,
    sum_by,
)
from reviewfit.themes.reviews import ThemeReviews
from reviewfit.themes.tagger import COMPLAINT, PRAISE
from reviewfit.themes.tally import Tally

_REVIEWS_FOR_FINER_STRATA = 10_000
_MOST_LISTED = 5000  # with more segments than this, those too small to test are not listed


def analyse_themes(
    spec: ThemeSpec,
    reviews: ThemeReviews,
    tally: Tally,
    segments: Division | None,
    periods: Division | None,
) -> ThemeFindings:
    lists, complaints, drafted = tally.tagger.lists, tally.complaints, spec.lists is None
    unhappy, uncovered = unhappy_reviews(reviews, tally)
    findings = ThemeFindings(
        dataset=spec.dataset,
        account=reviews.account,
        tagger=tally.tagger,
        match=spec.match,
        source=spec.source,
        drafted=drafted,
        rating=float(reviews.y.mean()),
        unhappy=int(unhappy.sum()),
        uncovered=int(uncovered.sum()),
        others=int(np.count_nonzero(tally.negative_of_no_theme)),
    )
    if not lists:
        return replace(findings, doubts=[notes.empty_draft_note(tally), *notes.method_notes(tally)])
    groupings, strata = _groupings(reviews, spec), _length_strata(reviews.length, tally.clauses)
    controlled, uniform = bool(segments and not segments.nearly_unique), np.zeros_like(strata)
    segment = segments.number if segments and controlled else uniform
    table_notes: list[str] = []

    by_segment = by_period = None
    trends = [[Trend()] * len(lists)] * 2
    if segments:
        fields = compare_segments(complaints, segments.number, strata, groupings)._asdict()
        plain = compare_segments(complaints, segments.number, uniform, groupings)
        fields |= {"unadjusted_expected_share": plain.expected_share, "unadjusted_q": plain.q}
        by_segment = _breakdown(segments, reviews.y, fields, list_small=controlled)
        table_notes += [*segments.notes, *notes.segment_notes(segments, by_segment)]
    if periods:
        controls = {"": (uniform, uniform, groupings), "adjusted_": (strata, segment, groupings)}
        fields = {}
        for prefix, control in controls.items():
            shares = compare_periods(complaints, periods.number, *control)
            fields |= {prefix + name: values for name, values in shares._asdict().items()}
        fields["share"] = _plain_shares(complaints, periods.number)  # also of the small periods
        by_period = _breakdown(periods, reviews.y, fields, list_small=True)
        trends = [find_trends(complaints, periods, *control) for control in controls.values()]
        table_notes += [*periods.notes, *notes.period_notes(by_period)]

    def costs_controlling_for(negative_clauses: Ints) -> Floats:
        controls = np.log([1 + negative_clauses, np.maximum(reviews.length, 1)]).T
        return estimate_costs(reviews.y, complaints, controls, segment, groupings)

    stars, beyond_usual = map(costs_controlling_for, (tally.negative_of_no_theme, tally.negative))
    theme_notes = notes.theme_notes(tally, stars if findings.is_rated else None)
    themes = [
        Theme(
            name=name,
            words=words,
            complaints=int(complaints[:, number].sum()),
            mention_share=float(tally.mentions[:, number].mean()),
            praises=int(tally.praise[:, number].sum()),
            complaint_share=Interval(*overall_share(complaints[:, number], groupings)),
            stars=Interval(*stars[number].tolist()),
            stars_beyond_usual=Interval(*beyond_usual[number].tolist()),
            trend=trends[0][number],
            adjusted_trend=trends[1][number],
            quotes=tally.quotes[number, PRAISE if is_praise(name) else COMPLAINT],
            praise_quotes=tally.quotes[number, PRAISE],
            notes=theme_notes[number],
        )
        for number, (name, words) in enumerate(lists.items())
    ]
    return replace(
        findings,
        doubts=[*notes.method_notes(tally), *notes.group_notes(groupings)],
        notes=table_notes,
        themes=themes,
        segments=by_segment,
        controlled=controlled,
        periods=by_period,
    )


def unhappy_reviews(reviews: ThemeReviews, tally: Tally) -> tuple[Bools, Bools]:
    """Mark the unhappy reviews, and those of them that complain of no theme."""
    unhappy = tally.negative > 0 if reviews.account.kind == "unrated" else reviews.leaning < 0
    return unhappy, unhappy & ~tally.complaints.any(axis=1)


def _plain_shares(complaints: Bools, period: Ints) -> Floats:
    counts = np.transpose([sum_by(period + 1, complains) for complains in complaints.T])
    return np.asarray(counts[1:] / np.bincount(period + 1)[1:, None])


def _groupings(reviews: ThemeReviews, spec: ThemeSpec) -> Groupings:
    copies = renumber(reviews.copies) if spec.copies_are_one else np.arange(reviews.rows.size)
    groups = renumber(group_or_alone(reviews.group)) if (reviews.group >= 0).any() else None
    return Groupings(copies, groups)


def _length_strata(tokens: Ints, clauses: Ints) -> Ints:
    """Return each review's stratum of similar length, because longer reviews complain of more.

    A stratum spans 40% in tokens and 20% in clauses. Strata are narrower in a large dataset,
    where the differences within one would become significant.
    """
    per_doubling = 4 * int(np.clip(np.cbrt(tokens.size / _REVIEWS_FOR_FINER_STRATA) + 1, 1, 4))
    by_tokens = (2 * np.log2(np.maximum(tokens, 1))).astype(int)
    by_clauses = (per_doubling * np.log2(np.maximum(clauses, 1))).astype(int)
    return renumber(1024 * by_tokens + by_clauses)


def _breakdown(
    division: Division, y: Floats, fields: dict[str, Floats], list_small: bool
) -> Breakdown:
    reviews = np.bincount(division.number[division.number >= 0])
    list_small &= reviews.size <= _MOST_LISTED
    listed = np.flatnonzero(list_small | (reviews >= FEWEST_REVIEWS))
    return Breakdown(
        column=division.column,
        names=[division.names[number] for number in listed],
        steps=division.steps[listed].tolist(),
        reviews=reviews[listed].tolist(),
        ratings=(sum_by(division.number + 1, y)[1:] / reviews)[listed].tolist(),
        fields={name: values[listed].tolist() for name, values in fields.items()},
        unit=division.unit,
        cut_off=division.cut_off,
    )
