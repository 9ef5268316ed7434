"""What was found of themes, in plain sentences, for the page and for the end of a run."""

import math
from collections.abc import Iterable

import numpy as np

from reviewfit.arrays import Floats
from reviewfit.report.prose.points import listed
from reviewfit.report.prose.reading import printable
from reviewfit.report.prose.verdict import rating_unit
from reviewfit.report.tables.formats import Table
from reviewfit.report.tables.themes import compared_with, costliest_first
from reviewfit.themes.drafting import FEWEST_THEMES
from reviewfit.themes.findings import FINDING, Theme, ThemeFindings
from reviewfit.themes.proportions import FEWEST_REVIEWS

ASSOCIATION = (
    "A cost is an association: how much lower the reviews with a complaint rate than like reviews "
    "without it. It does not promise that mending the fault wins as much back."
)
_NAMED, _LONGEST_NAME = 3, 60
_OFTEN = 0.03  # a share of the reviews
_FEWEST_PRAISING = 10


def quoted(names: Iterable[str]) -> str:
    return listed([f"“{printable(name, _LONGEST_NAME)}”" for name in names])


def percent(share: float) -> str:
    return f"{share:.0%}" if share >= 0.0995 or not share else f"{share:.1%}"


def cost_unit(findings: ThemeFindings) -> str:
    """Of `stars_lost_per_100`. With two classes, 0 and 1, a whole step is one verdict."""
    if findings.label_kind != "stars" and findings.scale == (0, 1):
        return "positive verdicts"
    return rating_unit(findings.scale)


def theme_paragraphs(findings: ThemeFindings) -> list[list[str]]:
    """What, where and since when."""
    if not findings.themes:
        return [findings.doubts]
    if not any(theme.complaints for theme in findings.themes):
        return [["No complaint of any theme was found.", *findings.doubts]]
    return [[*_complaints(findings), *findings.doubts], _segments(findings), _trends(findings)]


def _complaints(findings: ThemeFindings) -> list[str]:
    by_cost = [findings.themes[number] for number in costliest_first(findings)]
    often = max(_OFTEN, _FEWEST_PRAISING / findings.reviews)
    praised = [t for t in by_cost if t.praise_share >= max(often, t.complaint_share.value / 2)]
    praised = sorted(praised, key=lambda theme: -theme.praise_share)[:_NAMED]
    costly = [theme for theme in by_cost if theme.has_clear_cost][:_NAMED]
    sentences = [f"People often praise {_names(praised)}."] if praised else []
    if all(math.isnan(theme.stars.high) for theme in by_cost):
        return [*sentences, "These reviews do not show what any complaint costs."]
    if not costly:
        return [*sentences, "No theme's complaints go with a clearly lower rating."]
    first = costly[0]
    lead = "complaints that cost most are" if costly[1:] else "one costly complaint is"
    return [
        *sentences,
        f"The {lead} about {_names(costly)}.",
        f"{percent(first.complaint_share.value)} of the reviews complain of {_names([first])}, "
        f"which goes with {first.stars_lost_per_100:.1f} {cost_unit(findings)} lost in every 100 "
        "reviews.",
    ]


def _names(themes: Iterable[Theme]) -> str:
    return quoted(theme.name for theme in themes)


def excess_costs(findings: ThemeFindings) -> Floats:
    """By segment and theme: what a finding of more complaints costs each review; 0 elsewhere."""
    assert findings.segments is not None
    segments = findings.segments
    excess = np.maximum(segments["share"] - segments["expected_share"], 0)
    # A theme of no clear cost still counts, but comes after all others.
    costs = np.array([-own.stars.value if own.has_clear_cost else 1e-6 for own in findings.themes])
    return np.where(segments["q"] < FINDING, excess * costs, 0)


def _segments(findings: ThemeFindings) -> list[str]:
    if not (segments := findings.segments):
        return []
    by, judged = segments.column, int((~np.isnan(segments["q"])).any(axis=1).sum())
    small = sum(size < FEWEST_REVIEWS for size in segments.reviews)
    if not judged:
        return [f"Comparing by `{by}` takes two values with {FEWEST_REVIEWS} reviews each."]
    too_small = [
        f"Another {small:,} {'is' if small == 1 else 'are'} too small to judge, with under "
        f"{FEWEST_REVIEWS} reviews."
    ][:small]
    if not (costs := excess_costs(findings)).any():
        return [
            f"No `{by}` draws more complaints than chance explains ({judged:,} compared).",
            *too_small,
        ]
    place, worse = int(costs.sum(axis=1).argmax()), int(costs.any(axis=1).sum())
    number = int(costs[place].argmax())
    share, expected = (percent(segments[n][place, number]) for n in ("share", "expected_share"))
    return [
        f"Of {judged:,} values of `{by}`, {worse:,} draw{'s' * (worse == 1)} more complaints of "
        f"some theme than chance explains. {quoted([segments.names[place]])} stands out most: "
        f"{share} of its reviews complain of {_names([findings.themes[number]])}, where "
        f"{expected} would be usual.",
        *too_small,
    ]


def _trends(findings: ThemeFindings) -> list[str]:
    if not (periods := findings.periods):
        return []
    if np.isnan(periods["q"]).all() and all(math.isnan(own.trend_q) for own in findings.themes):
        return [f"No two {findings.period}s of `{periods.column}` can be compared."]
    moved = sorted(
        (theme for theme in findings.themes if theme.trend_q < FINDING),
        key=lambda theme: -abs(theme.trend),
    )
    places, numbers = np.nonzero(periods["q"] < FINDING)
    compared = np.flatnonzero(~np.isnan(periods["q"]).all(axis=1))
    if not moved and not compared.size:
        return [
            f"No clear change shows between the reviews before {findings.later_half} and since."
        ]
    if not moved and not places.size:
        first, last = (
            compared_with(periods)[periods.names[compared[0]]],
            periods.names[compared[-1]],
        )
        return [
            f"Nothing changed clearly from {first} to {last}: no theme's complaints rose or fell "
            "by more than chance explains."
        ]
    rose, fell = ([theme for theme in moved if sign * theme.trend > 0] for sign in (1, -1))
    moves = [f"{verb} for {_some(own)}" for verb, own in (("rose", rose), ("fell", fell)) if own]
    sentences = [f"From {findings.later_half} on, complaints {', and '.join(moves)}."][: len(moved)]
    if not places.size:
        steady = f"No single {findings.period} differs clearly from the one before."
        return [*sentences, *[steady][: compared.size]]
    clearest = periods["q"][places, numbers].argmin()
    place, number = places[clearest], numbers[clearest]
    period, now = periods.names[place], periods["adjusted_share"][place, number]
    then = now - periods["change"][place, number]
    which = f"clearest of {places.size:,} changes" if places.size > 1 else "one clear change"
    return [
        *sentences,
        f"The {which} between two {findings.period}s: among like reviews, complaints of "
        f"{_names([findings.themes[number]])} went from {percent(then)} in "
        f"{compared_with(periods)[period]} to {percent(now)} in {period}.",
    ]


def _some(themes: list[Theme]) -> str:
    names = [f"{_names([own])} (by {100 * abs(own.trend):.1f} in 100 reviews)" for own in themes]
    more = [f"{len(names) - _NAMED} more"] if names[_NAMED:] else []
    return listed([*names[:_NAMED], *more])


def theme_notes(findings: ThemeFindings) -> list[str]:
    return [*(note for theme in findings.themes for note in theme.notes), *findings.notes]


def source_sentence(findings: ThemeFindings) -> list[str]:
    if findings.drafted:
        few = " It is short, as few subjects recur." * (len(findings.themes) < FEWEST_THEMES)
        return [f"The themes are a draft, made from the reviews.{few} Edit `{findings.source}`."]
    return [f"The themes are those of `{findings.source}`."] if findings.source else []


def costs_table(findings: ThemeFindings) -> Table:
    def signed(value: float) -> str:
        return "" if math.isnan(value) else f"{value:+z.2f}"

    def span(low: float, high: float) -> str:
        return signed(low) and f"{signed(low)} to {signed(high)}"

    rows = [
        [
            theme.name,
            percent(theme.mention_share),
            percent(theme.complaint_share.value),
            signed(theme.stars.value),
            span(theme.stars.low, theme.stars.high),
            signed(theme.stars_beyond_usual.value),
            signed(theme.stars.value) and f"{theme.stars_lost_per_100:z.1f}",
        ]
        for theme in (findings.themes[number] for number in costliest_first(findings))
    ]
    header = [
        "theme",
        "mention",
        "complain",
        "cost",
        "95% interval",
        "beyond usual",
        "lost per 100",
    ]
    return Table(f"Themes of {findings.dataset}, in {cost_unit(findings)}", header, rows)
