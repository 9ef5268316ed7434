"""From the reviews, their judged sentences and the lists, to the findings."""

from collections.abc import Iterator
from itertools import combinations

import numpy as np

from reviewfit.arrays import Bools, Floats, Ints
from reviewfit.config.specs import ThemeSpec
from reviewfit.config.theme_lists import ThemeLists
from reviewfit.themes.costs import coefficients
from reviewfit.themes.differences import (
    FEWEST_REVIEWS,
    PeriodShares,
    SegmentShares,
    compare_periods,
    compare_segments,
    length_strata,
    numbered,
)
from reviewfit.themes.findings import Breakdown, Interval, Theme, ThemeFindings
from reviewfit.themes.judging import Verdicts
from reviewfit.themes.proportions import overall_share
from reviewfit.themes.quotes import quotes_of
from reviewfit.themes.reviews import RatedReviews
from reviewfit.themes.segments import Division
from reviewfit.themes.tally import Tally, tally_themes

FEWEST_COMPLAINTS = 5  # for a cost
_OVERLAP = 0.9  # of a theme's complaints, from which they are almost wholly another's too
_WEAK_AUC, _FEW_NEGATIVE = 0.75, 0.03
_MOST_LISTED = 5000  # segments, with those that are too small to judge


def analyse_themes(
    spec: ThemeSpec,
    lists: ThemeLists,
    reviews: RatedReviews,
    verdicts: Verdicts,
    segments: Division | None,
    periods: Division | None,
) -> ThemeFindings:
    tally, size = tally_themes(reviews, verdicts, lists, spec.tokenizer), reviews.rows.size
    groupings, strata = _groupings(reviews, spec), length_strata(reviews.length, tally.sentences)
    controlled = bool(segments and 2 * len(segments.names) <= size)
    segment = segments.number if segments and controlled else np.zeros(size, np.int64)
    notes = list(_judging_notes(verdicts))

    def costs(negative_sentences: Ints) -> Floats:
        controls = np.log([1 + negative_sentences, np.maximum(reviews.length, 1)]).T
        found = coefficients(reviews.y, tally.complaints, controls, segment, groupings)
        found[tally.complaints.sum(axis=0) < FEWEST_COMPLAINTS] = np.nan
        return found

    def over_time(period: Ints) -> PeriodShares:
        dated = period >= 0
        complaints, within = tally.complaints[dated], [groups[dated] for groups in groupings]
        return compare_periods(complaints, period[dated], strata[dated], segment[dated], within)

    by_segment = by_period = later_half = None
    trend = trend_q = np.full(len(lists), np.nan)
    if segments:
        shares = compare_segments(tally.complaints, segments.number, strata, groupings)
        by_segment = _breakdown(segments, shares, controlled)
        notes += [*segments.notes, *_segment_notes(segments, by_segment, controlled)]
    if periods:
        by_period = _breakdown(periods, over_time(periods.number))
        notes += [*periods.notes, *_period_notes(by_period, spec)]
    if periods and periods.names[1:]:
        middle = _middle(periods.number)
        halves = over_time(np.where(periods.number < 0, -1, periods.number >= middle))
        later_half, trend, trend_q = periods.names[middle], halves.change[1], halves.q[1]

    stars, beyond_usual = costs(tally.negative_of_no_theme), costs(tally.negative)
    quotes, remarks = (
        quotes_of(reviews, tally.places, spec.tokenizer),
        _remarks(lists, tally, stars),
    )
    themes = [
        Theme(
            name=name,
            words=words,
            complaints=int(tally.complaints[:, number].sum()),
            mention_share=float(tally.mentions[:, number].mean()),
            praise_share=float(tally.praise[:, number].mean()),
            complaint_share=Interval(*overall_share(tally.complaints[:, number] * 1.0, groupings)),
            stars=Interval(*stars[number].tolist()),
            stars_beyond_usual=Interval(*beyond_usual[number].tolist()),
            trend=float(trend[number]),
            trend_q=float(trend_q[number]),
            quotes=quotes[number],
            notes=remarks[number],
        )
        for number, (name, words) in enumerate(lists.items())
    ]
    return ThemeFindings(
        dataset=spec.dataset,
        reviews=size,
        scale=reviews.scale,
        label_kind=reviews.label_kind,
        auc=verdicts.auc,
        source=spec.source,
        drafted=spec.lists is None,
        themes=themes,
        segments=by_segment,
        controlled=controlled,
        periods=by_period,
        period=spec.period,
        later_half=later_half,
        notes=notes,
    )


def _groupings(reviews: RatedReviews, spec: ThemeSpec) -> list[Ints]:
    """Copies and the user's groups are kept apart: one stock phrase would join all groups."""
    alone = np.arange(reviews.rows.size)
    groupings = [reviews.copies if spec.copies_are_one else alone]
    if (reviews.group >= 0).any():
        groupings.append(np.where(reviews.group >= 0, reviews.group, -1 - alone))
    return list(map(numbered, groupings))


def _middle(period: Ints) -> int:
    """The period from which on about half of the reviews were written."""
    before = np.cumsum(np.bincount(period[period >= 0]))
    return 1 + int(np.abs(before[:-1] - before[-1] / 2).argmin())


def _breakdown(
    division: Division, shares: SegmentShares | PeriodShares, with_small: bool = True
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


def _judging_notes(verdicts: Verdicts) -> Iterator[str]:
    if (verdicts.auc or 0) < _WEAK_AUC:
        yield (
            "These reviews teach too little to tell negative sentences well (AUC "
            f"{verdicts.auc or 0.5:.2f}), so the complaints are rough. Read the passages."
        )
    if (share := float((verdicts.log_odds < 0).mean())) < _FEW_NEGATIVE:
        yield (
            f"Only {share:.1%} of the sentences are judged negative. With few bad reviews to learn "
            "from, many complaints are missed."
        )


def _segment_notes(segments: Division, listed: Breakdown, controlled: bool) -> Iterator[str]:
    by, count = segments.column, len(segments.names)
    if not controlled:
        yield (
            f"`{by}` is nearly unique: it has {count:,} values in {segments.number.size:,} "
            "reviews. Nothing is adjusted for it. Give `by` a column that many reviews share."
        )
    if count == 1:
        yield f"All reviews have one `{by}`, so there are no segments to compare."
    if left_out := count - len(listed.names):
        yield f"Segments of under {FEWEST_REVIEWS} reviews are not listed: {left_out:,}."


def _period_notes(periods: Breakdown, spec: ThemeSpec) -> Iterator[str]:
    if len(periods.names) == 1:
        cure = " Set a shorter `period`, such as `month`." * (spec.period != "month")
        yield f"All dates fall in one {spec.period}, {periods.names[0]}, so none can change.{cure}"
    elif sum(size >= FEWEST_REVIEWS for size in periods.reviews) < 2:
        yield f"No two {spec.period}s have {FEWEST_REVIEWS} reviews each. Try another `period`."
    elif np.isnan(periods["change"]).all() and periods["share"].any():
        yield "The periods share too few segments or lengths of review to be compared."


def _remarks(lists: ThemeLists, tally: Tally, stars: Floats) -> list[list[str]]:
    """For each theme, what to know of it."""
    names, counts = list(lists), tally.complaints.sum(axis=0)
    remarks: list[list[str]] = [[] for _ in names]
    for number, (name, own) in enumerate(zip(names, remarks, strict=True)):
        unmatched = ", ".join(f"`{entry}`" for theme, entry in tally.unmatched if theme == name)
        if not tally.mentions[:, number].any():
            own.append(f"The theme `{name}` matches nothing: no review holds {unmatched}.")
            continue
        if unmatched:
            own.append(f"Of the theme `{name}`, no review holds {unmatched}.")
        if counts[number] < FEWEST_COMPLAINTS:
            own.append(f"Too few reviews complain of `{name}` to tell its cost: {counts[number]}.")
        elif np.isnan(stars[number, 0]):
            own.append(f"The cost of `{name}` cannot be told from other themes, `by` or length.")
        elif np.isnan(stars[number, 1]):
            own.append(f"The cost of `{name}` rests on one group of reviews, and has no interval.")
    for fewer, more, share in _overlaps(tally.complaints):
        remarks[fewer].append(
            f"The themes `{names[fewer]}` and `{names[more]}` overlap: {share:.0%} of the reviews "
            "that complain of the first complain of the second. Their costs are hard to tell "
            "apart. Join them, or give each its own words."
        )
    return remarks


def _overlaps(complaints: Bools) -> Iterator[tuple[int, int, float]]:
    """The smaller theme, the larger, and the share of the smaller's complaints that both have."""
    both = (counted := complaints.astype(np.float32)).T @ counted
    for pair in combinations(range(len(both)), 2):
        more, fewer = sorted(pair, key=lambda theme: -both[theme, theme])
        if both[fewer, more] >= max(_OVERLAP * both[fewer, fewer], 2 * FEWEST_COMPLAINTS):
            yield fewer, more, float(both[fewer, more] / both[fewer, fewer])
