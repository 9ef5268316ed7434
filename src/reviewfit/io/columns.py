"""Choosing the columns that hold the text and the label."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from statistics import fmean

from reviewfit.config.specs import Source
from reviewfit.errors import UserError, suggestion
from reviewfit.io.headings import LABELS, NOT_TEXT, TEXTS, TITLE, find, is_known, plain
from reviewfit.io.ratings import MISSING, classify, is_rating, parse_rating
from reviewfit.io.records import Preview


@dataclass(frozen=True)
class ChosenColumns:
    """The file's own spelling of each column in use."""

    text: Sequence[str]
    others: Mapping[str, str]  # by role: label, group, time, column, key
    joined: Mapping[str, str]  # the roles that the joined table fills instead
    ids: Sequence[str]
    notes: Sequence[str]

    @property
    def names(self) -> list[str]:
        return list(dict.fromkeys([*self.text, *self.others.values(), *self.ids]))

    @property
    def label(self) -> str | None:
        return self.others.get("label") or self.joined.get("label")


def named_roles(source: Source) -> dict[str, str]:
    named = {
        "label": source.label if source.labelled else None,
        "group": source.group,
        "time": source.time,
        "column": source.column,
    }
    return {role: name for role, name in named.items() if name is not None}


def choose_columns(
    preview: Preview, source: Source, file: str, joinable: Mapping[str, str]
) -> ChosenColumns:
    """`joinable` has the joined table's column for each role that it could fill.

    A column of the reviews wins over one of the same name in the joined table.
    """
    if not preview.columns:
        raise UserError(f"No record could be read at the start of {file}. Check `format`.")
    others, joined, notes = {}, {}, []
    for role, name in named_roles(source).items():
        if role in joinable and not find(name, preview.columns):
            joined[role] = joinable[role]
        else:
            others[role] = require(name, role, preview, file)
    if source.join:
        others["key"] = require(source.join.key, "join.key", preview, file)
    if source.labelled and source.label is None:
        candidates = label_candidates(preview, source, guess="label" not in joinable)
        if not candidates and "label" in joinable:
            joined["label"] = joinable["label"]
        else:
            others["label"] = only(candidates, "label", preview, file)
    ids = [require(name, "id", preview, file) for name in source.ids]
    if source.text:
        text = [require(name, "text", preview, file) for name in source.text]
    else:
        text = _text_candidates(preview, [others.get(role) for role in ("label", "time")])
        # An id may be the text too. It only settles a tie, and never against a text's usual name.
        text = [name for name in text if name not in ids or is_known(name, TEXTS)] or text
        titles = [name for name in preview.columns if TITLE.search(plain(name))]
        if text or not titles or not source.labelled:
            text = [only(text, "text", preview, file)]
        else:
            notes.append(
                f"{file} has no column of review text. A title such as `{titles[0]}` is read "
                "only if `text` names it."
            )
    return ChosenColumns(text, others, joined, ids, notes)


def require(name: str, key: str, preview: Preview, file: str) -> str:
    """The column that a setting names, by its heading or by its position from 1."""
    names = list(preview.columns)
    if found := find(name, names):
        return found
    if re.fullmatch("[0-9]{1,4}", name) and 1 <= int(name) <= len(names):
        return names[int(name) - 1]
    raise UserError(
        f"{file} has no column `{name}`, which `{key}` names. {_listing(preview)}"
        f"{suggestion(name, names)}"
    )


def only(candidates: Sequence[str], key: str, preview: Preview, file: str) -> str:
    if len(candidates) == 1:
        return candidates[0]
    if candidates:
        raise UserError(
            f"In {file}, the {key} could be column {' or '.join(f'`{c}`' for c in candidates)}. "
            f"Name one with `{key}` (`--{key}` on the command line)."
        )
    raise UserError(
        f"No column of {file} looks like the {key}. {_listing(preview)} Name one with `{key}` "
        f"(`--{key}` on the command line)."
    )


def _listing(preview: Preview) -> str:
    names = [f"`{name[:40]}`" for name in preview.columns]
    shown = ", ".join(names[:30]) + (", ..." if len(names) > 30 else "")
    return f"Its columns are {shown}." if preview.named else f"Having no header, it has {shown}."


def label_candidates(preview: Preview, source: Source, guess: bool = True) -> list[str]:
    """The columns that could be the label: by name, or with `guess` by their values too."""
    if source.categorical:
        wanted = [*(source.positive or ()), *(source.negative or ())]
        holding = [
            name
            for name, values in preview.columns.items()
            if not is_known(name, TEXTS)
            and any(classify(value[:2000], wanted, ()).value == 1 for value in set(values))
        ]
        listed = [name for name in holding if "categor" in plain(name)]
        if holding or not guess:
            return _by_name(holding, LABELS, lambda _: True) or listed or holding
    rated = [name for name, values in preview.columns.items() if _share(values, _is_small) > 0.8]
    named = _by_name(list(preview.columns), LABELS, rated.__contains__)
    if named or not guess:
        return named
    hinted = [name for name in rated if re.search("rating|star|score|sentiment", plain(name))]
    unhinted = re.compile("(^|[^a-z])(id|index|no)$|^column_|helpful|vote|count|useful|verified")
    return hinted or [name for name in rated if not unhinted.search(name.lower())]


def _text_candidates(preview: Preview, taken: Sequence[str | None]) -> list[str]:
    free = [name for name in preview.columns if name not in taken]
    worded = [name for name in free if _share(preview.columns[name], _has_letters) > 0.5]
    eligible = [name for name in free if not NOT_TEXT.search(plain(name))]
    empty = [name for name in free if not any(preview.columns[name])]
    named = _by_name(eligible, TEXTS, [*worded, *empty].__contains__)
    if _by_name(named, TEXTS[:1], bool):
        return [name for name in named if name not in empty] or named[:1]
    if len(preview.columns) == 1:
        return free
    eligible = [name for name in eligible if name in worded and not TITLE.search(plain(name))]
    prose = [name for name in eligible if _share(preview.columns[name], _is_prose) > 0.3]
    if not preview.named and list(preview.columns) == ["1", "2", "3"] and taken[0] == "1":
        title, text = (fmean(map(len, preview.columns[name])) for name in "23")
        if "3" in eligible and (text >= title or "2" not in prose):  # class, title, text
            return ["3"]
    hinted = [name for name in prose if re.search("text|review|comment|body", plain(name))]
    if named or prose or any(TITLE.search(plain(name)) for name in free):
        return list(dict.fromkeys(named + hinted)) or prose
    return [name for name in eligible if not re.search("(?i:id|asin|date|time)$", name)]


def _by_name(
    names: Sequence[str], tiers: Sequence[frozenset[str]], plausible: Callable[[str], bool]
) -> list[str]:
    """The names of the first tier that has any. A nested field goes by its last part too."""
    found = [
        [name for name in names if is_known(spelling(name), [tier])]
        for tier in tiers
        for spelling in (str, lambda name: re.split("[./]", name)[-1])
    ]
    likely = [[name for name in tier if plausible(name)] for tier in found]
    return next((tier for tier in (*likely, *found) if tier), [])


def _share(values: Sequence[str], test: Callable[[str], bool]) -> float:
    filled = [value[:300] for value in values[:300] if value[:20].strip().lower() not in MISSING]
    return fmean(map(test, filled)) if filled else 0.0


def _is_small(value: str) -> bool:
    return -1 <= parse_rating(value).value <= 10


def _has_letters(value: str) -> bool:
    """`4 stars` is a rating, but `Five stars` and `good` are reviews too."""
    rating = is_rating(value) and re.search(r"\d", value)
    return not rating and re.search(r"[^\W\d_]", value) is not None


def _is_prose(value: str) -> bool:
    words = re.findall(r"[^\W\d_]{2,}", value)
    spaced = len(words) >= 3 and value.count(" ") >= 2
    return spaced or re.search("[\u0e00-\u0eff\u3040-\u9fff]{4}", value) is not None
