"""Handle fields that first appear after the preview, in formats such as JSON and XML."""

from collections.abc import Mapping, Sequence

from reviewfit.config.specs import Source
from reviewfit.errors import UserError
from reviewfit.io.evidence import is_prose
from reviewfit.io.formats.registry import detect_format
from reviewfit.io.headings import LABELS, TEXTS, WORDS, by_name, mentions, normalise
from reviewfit.io.inputs import open_inputs
from reviewfit.io.limits import MAX_COLUMNS
from reviewfit.io.plan import ReadPlan
from reviewfit.io.ratings import is_rating


def all_fields(source: Source, only: str | None = None) -> list[str]:
    """Return the field names of all files, or of the file `only`, by reading every record."""
    names: dict[str, object] = {}
    for file in (file for file in open_inputs(source) if only in (None, file.name)):
        preview = (format := detect_format(file, source)).preview(file, source)
        names |= preview.columns
        # Every record lacks this field, so the reader lists all of them in `incomplete`.
        plan = ReadPlan(file.name, format.name, preview.layout, roles={"absent": "\ufffe"})
        for records in format.batches(file, plan) if format.keyed else ():
            names |= {name: None for fields in records.incomplete.values() for name in fields}
            if len(names) > MAX_COLUMNS:
                raise UserError(f"{file.name} has over {MAX_COLUMNS:,} fields, which is the limit.")
    return list(names)


def usual_fields(columns: Mapping[str, Sequence[str]], needed: Sequence[str]) -> list[str]:
    """Return the fields that have a value in some record that has all the needed fields."""
    rows = enumerate(zip(*(columns[name] for name in needed), strict=False))
    complete = [row for row, values in rows if all(values)]
    return [name for name, values in columns.items() if any(values[row] for row in complete)]


def renamed_field(fields: Mapping[str, str], plan: ReadPlan) -> str | None:
    """Return an unknown field of the record that seems to replace a needed field that it lacks."""
    known = {*(plan.usual_fields or ()), *plan.names}
    missing = {} if any(map(fields.get, plan.text)) else {"text": ""}
    missing |= {role: name for role, name in plan.roles.items() if not fields.get(name)}
    for key, value in fields.items():
        is_new = value.strip() and key not in known
        if is_new and any(_could_replace(key, value, role, missing[role]) for role in missing):
            return key
    return None


def _could_replace(key: str, value: str, role: str, name: str) -> bool:
    if role == "text":
        is_other = any(mentions(key, WORDS[k]) for k in ("title", "not_text", "answer", "reply"))
        return not is_other and bool(by_name([key], TEXTS) or is_prose(value))
    if role == "label":
        return is_rating(value) and bool(by_name([key], LABELS) or mentions(key, WORDS["label"]))
    return normalise(name) in normalise(key) or normalise(key) in normalise(name)
