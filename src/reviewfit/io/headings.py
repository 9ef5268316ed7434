"""What a column's name says. The words are in headings.toml."""

import re
import tomllib
from collections.abc import Collection, Iterable, Sequence
from functools import lru_cache
from pathlib import Path

from reviewfit.config.specs import Source

_NAMES = tomllib.loads(Path(__file__).with_suffix(".toml").read_text(encoding="utf-8"))
TEXTS, LABELS = ([frozenset(tier.split()) for tier in _NAMES[key]] for key in ("texts", "labels"))
PAIRS, WORDS = _NAMES["pairs"], _NAMES["words"]


def plain(name: str) -> str:
    return re.sub(r"[\W_]+", "", name.casefold())


@lru_cache(maxsize=4096)
def mentions(name: str, words: str) -> bool:
    """Whether one of the name's words, be they spaced or in camel case, fits the pattern."""
    spaced = re.sub(r"[\W_]+|(?<=[a-z])(?=[A-Z])", " ", name[:200].removesuffix(".label"))
    return re.search(rf"\b(?:{words})\b", spaced.strip().casefold()) is not None


def is_known(name: str, tiers: Iterable[frozenset[str]]) -> bool:
    """Whether a tier has the name, also as in `Rating (1-5)` or Apple's `im:rating.label`."""
    return len(name) < 80 and any(_bare(name) in tier for tier in tiers)


@lru_cache(maxsize=4096)
def _bare(name: str) -> str:
    return plain(re.sub(r"\(.*\)|^im:|\.label$", "", name))


def by_name(names: Collection[str], tiers: Sequence[frozenset[str]]) -> list[str]:
    """The names of the first tier that has any. A nested field goes by its last part too."""
    found = (
        [name for name in names if is_known(spelling(name), [tier])]
        for tier in tiers
        for spelling in (str, lambda name: re.split("[./]", name.removesuffix(".label"))[-1])
    )
    return next(filter(None, found), [])


def find(name: str, columns: Iterable[str]) -> str | None:
    """The column of that name: spelled exactly so, or else but for case and spacing."""
    columns = list(columns)
    if name in columns:
        return name
    return next((column for column in columns if plain(column) == (plain(name) or None)), None)


def roles(names: Iterable[str], given: Source) -> int:
    """How much these look like the fields of a review: 2 for a text, and 1 more for a label."""
    names = [name for name in names if len(name) < 200]
    keys = [*(given.text or ()), *([given.join.key] if given.join else ())]
    text = any(is_known(name, TEXTS) for name in names) or any(find(key, names) for key in keys)
    label = any(is_known(name, LABELS) for name in names)
    return 2 * text + bool(label or (given.label and find(given.label, names)))


def is_question(name: str) -> bool:
    return ("?" in name or mentions(name, WORDS["question"])) and not mentions(name, WORDS["reply"])
