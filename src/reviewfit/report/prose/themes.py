"""Phrases and notes about a dataset's themes, which the page, the tables and the terminal share."""

import re
from calendar import month_name
from collections.abc import Iterable

import numpy as np

from reviewfit.report.prose.points import join_words, rating_unit
from reviewfit.report.prose.reading import drop_reasons, printable
from reviewfit.report.tables.notes import SYNTHETIC
from reviewfit.themes.findings import Theme, ThemeFindings

ASSOCIATION = (
    "The effects on the rating compare similar reviews with and without a complaint. Each is an "
    "association, so fixing the problem may raise the rating by less."
)
_MAX_NAME_LENGTH = 60


def quoted(names: Iterable[str]) -> str:
    return join_words([f"“{printable(name, _MAX_NAME_LENGTH)}”" for name in names])


def percent(share: float) -> str:
    if 0 < share < 0.0005:
        return "under 0.1%"
    return f"{share:.0%}" if share >= 0.0995 or not share else f"{share:.1%}"


def counted(reviews: int) -> str:
    return f"{reviews:,} review{'s' * (reviews != 1)}"


def cost_unit(findings: ThemeFindings) -> str:
    return "percentage points" if findings.has_two_classes else rating_unit(findings.account.scale)


def in_cost_unit(findings: ThemeFindings, difference: float) -> float:
    """Return a difference of mean labels in the unit that `cost_unit` names."""
    low, high = findings.account.scale
    return 100 * difference / (high - low) if findings.has_two_classes else difference


def cost_text(findings: ThemeFindings, difference: float) -> str:
    """Return the size of a difference, with enough decimals that it does not look like zero."""
    size = abs(in_cost_unit(findings, difference))
    return f"{size:.{1 if size >= 0.995 else 2 if size >= 0.01 else 3}f}"


def reviews_phrase(findings: ThemeFindings, reviews: int, rating: float) -> str:
    low, high = findings.account.scale
    if findings.has_two_classes:
        return f"{counted(reviews)}, {percent((rating - low) / (high - low))} positive"
    return counted(reviews) + f", rated {rating:.1f} out of {high:g} on average" * findings.is_rated


def left_out_sentences(findings: ThemeFindings) -> list[str]:
    account, reasons = findings.account, drop_reasons(findings.account)
    left_out = f"Of {account.read:,} rows, these were left out: {reasons.replace('_', ' ')}."
    return [left_out] * bool(reasons) + [SYNTHETIC] * account.synthetic


def period_phrase(findings: ThemeFindings, period: str) -> str:
    """Return a period's name as it follows the word "in"."""
    if period in ("earlier", "new"):
        return f"the {period} reviews"
    is_cut = findings.periods and findings.periods.is_incomplete(period)
    spelled = re.sub(r"(\d+)-(\d\d)", lambda date: f"{month_name[int(date[2])]} {date[1]}", period)
    return re.sub(r"(\d+)-(Q\d)", r"\2 \1", spelled).replace("–", " to ") + " so far" * bool(is_cut)


def incomplete_sentence(findings: ThemeFindings) -> list[str]:
    periods = findings.periods
    if not (periods and periods.cut_off):
        return []
    return [f"The reviews end on {periods.cut_off}, before the end of that {periods.unit}."]


def costliest_first(findings: ThemeFindings) -> dict[int, Theme]:
    """Return the themes of complaint by index. Those without a cost come last, by their share."""
    lost = [theme.cost for theme in findings.themes]
    order = np.lexsort(-np.array([[theme.complaints for theme in findings.themes], lost])).tolist()
    return {n: findings.themes[n] for n in order if not findings.themes[n].is_praise}


def theme_notes(findings: ThemeFindings) -> list[str]:
    return [*(note for theme in findings.themes for note in theme.notes), *findings.notes]


def source_sentence(findings: ThemeFindings) -> list[str]:
    if findings.drafted:
        return [f"The themes are a draft, made from the reviews. Edit `{findings.source}`."]
    return [f"The themes are those of `{findings.source}`."] if findings.source else []
