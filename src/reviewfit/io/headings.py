"""Recognise columns by their names. The known names and words are in headings.toml."""

import re
import tomllib
from collections.abc import Collection, Iterable, Sequence
from functools import lru_cache
from pathlib import Path

from reviewfit.config.specs import Source

_NAMES = tomllib.loads(Path(__file__).with_suffix(".toml").read_text(encoding="utf-8"))
TEXTS, LABELS = ([frozenset(tier.split()) for tier in _NAMES[key]] for key in ("texts", "labels"))
PAIRS, WORDS = _NAMES["pairs"], _NAMES["words"]
HAS_TEXT, HAS_BOTH = 2, 3  # values of `name_score`: a text alone, and a text with a label


def normalise(name: str) -> str:
    return re.sub(r"[\W_]+", "", name.casefold())


@lru_cache(maxsize=4096)
def mentions(name: str, words: str) -> bool:
    """Return True if a word of the name matches the pattern `words`. Camel case is split too."""
    spaced = re.sub(r"[\W_]+|(?<=[a-z])(?=[A-Z])", " ", name[:200].removesuffix(".label"))
    return re.search(rf"\b(?:{words})\b", spaced.strip().casefold()) is not None


def is_known(name: str, tiers: Iterable[frozenset[str]]) -> bool:
    """Return True if the name is in a tier, even as `Rating (1-5)` or Apple's `im:rating.label`."""
    return len(name) < 80 and any(_base_name(name) in tier for tier in tiers)


@lru_cache(maxsize=4096)
def _base_name(name: str) -> str:
    return normalise(re.sub(r"\(.*\)|^im:|\.label$", "", name))


def by_name(names: Collection[str], tiers: Sequence[frozenset[str]]) -> list[str]:
    """Return the names in the first tier that has any. `review.text` also matches as `text`."""
    last_keys = {name: re.split("[./]", name.removesuffix(".label"))[-1] for name in names}
    for tier in tiers:
        matches = [name for name in names if is_known(name, [tier])]
        if matches := matches or [name for name in names if is_known(last_keys[name], [tier])]:
            return matches
    return []


def find_column(name: str, columns: Collection[str]) -> str | None:
    """Return the column with exactly this name, or else one that differs in case or spacing."""
    if name in columns:
        return name
    normal = normalise(name)
    return next((column for column in columns if normal and normalise(column) == normal), None)


def name_score(names: Iterable[str], source: Source) -> int:
    """Score the names as the fields of a review: 2 for a text's name, plus 1 for a label's."""
    names = [name for name in names if len(name) < 200]
    keys = [*(source.text or ()), *([source.join.key] if source.join else ())]
    has_text = any(is_known(n, TEXTS) for n in names) or any(find_column(k, names) for k in keys)
    has_label = any(is_known(name, LABELS) for name in names)
    return 2 * has_text + bool(has_label or (source.label and find_column(source.label, names)))


def is_question(name: str) -> bool:
    return ("?" in name or mentions(name, WORDS["question"])) and not mentions(name, WORDS["reply"])


def pros_and_cons(names: Sequence[str]) -> dict[str, list[str]]:
    """Return the columns under the keys `pros` and `cons`. A key without columns is left out."""
    for number, halves in enumerate(PAIRS):
        pros, cons = ({name for name in names if mentions(name, half)} for half in halves)
        if number:  # "What did you not like?" has the word for the other side
            negated = {name for name in pros if mentions(name, WORDS["negated"])}
            pros, cons = pros - negated, cons | negated
        sides = {"pros": pros - cons, "cons": cons - pros}
        # Words such as `good` and `best` are ambiguous, unless both columns are there.
        if (all if number else any)(sides.values()):
            return {side: sorted(held, key=names.index) for side, held in sides.items() if held}
    return {}
