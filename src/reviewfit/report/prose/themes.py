"""Sentences about a dataset's themes, for the page and for the end of a run."""

import math
from collections.abc import Iterable

import numpy as np

from reviewfit.arrays import Floats
from reviewfit.config.theme_lists import PRAISE_SUFFIX
from reviewfit.report.prose.points import join_words, rating_unit
from reviewfit.report.prose.reading import printable
from reviewfit.themes.findings import (
    FEWEST_REVIEWS,
    FEWEST_THEMES,
    FINDING_Q,
    Breakdown,
    Theme,
    ThemeFindings,
    Trend,
)

ASSOCIATION = (
    "A cost is an association: how much lower the reviews with a complaint are rated than similar "
    "reviews without it. Fixing the problem may not raise the ratings by as much."
)
_MAX_NAMED, _MAX_NAME_LENGTH = 3, 60
_MIN_PRAISE_SHARE, _MIN_PRAISE_REVIEWS = 0.03, 10  # for a theme to count as often praised


def quoted(names: Iterable[str]) -> str:
    return join_words([f"“{printable(name, _MAX_NAME_LENGTH)}”" for name in names])


def percent(share: float) -> str:
    return f"{share:.0%}" if share >= 0.0995 or not share else f"{share:.1%}"


def cost_unit(findings: ThemeFindings) -> str:
    """Return the unit of `stars_lost_per_100`. With the labels 0 and 1, it is one verdict."""
    if findings.account.kind != "stars" and findings.account.scale == (0, 1):
        return "positive verdicts"
    return rating_unit(findings.account.scale)


def costliest_first(findings: ThemeFindings) -> dict[int, Theme]:
    """Return the themes of complaint by index. Those without a cost come last, by their share."""
    lost = [theme.stars_lost_per_100 for theme in findings.themes]
    order = np.lexsort(-np.array([[theme.complaints for theme in findings.themes], lost])).tolist()
    return {
        index: findings.themes[index] for index in order if not findings.themes[index].is_praise
    }


def adjustment(findings: ThemeFindings) -> str:
    by = f" and `{findings.segments.column}`" if findings.segments and findings.controlled else ""
    return f"Among reviews of the same length{by}"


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
        others = f"No theme has a complaint, and {findings.others:,} reviews have other complaints."
        return [[*_praise(findings), others, *findings.doubts]]
    share = percent(findings.others / findings.reviews)
    others = f"Of all reviews, {share} have a complaint that fits no theme."
    opening = [*_praise(findings), *_complaints(findings), others, *findings.doubts]
    return [opening, _segments(findings), _over_time(findings)]


def _praise(findings: ThemeFindings) -> list[str]:
    often = max(_MIN_PRAISE_SHARE, _MIN_PRAISE_REVIEWS / findings.reviews)
    praised = [theme for theme in findings.themes if theme.is_praise]
    if not (praised or findings.drafted):  # a draft's other themes are named after problems
        praised = findings.themes
    praised = [t for t in praised if t.praise_share >= max(often, t.complaint_share.value / 2)]
    praised = sorted(praised, key=lambda theme: -theme.praise_share)[:_MAX_NAMED]
    return [f"People often praise {_names(praised)}."] if praised else []


def _complaints(findings: ThemeFindings) -> list[str]:
    by_cost = costliest_first(findings).values()
    if not (costly := [theme for theme in by_cost if theme.has_clear_cost][:_MAX_NAMED]):
        common = sorted(by_cost, key=lambda theme: -theme.complaints)[:_MAX_NAMED]
        shares = [
            f"{_names([t])} ({percent(t.complaint_share.value)})" for t in common if t.complaints
        ]
        unclear = ["No theme's complaints go with a clearly lower rating."] * findings.is_rated
        return [f"Most often, reviews complain of {join_words(shares)}.", *unclear]
    first = costly[0]
    lead = "complaints that cost most are" if costly[1:] else "one costly complaint is"
    return [
        f"The {lead} about {_names(costly)}.",
        f"{percent(first.complaint_share.value)} of the reviews complain of {_names([first])}, "
        f"which goes with {first.stars_lost_per_100:.1f} {cost_unit(findings)} lost in every 100 "
        "reviews.",
    ]


def _names(themes: Iterable[Theme]) -> str:
    return quoted(theme.name.removesuffix(PRAISE_SUFFIX) for theme in themes)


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
        f"Values with fewer than {FEWEST_REVIEWS} reviews are not compared ({small:,} of them)."
    ] * bool(small)
    if not (costs := excess_costs(findings)).any():
        verdict = (
            f"Of {compared:,} values of `{by}`, none has clearly more complaints than the rest."
        )
        if (segments.segment_verdicts("unadjusted_") == "worse").any():
            verdict = f"Some values of `{by}` draw more complaints, but they have longer reviews."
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


def _over_time(findings: ThemeFindings) -> list[str]:
    if not (periods := findings.periods):
        return []
    if all(math.isnan(theme.trend.q) for theme in findings.themes) and np.isnan(periods["q"]).all():
        return [f"No two {findings.period}s of `{periods.column}` can be compared."]
    steady = "No theme's complaints rose or fell clearly over time."
    return [*_trends(findings), *_steps(findings, periods)] or [steady]


def trend_phrase(trend: Trend) -> str:
    if not trend.direction:
        return "show no clear trend"
    return (
        f"{'rose' if trend.change > 0 else 'fell'} from {percent(trend.first)} in {trend.start} "
        f"to {percent(trend.last)} in {trend.end}"
    )


def _trends(findings: ThemeFindings) -> list[str]:
    moved = [t for t in findings.themes if t.trend.direction or t.adjusted_trend.direction]
    moved.sort(key=lambda theme: (not theme.trend.direction, -abs(theme.trend.change)))
    sentences = []
    for theme in moved[:_MAX_NAMED]:
        sentences.append(f"Complaints of {_names([theme])} {trend_phrase(theme.trend)}.")
        if theme.adjusted_trend.direction != theme.trend.direction:
            sentences.append(f"{adjustment(findings)}, they {trend_phrase(theme.adjusted_trend)}.")
    return sentences + ["The report's charts show further trends."] * (len(moved) > _MAX_NAMED)


def _steps(findings: ThemeFindings, periods: Breakdown) -> list[str]:
    """Describe the clearest change between two periods, unless a trend says the same."""
    plain, adjusted = periods.period_verdicts(), periods.period_verdicts("adjusted_")
    is_latest = np.isin(periods.names, list(compared_with(periods))[-1:])[:, None]
    is_clear, is_possible = periods["q"] < FINDING_Q, np.char.startswith(plain, "maybe")
    shown = is_clear if is_clear.any() else is_latest & is_possible
    if not shown.any():
        return []
    row, column = np.unravel_index(np.where(shown, periods["q"], np.inf).argmin(), shown.shape)
    theme, period, now = findings.themes[column], periods.names[row], periods["share"][row, column]
    earlier, then = compared_with(periods)[period], now - periods["change"][row, column]
    if theme.trend.direction and (theme.trend.start, theme.trend.end) == (earlier, period):
        return []
    move = (
        f"complaints of {_names([theme])} went from {percent(max(then, 0))} in {earlier} to "
        f"{percent(now)} in {period}"
    )
    if not is_clear.any():
        return [f"Lately, {move}, but that could still be chance."]
    sentences = [f"In the clearest change between two {findings.period}s, {move}."]
    if adjusted[row, column] != plain[row, column]:
        is_reversed = adjusted[row, column] in ("worse", "better")
        outcome = "went the other way" if is_reversed else "is not clear"
        sentences.append(f"{adjustment(findings)}, that change {outcome}.")
    return sentences


def theme_notes(findings: ThemeFindings) -> list[str]:
    return [*(note for theme in findings.themes for note in theme.notes), *findings.notes]


def source_sentence(findings: ThemeFindings) -> list[str]:
    if findings.drafted:
        few = " It is short, as few subjects recur." * (len(findings.themes) < FEWEST_THEMES)
        return [f"The themes are a draft, made from the reviews.{few} Edit `{findings.source}`."]
    return [f"The themes are those of `{findings.source}`."] if findings.source else []
