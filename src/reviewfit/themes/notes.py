"""Warnings and notes about the reliability of the theme findings."""

from collections.abc import Iterator
from itertools import combinations

import numpy as np

from reviewfit.arrays import Bools, Floats
from reviewfit.config.theme_lists import entries_of, is_example, is_praise
from reviewfit.themes.costs import FEWEST_COMPLAINTS
from reviewfit.themes.divisions import Division
from reviewfit.themes.findings import FEWEST_REVIEWS, RUN, Breakdown
from reviewfit.themes.proportions import Groupings, effective_number
from reviewfit.themes.tally import Tally

_OVERLAP = 0.9  # a theme gets a note if it shares this much of its complaints with another
_WEAK_AUC, _FEW_GROUPS = 0.75, 10


def empty_draft_note(tally: Tally) -> str:
    return (
        f"No themes could be drafted, because no subject recurs in the {tally.negative.sum():,} "
        "complaints. List the themes yourself, as in `noise: [nois*, loud*]`."
    )


def group_notes(groupings: Groupings) -> Iterator[str]:
    advice_by_kind = {
        "families of copies": "If they are separate reviews, set `duplicates: ignore`.",
        "groups of `split.group`": "Without that key, they would count as separate reviews.",
    }
    for groups, (kind, advice) in zip(groupings, advice_by_kind.items(), strict=True):
        number = np.inf if groups is None else effective_number(np.bincount(groups) * 1.0)
        if number < _FEW_GROUPS:
            yield (
                f"The reviews are worth only {number:.0f} {kind}, so intervals are wide and even "
                f"a large difference may go unfound. {advice}"
            )


def method_notes(tally: Tally) -> Iterator[str]:
    """Warn if the clauses were judged without an encoder."""
    if tally.tagger.encoder:
        return
    yield (
        "No encoder was used, so these themes come from the rougher method. It matches only their "
        "keywords, and it misses many complaints, especially new ones."
    )
    if tally.tagger.hub_unreachable:
        yield (
            "The Hugging Face hub could not be reached. For better results, connect and run again "
            "with `--forcerun sentences`."
        )
    if (auc := tally.tagger.auc or 0.5) < _WEAK_AUC:
        yield f"The model learned little from these reviews (AUC {auc:.2f}), so check the quotes."


def segment_notes(segments: Division, listed: Breakdown) -> Iterator[str]:
    by, count = segments.column, len(segments.names)
    if segments.nearly_unique:
        yield (
            f"`{by}` is nearly unique: it has {count:,} values in {segments.number.size:,} "
            "reviews. Nothing is adjusted for it. Give `by` a column that many reviews share."
        )
    if count == 1:
        yield f"All reviews have one `{by}`, so there are no segments to compare."
    if left_out := count - len(listed.names):
        yield f"Segments of under {FEWEST_REVIEWS} reviews are not listed: {left_out:,}."


def period_notes(periods: Breakdown) -> Iterator[str]:
    unit, is_tested = periods.unit, bool(periods.compared_with)
    if unit == RUN and not is_tested:
        yield (
            f"Comparing two runs takes {FEWEST_REVIEWS} earlier reviews and as many new ones. "
            f"There are {periods.reviews[0]:,} earlier and {sum(periods.reviews[1:]):,} new."
        )
    elif len(periods.names) == 1:
        advice = " Set a shorter `period`, such as `month`." * (unit != "month")
        yield f"All dates fall in one {unit}, {periods.names[0]}, so none can change.{advice}"
    elif not is_tested:
        yield f"No two {unit}s have {FEWEST_REVIEWS} reviews each. Try another `period`."
    elif np.isnan(periods["adjusted_change"]).all() and periods["share"].any():
        yield "The periods have too few segments, lengths or groups in common to adjust for them."


def theme_notes(tally: Tally, stars: Floats | None) -> list[list[str]]:
    """Return a list of notes for each theme. Unrated reviews have no `stars`."""
    names = list(tally.tagger.lists)
    by_theme = [list(_list_and_cost_notes(n, name, tally, stars)) for n, name in enumerate(names)]
    for fewer, more, share in _overlaps(tally.complaints):
        by_theme[fewer].append(
            f"The themes “{names[fewer]}” and “{names[more]}” overlap: {share:.0%} of the reviews "
            "that complain of the first complain of the second. They are hard to tell "
            "apart. Join them, or give each its own words."
        )
    return by_theme


def _list_and_cost_notes(
    number: int, name: str, tally: Tally, stars: Floats | None
) -> Iterator[str]:
    entries = zip(entries_of(tally.tagger.lists), tally.matched, strict=True)
    absent = [entry for (theme, entry), held in entries if theme == number and not held]
    if not tally.mentions[:, number].any():
        yield f"The theme “{name}” matches nothing: no review holds `{'`, `'.join(absent)}`."
        return
    if tally.tagger.lists[name] and (words := [f"`{e}`" for e in absent if not is_example(e)]):
        yield f"In the theme “{name}”, no review holds {', '.join(words)}."
    if stars is None or is_praise(name):
        return
    if tally.complaints[:, number].sum() < FEWEST_COMPLAINTS:
        yield f"The cost of “{name}” is unknown: it has fewer than {FEWEST_COMPLAINTS} complaints."
    elif np.isnan(stars[number, 0]):
        yield f"The cost of “{name}” cannot be told from other themes, `by` or length."
    elif np.isnan(stars[number, 1]):
        yield f"The cost of “{name}” rests on one group of reviews, and has no interval."


def _overlaps(complaints: Bools) -> Iterator[tuple[int, int, float]]:
    """Yield (smaller theme, larger theme, share of the smaller's complaints that both have)."""
    indicators = complaints.astype(np.float32)
    both = indicators.T @ indicators
    for pair in combinations(range(len(both)), 2):
        more, fewer = sorted(pair, key=lambda theme: -both[theme, theme])
        if both[fewer, more] >= max(_OVERLAP * both[fewer, fewer], 2 * FEWEST_COMPLAINTS):
            yield fewer, more, float(both[fewer, more] / both[fewer, fewer])
