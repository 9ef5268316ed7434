"""Formats in which each record names its own fields, so that some appear only after the preview."""

from collections.abc import Iterator, Mapping, Sequence

from reviewfit.config.specs import Source
from reviewfit.errors import UserError
from reviewfit.io.evidence import is_prose
from reviewfit.io.formats.registry import format_of
from reviewfit.io.headings import LABELS, TEXTS, WORDS, by_name, mentions, plain
from reviewfit.io.inputs import inputs
from reviewfit.io.limits import MAX_COLUMNS
from reviewfit.io.plan import Preview, ReadPlan
from reviewfit.io.ratings import is_rating


def field_names(source: Source, only: str | None = None) -> list[str]:
    """Return the fields of all files, or of the `only` one, from a pass over their records."""
    names: dict[str, object] = {}
    for file in (file for file in inputs(source, 0, 1, {}) if only in (None, file.name)):
        preview = (format := format_of(file, source)).preview(file, source)
        names |= preview.columns
        # No record has this field, so the reader hands over each one whole.
        plan = ReadPlan(file.name, format.name, preview.layout, roles={"absent": "\0"})
        for records in format.batches(file, plan) if format.keyed else ():
            names |= {name: None for fields in records.incomplete.values() for name in fields}
            if len(names) > MAX_COLUMNS:
                raise UserError(f"{file.name} has over {MAX_COLUMNS:,} fields, which is the limit.")
    return list(names)


def companions(preview: Preview, text: Sequence[str], roles: Mapping[str, str]) -> list[str]:
    """Return the fields that are seen in a record which has its text and all other roles."""
    needs = [text, *([name] for name in roles.values())]
    rows = (
        dict(zip(preview.columns, row, strict=True))
        for row in zip(*preview.columns.values(), strict=False)
    )
    whole = [row for row in rows if all(any(row[name] for name in need) for need in needs)]
    return [name for name in preview.columns if any(row[name] for row in whole)]


def renamed_fields(fields: Mapping[str, str], plan: ReadPlan) -> Iterator[str]:
    """Yield the fields of a record that seem to take the place of one that it lacks."""
    roles = {} if any(map(fields.get, plan.text)) else {"text": ""}
    roles |= {role: name for role, name in plan.roles.items() if not fields.get(name)}
    for key, value in fields.items():
        is_new = value.strip() and key not in (*(plan.companions or ()), *plan.names)
        if is_new and any(
            _could_be(role, name, key, value.strip()) for role, name in roles.items()
        ):
            yield key


def _could_be(role: str, name: str, key: str, value: str) -> bool:
    if role == "text":
        is_other = any(
            mentions(key, WORDS[kind]) for kind in ("title", "not_text", "answer", "reply")
        )
        return not is_other and bool(by_name([key], TEXTS) or is_prose(value))
    if role == "label":
        return is_rating(value) and bool(by_name([key], LABELS) or mentions(key, WORDS["label"]))
    return plain(name) in plain(key) or plain(key) in plain(name)
