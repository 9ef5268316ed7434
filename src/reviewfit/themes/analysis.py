"""Compute a dataset's findings from the tally of its themes, with notes on their reliability."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from reviewfit.arrays import Bools, Floats, Ints
from reviewfit.config.specs import ThemeSpec
from reviewfit.config.theme_lists import entries_of, is_example, is_praise
from reviewfit.corpus.splits import group_or_alone
from reviewfit.themes.divisions import Division
from reviewfit.themes.findings import (
    FEWEST_REVIEWS,
    FINDING_Q,
    Breakdown,
    Interval,
    Texts,
    Theme,
    ThemeFindings,
    Trend,
)
from reviewfit.themes.periods import compare_periods, find_trends
from reviewfit.themes.proportions import (
    FEWEST_COMPLAINTS,
    Groupings,
    compare_segments,
    effective_number,
    estimate_costs,
    overall_share,
    renumber,
)
from reviewfit.themes.tagger import COMPLAINT, PRAISE
from reviewfit.themes.tally import Tally, ThemeReviews

_REVIEWS_FOR_FINER_STRATA = 10_000
_MOST_LISTED = 5000  # with more segments than this, those too small to test are not listed
_LARGE_CHANGE = 0.1  # a share that doubles or halves by this much is never called unchanged
_OVERLAP = 0.9  # a theme gets a note if it shares this much of its complaints with another
_WEAK_AUC, _FEW_GROUPS = 0.75, 10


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
        note = (
            f"No themes could be drafted: no subject recurs in the {tally.negative.sum():,} "
            "complaints. List the themes yourself, as in `noise: [nois*, loud*]`."
        )
        return replace(findings, doubts=[note, *_method_notes(tally)])
    copies = renumber(reviews.copies) if spec.copies_are_one else np.arange(reviews.rows.size)
    groups = renumber(group_or_alone(reviews.group)) if (reviews.group >= 0).any() else None
    groupings, strata = Groupings(copies, groups), _length_strata(reviews.length, tally.clauses)
    segment = uniform = np.zeros_like(strata)
    trends = [[Trend()] * len(lists)] * 2
    if segments:
        table = _by_segment(complaints, segments, strata, groupings, reviews.y)
        findings = replace(findings, segments=table, notes=[*_segment_notes(segments, table)])
        if not segments.nearly_unique:
            segment, findings = segments.number, replace(findings, adjusted_for=segments.column)
    if periods:
        controls = {"": (uniform, uniform, groupings), "adjusted_": (strata, segment, groupings)}
        table = _by_period(complaints, periods, controls, reviews.y)
        findings = replace(findings, periods=table, notes=findings.notes + periods.notes)
        trends = [find_trends(complaints, periods, *control) for control in controls.values()]

    def costs_controlling_for(negative_clauses: Ints) -> Floats:
        controls = np.log([1 + negative_clauses, np.maximum(reviews.length, 1)]).T
        return estimate_costs(reviews.y, complaints, controls, segment, groupings)

    stars, beyond_usual = map(costs_controlling_for, (tally.negative_of_no_theme, tally.negative))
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
            notes=[*_theme_notes(tally, number, stars[number] if findings.is_rated else None)],
        )
        for number, (name, words) in enumerate(lists.items())
    ]
    doubts = [*_method_notes(tally), *_group_notes(groupings)]
    return replace(findings, themes=themes, doubts=doubts)


def unhappy_reviews(reviews: ThemeReviews, tally: Tally) -> tuple[Bools, Bools]:
    """Mark the unhappy reviews, and those of them that complain of no theme."""
    unhappy = tally.negative > 0 if reviews.account.kind == "unrated" else reviews.leaning < 0
    return unhappy, unhappy & ~tally.complaints.any(axis=1)


def _length_strata(tokens: Ints, clauses: Ints) -> Ints:
    """Return each review's stratum of similar length, because longer reviews complain of more.

    A stratum spans 40% in tokens and 20% in clauses. Strata are narrower in a large dataset,
    where the differences within one would become significant.
    """
    per_doubling = 4 * int(np.clip(np.cbrt(tokens.size / _REVIEWS_FOR_FINER_STRATA) + 1, 1, 4))
    by_tokens = (2 * np.log2(np.maximum(tokens, 1))).astype(int)
    by_clauses = (per_doubling * np.log2(np.maximum(clauses, 1))).astype(int)
    return renumber(1024 * by_tokens + by_clauses)


def _by_segment(
    complaints: Bools, segments: Division, strata: Ints, groupings: Groupings, y: Floats
) -> Breakdown:
    fields: dict[str, Floats | Texts] = {}
    for prefix, control in ("unadjusted_", 0 * strata), ("", strata):
        shares = compare_segments(complaints, segments.number, control, groupings)
        verdicts = _verdicts(segments, shares.q, shares.share - shares.expected_share)
        fields |= {prefix + "q": shares.q, prefix + "verdict": verdicts}
    return _breakdown(segments, y, fields | shares._asdict(), not segments.nearly_unique)


def _by_period(
    complaints: Bools, periods: Division, tests: dict[str, tuple[Ints, Ints, Groupings]], y: Floats
) -> Breakdown:
    """Return the table of periods. `tests` has the prefix of each comparison's columns."""
    fields: dict[str, Floats | Texts] = {}
    for prefix, control in tests.items():
        shares = compare_periods(complaints, periods.number, *control)
        share, change = shares.share, shares.change
        is_large = np.abs(change) >= np.maximum(np.minimum(share, share - change), _LARGE_CHANGE)
        is_likely = is_large | (shares.change_low * shares.change_high > 0)
        maybe = np.where(change > 0, "maybe_worse", "maybe_better")
        unproven = np.where(is_likely, maybe, "no_change")
        fields[prefix + "verdict"] = _verdicts(periods, shares.q, change, unproven)
        fields |= {prefix + name: values for name, values in shares._asdict().items()}
    fields["share"] = np.transpose(list(map(periods.means, complaints.T)))  # of small periods too
    return _breakdown(periods, y, fields, list_small=True)


def _verdicts(
    division: Division, q: Floats, excess: Floats, otherwise: str | Texts = "no_difference"
) -> Texts:
    """Return a word for each cell. It is empty if nothing could be compared."""
    conditions = [division.sizes[:, None] < FEWEST_REVIEWS, np.isnan(q), q >= FINDING_Q, excess > 0]
    return np.select(conditions, ["too_few_reviews", "", otherwise, "worse"], "better")


def _breakdown(
    division: Division, y: Floats, fields: dict[str, Floats | Texts], list_small: bool
) -> Breakdown:
    reviews = division.sizes
    list_small &= reviews.size <= _MOST_LISTED
    listed = np.flatnonzero(list_small | (reviews >= FEWEST_REVIEWS))
    return Breakdown(
        column=division.column,
        names=[division.names[number] for number in listed],
        steps=division.steps[listed].tolist(),
        reviews=reviews[listed].tolist(),
        ratings=division.means(y)[listed].tolist(),
        fields={name: values[listed].tolist() for name, values in fields.items()},
        unit=division.unit,
        cut_off=division.cut_off,
    )


def _group_notes(groupings: Groupings) -> Iterator[str]:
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


def _method_notes(tally: Tally) -> Iterator[str]:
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


def _segment_notes(segments: Division, listed: Breakdown) -> Iterator[str]:
    by, count = segments.column, len(segments.names)
    yield from segments.notes
    if segments.nearly_unique:
        yield (
            f"`{by}` is nearly unique: it has {count:,} values in {segments.number.size:,} "
            "reviews. Nothing is adjusted for it. Give `by` a column that many reviews share."
        )
    if count == 1:
        yield f"All reviews have one `{by}`, so there are no segments to compare."
    if left_out := count - len(listed.names):
        yield f"Segments of under {FEWEST_REVIEWS} reviews are not listed: {left_out:,}."


def _theme_notes(tally: Tally, number: int, cost: Floats | None) -> Iterator[str]:
    """Yield the notes of one theme. Unrated reviews have no `cost`."""
    lists, complaints = tally.tagger.lists, tally.complaints
    name, entries = list(lists)[number], zip(entries_of(lists), tally.matched, strict=True)
    absent = [entry for (theme, entry), held in entries if theme == number and not held]
    if not tally.mentions[:, number].any():
        yield f"The theme “{name}” matches nothing: no review holds `{'`, `'.join(absent)}`."
        return
    if lists[name] and (words := [f"`{entry}`" for entry in absent if not is_example(entry)]):
        yield f"In the theme “{name}”, no review holds {', '.join(words)}."
    sizes, shared = complaints.sum(axis=0), complaints[complaints[:, number]].sum(axis=0)
    if cost is not None and not is_praise(name):
        if sizes[number] < FEWEST_COMPLAINTS:
            yield f"The cost of “{name}” is unknown: it has under {FEWEST_COMPLAINTS} complaints."
        elif np.isnan(cost[0]):
            yield f"The cost of “{name}” cannot be told from other themes, `by` or length."
        elif np.isnan(cost[1]):
            yield f"The cost of “{name}” rests on one group of reviews, and has no interval."
    for other, other_name in enumerate(lists):
        is_larger = (sizes[other], -other) > (sizes[number], -number)
        if is_larger and shared[other] >= max(_OVERLAP * sizes[number], 2 * FEWEST_COMPLAINTS):
            yield (
                f"The themes “{name}” and “{other_name}” overlap: "
                f"{shared[other] / sizes[number]:.0%} of the reviews that complain of the first "
                "complain of the second. Join them, or give each its own words."
            )
