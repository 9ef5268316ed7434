"""Sentences about a dataset's themes, for the page and for the end of a run."""

import math
from collections.abc import Iterable

import numpy as np

from reviewfit.arrays import Floats
from reviewfit.report.prose.points import join_words, rating_unit
from reviewfit.report.prose.reading import printable
from reviewfit.themes.drafting import FEWEST_THEMES
from reviewfit.themes.findings import FINDING_Q, Breakdown, Theme, ThemeFindings
from reviewfit.themes.proportions import FEWEST_REVIEWS

ASSOCIATION = (
    "A cost is an association: how much lower the reviews with a complaint rate than like reviews "
    "without it. It does not promise that mending the fault wins as much back."
)
_MAX_NAMED, _MAX_NAME_LENGTH = 3, 60
_MIN_PRAISE_SHARE, _MIN_PRAISE_REVIEWS = 0.03, 10  # for a theme to count as often praised


def quoted(names: Iterable[str]) -> str:
    return join_words([f"“{printable(name, _MAX_NAME_LENGTH)}”" for name in names])


def percent(share: float) -> str:
    return f"{share:.0%}" if share >= 0.0995 or not share else f"{share:.1%}"


def cost_unit(findings: ThemeFindings) -> str:
    """Return the unit of `stars_lost_per_100`. With the labels 0 and 1, it is one verdict."""
    if findings.label_kind != "stars" and findings.scale == (0, 1):
        return "positive verdicts"
    return rating_unit(findings.scale)


def costliest_first(findings: ThemeFindings) -> dict[int, Theme]:
    """Return the themes by index, in order of falling cost. Those without a cost come last."""
    lost = [theme.stars_lost_per_100 for theme in findings.themes]
    order = sorted(range(len(lost)), key=lambda i: math.inf if math.isnan(lost[i]) else -lost[i])
    return {index: findings.themes[index] for index in order}


def compared_with(periods: Breakdown) -> dict[str, str]:
    """Map each period that has enough reviews to the previous such period."""
    sizes = zip(periods.names, periods.reviews, strict=True)
    large = [name for name, size in sizes if size >= FEWEST_REVIEWS]
    return dict(zip(large[1:], large, strict=False))


def theme_paragraphs(findings: ThemeFindings) -> list[list[str]]:
    """Return paragraphs on the complaints, the segments and the trends, as lists of sentences."""
    if not findings.themes:
        return [findings.doubts]
    if not any(theme.complaints for theme in findings.themes):
        return [["No complaint of any theme was found.", *findings.doubts]]
    return [[*_complaints(findings), *findings.doubts], _segments(findings), _trends(findings)]


def _complaints(findings: ThemeFindings) -> list[str]:
    by_cost = costliest_first(findings).values()
    often = max(_MIN_PRAISE_SHARE, _MIN_PRAISE_REVIEWS / findings.reviews)
    praised = [t for t in by_cost if t.praise_share >= max(often, t.complaint_share.value / 2)]
    praised = sorted(praised, key=lambda theme: -theme.praise_share)[:_MAX_NAMED]
    costly = [theme for theme in by_cost if theme.has_clear_cost][:_MAX_NAMED]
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
    """Return the cost per review of each significant excess of complaints: (segments, themes)."""
    assert findings.segments is not None
    segments = findings.segments
    excess = np.maximum(segments["share"] - segments["expected_share"], 0)
    # A theme without a clear cost still counts, but ranks after all others.
    costs = np.array([-t.stars.value if t.has_clear_cost else 1e-6 for t in findings.themes])
    return np.where(segments["q"] < FINDING_Q, excess * costs, 0)


def _segments(findings: ThemeFindings) -> list[str]:
    if not (segments := findings.segments):
        return []
    by, compared = segments.column, int((~np.isnan(segments["q"])).any(axis=1).sum())
    small = sum(size < FEWEST_REVIEWS for size in segments.reviews)
    if not compared:
        return [f"Comparing by `{by}` takes two values with {FEWEST_REVIEWS} reviews each."]
    too_small = [
        f"Another {small:,} {'is' if small == 1 else 'are'} too small to judge, with under "
        f"{FEWEST_REVIEWS} reviews."
    ] * bool(small)
    if not (costs := excess_costs(findings)).any():
        verdict = f"No `{by}` draws more complaints than chance explains ({compared:,} compared)."
        return [verdict, *too_small]
    row, worse = int(costs.sum(axis=1).argmax()), int(costs.any(axis=1).sum())
    column = int(costs[row].argmax())
    share, expected = (percent(segments[n][row, column]) for n in ("share", "expected_share"))
    return [
        f"Of {compared:,} values of `{by}`, {worse:,} draw{'s' * (worse == 1)} more complaints of "
        f"some theme than chance explains. {quoted([segments.names[row]])} stands out most: "
        f"{share} of its reviews complain of {_names([findings.themes[column]])}, where "
        f"{expected} would be usual.",
        *too_small,
    ]


def _trends(findings: ThemeFindings) -> list[str]:
    if not (periods := findings.periods):
        return []
    if np.isnan(periods["q"]).all() and all(math.isnan(theme.trend_q) for theme in findings.themes):
        return [f"No two {findings.period}s of `{periods.column}` can be compared."]
    moved = [theme for theme in findings.themes if theme.trend_q < FINDING_Q]
    moved.sort(key=lambda theme: -abs(theme.trend))
    rows, columns = np.nonzero(periods["q"] < FINDING_Q)
    compared = np.flatnonzero(~np.isnan(periods["q"]).all(axis=1))
    if not moved and not compared.size:
        return [
            f"No clear change shows between the reviews before {findings.later_half} and since."
        ]
    if not moved and not rows.size:
        first = compared_with(periods)[periods.names[compared[0]]]
        last = periods.names[compared[-1]]
        return [
            f"Nothing changed clearly from {first} to {last}: no theme's complaints rose or fell "
            "by more than chance explains."
        ]
    moves = []
    for verb, sign in (("rose", 1), ("fell", -1)):
        if themes := [theme for theme in moved if sign * theme.trend > 0]:
            moves.append(f"{verb} for {_names_with_trends(themes)}")
    sentences = [f"From {findings.later_half} on, complaints {', and '.join(moves)}."] * bool(moved)
    if not rows.size:
        steady = f"No single {findings.period} differs clearly from the one before."
        return [*sentences, steady] if compared.size else sentences
    clearest = periods["q"][rows, columns].argmin()
    row, column = rows[clearest], columns[clearest]
    period, now = periods.names[row], periods["adjusted_share"][row, column]
    then = now - periods["change"][row, column]
    which = f"clearest of {rows.size:,} changes" if rows.size > 1 else "one clear change"
    return [
        *sentences,
        f"The {which} between two {findings.period}s: among like reviews, complaints of "
        f"{_names([findings.themes[column]])} went from {percent(then)} in "
        f"{compared_with(periods)[period]} to {percent(now)} in {period}.",
    ]


def _names_with_trends(themes: list[Theme]) -> str:
    names = [f"{_names([t])} (by {100 * abs(t.trend):.1f} in 100 reviews)" for t in themes]
    more = [f"{len(names) - _MAX_NAMED} more"] if names[_MAX_NAMED:] else []
    return join_words([*names[:_MAX_NAMED], *more])


def theme_notes(findings: ThemeFindings) -> list[str]:
    return [*(note for theme in findings.themes for note in theme.notes), *findings.notes]


def source_sentence(findings: ThemeFindings) -> list[str]:
    if findings.drafted:
        few = " It is short, as few subjects recur." * (len(findings.themes) < FEWEST_THEMES)
        return [f"The themes are a draft, made from the reviews.{few} Edit `{findings.source}`."]
    return [f"The themes are those of `{findings.source}`."] if findings.source else []
