"""What was found of themes, in plain sentences, for the page and for the end of a run."""

import math
from collections.abc import Iterable

import numpy as np

from reviewfit.arrays import Floats
from reviewfit.report.formats import Table
from reviewfit.report.points import listed
from reviewfit.report.reading_text import printable
from reviewfit.report.theme_tables import compared_with, costliest_first
from reviewfit.report.verdict import MOST_STARS
from reviewfit.themes.findings import FINDING, Theme, ThemeFindings
from reviewfit.themes.judging import FOLDS, MOST_TRAINED_ON
from reviewfit.themes.proportions import FEWEST_REVIEWS

ASSOCIATION = (
    "A cost is an association: how much lower the reviews with a complaint rate than like reviews "
    "without it. It does not promise that mending the fault wins as much back."
)
_NAMED, _LONGEST_NAME = 3, 60


def quoted(names: Iterable[str]) -> str:
    return listed([f"“{printable(name, _LONGEST_NAME)}”" for name in names])


def percent(share: float) -> str:
    return f"{share:.0%}" if share >= 0.0995 or not share else f"{share:.1%}"


def cost_unit(findings: ThemeFindings) -> str:
    """Of `stars_lost_per_100`. With two classes, 0 and 1, a whole step is one good review."""
    if findings.label_kind != "stars" and findings.scale == (0, 1):
        return "good reviews"
    return "stars" if findings.scale[1] <= MOST_STARS else "points"


def theme_paragraphs(findings: ThemeFindings) -> list[list[str]]:
    """What, where and since when."""
    if not any(theme.complaints for theme in findings.themes):
        return [["No review complains of any theme."]]
    return [tell(findings) for tell in (_complaints, _segments, _trends)]


def _complaints(findings: ThemeFindings) -> list[str]:
    by_cost = [findings.themes[number] for number in costliest_first(findings)]
    by_praise = sorted(by_cost, key=lambda theme: -theme.praise_share)
    praised = [own for own in by_praise if own.praise_share > own.complaint_share.value][:_NAMED]
    costly = [theme for theme in by_cost if theme.stars.high < 0][:_NAMED]
    sentences = [f"People most often praise {_names(praised)}."] if praised else []
    if all(math.isnan(theme.stars.high) for theme in by_cost):
        return [*sentences, "These reviews do not show what any complaint costs."]
    if not costly:
        return [*sentences, "No theme's complaints go with a clearly lower rating."]
    first, lead = (
        costly[0],
        "complaints that cost most are" if costly[1:] else "costly complaint is",
    )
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
    # A theme of no known cost still counts, if only a little.
    costs = np.fmax([-theme.stars.value for theme in findings.themes], 1e-3)
    return np.where(segments["q"] < FINDING, excess * costs, 0)


def _segments(findings: ThemeFindings) -> list[str]:
    if not (segments := findings.segments):
        return []
    by, judged = segments.column, int((~np.isnan(segments["q"])).any(axis=1).sum())
    small = sum(size < FEWEST_REVIEWS for size in segments.reviews)
    if not judged:
        return [f"No `{by}` can be compared: that takes {FEWEST_REVIEWS} reviews on each side."]
    too_small = [
        f"Another {small:,} {'is' if small == 1 else 'are'} too small to judge, with under "
        f"{FEWEST_REVIEWS} reviews."
    ][:small]
    if not (costs := excess_costs(findings)).any():
        return [
            f"By `{by}`, none of {judged:,} draws more complaints than chance explains.",
            *too_small,
        ]
    place, worse = int(costs.sum(axis=1).argmax()), int(costs.any(axis=1).sum())
    number = int(costs[place].argmax())
    share, expected = (percent(segments[n][place, number]) for n in ("share", "expected_share"))
    return [
        f"By `{by}`, {worse:,} of {judged:,} draw{'s' * (worse == 1)} more complaints of some "
        f"theme than chance explains. {quoted([segments.names[place]])} stands out most: {share} "
        f"of its reviews complain of {_names([findings.themes[number]])}, against {expected} of "
        "all reviews of their length.",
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
    if not moved and not places.size:
        return [
            f"Nothing changed from {periods.names[0]} to {periods.names[-1]}: no theme's "
            "complaints rose or fell by more than chance explains."
        ]
    rose, fell = ([theme for theme in moved if sign * theme.trend > 0] for sign in (1, -1))
    moves = [f"{verb} for {_some(own)}" for verb, own in (("rose", rose), ("fell", fell)) if own]
    sentences = [f"From {findings.later_half} on, complaints {', and '.join(moves)}."][: len(moved)]
    if not places.size:
        return [*sentences, f"No single {findings.period} differs clearly from the one before."]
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
    names = [_names([theme]) for theme in themes]
    return listed(
        names if len(names) <= _NAMED + 1 else [*names[:_NAMED], f"{len(names) - _NAMED} more"]
    )


def theme_notes(findings: ThemeFindings) -> list[str]:
    return [*(note for theme in findings.themes for note in theme.notes), *findings.notes]


def source_sentence(findings: ThemeFindings) -> list[str]:
    if findings.drafted:
        return [f"The themes are a draft, made from the reviews. Edit them in `{findings.source}`."]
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


def methods_paragraph(findings: ThemeFindings) -> str:
    by = findings.segments.column if findings.segments and findings.controlled else None
    sentences = [
        f"The themes of {findings.dataset} were counted in {findings.reviews:,} reviews, neutral "
        "ones included. A review complains of a theme if one of its words is in a negative "
        "sentence. Sentences were judged by logistic regression on the tf-idf of words and "
        f"bigrams, cross-fitted in {FOLDS} folds to up to {MOST_TRAINED_ON:,} reviews"
        + (f" (AUC {findings.auc:.2f} on whole reviews)." if findings.auc else "."),
        "Costs are least-squares coefficients of the rating on all complaints, the other negative "
        f"sentences{f', `{by}`' if by else ''} and the review's length, with cluster-robust "
        "intervals.",
    ]
    if findings.segments or findings.periods:
        sentences.append(
            "Shares were compared among reviews of like length by G-tests, discounted for copies "
            f"and groups. A finding has a Benjamini-Hochberg q under {FINDING} within its table."
        )
    return " ".join(sentences)
