"""Formats in which each record names its own fields, so that some appear only after the preview."""

from collections.abc import Mapping, Sequence

from reviewfit.config.specs import Source
from reviewfit.errors import UserError
from reviewfit.io.evidence import is_prose
from reviewfit.io.formats.registry import format_of
from reviewfit.io.headings import LABELS, TEXTS, WORDS, by_name, mentions, plain
from reviewfit.io.inputs import inputs
from reviewfit.io.limits import MAX_COLUMNS
from reviewfit.io.plan import ReadPlan
from reviewfit.io.ratings import is_rating


def all_fields(source: Source, only: str | None = None) -> list[str]:
    """Return the fields of all files, or of the `only` one, from a pass over their records."""
    names: dict[str, object] = {}
    for file in (file for file in inputs(source, 0, 1, {}) if only in (None, file.name)):
        preview = (format := format_of(file, source)).preview(file, source)
        names |= preview.columns
        # No record has this field, so the reader hands over each one whole.
        plan = ReadPlan(file.name, format.name, preview.layout, roles={"absent": "\ufffe"})
        for records in format.batches(file, plan) if format.keyed else ():
            names |= {name: None for fields in records.incomplete.values() for name in fields}
            if len(names) > MAX_COLUMNS:
                raise UserError(f"{file.name} has over {MAX_COLUMNS:,} fields, which is the limit.")
    return list(names)


def companions(columns: Mapping[str, Sequence[str]], needed: Sequence[str]) -> list[str]:
    """Return the fields that have a value in some record which has all the needed ones."""
    rows = enumerate(zip(*(columns[name] for name in needed), strict=False))
    whole = [row for row, values in rows if all(values)]
    return [name for name, values in columns.items() if any(values[row] for row in whole)]


def renamed_field(fields: Mapping[str, str], plan: ReadPlan) -> str | None:
    """Return a field of a record that seems to take the place of one that the record lacks."""
    known = {*(plan.companions or ()), *plan.names}
    new = {key: value for key, value in fields.items() if value.strip() and key not in known}
    lacking = {} if any(map(fields.get, plan.text)) else {"text": ""}
    lacking |= {role: name for role, name in plan.roles.items() if not fields.get(name)}
    return next((k for k in new for role in lacking.items() if _could_be(k, new[k], *role)), None)


def _could_be(key: str, value: str, role: str, name: str) -> bool:
    if role == "text":
        is_other = any(mentions(key, WORDS[k]) for k in ("title", "not_text", "answer", "reply"))
        return not is_other and bool(by_name([key], TEXTS) or is_prose(value))
    if role == "label":
        return is_rating(value) and bool(by_name([key], LABELS) or mentions(key, WORDS["label"]))
    return plain(name) in plain(key) or plain(key) in plain(name)
