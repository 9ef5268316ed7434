"""Turn a file's columns of strings into rows with a text, label, date, part and fault."""

import re
from collections.abc import Iterable, Mapping

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from reviewfit.arrays import Bools
from reviewfit.io.dates import parse_dates
from reviewfit.io.evidence import is_prose
from reviewfit.io.headings import LABELS, TEXTS, WORDS, by_name, mentions, normalise, pros_and_cons
from reviewfit.io.input_file import MAX_REVIEW, too_long
from reviewfit.io.ratings import MISSING, is_rating
from reviewfit.io.records import Records, distinct, expand_lists, flags, strings
from reviewfit.io.rows import NO_PART, PARTS, SCHEMA, Fault, ReadPlan, ReadReport, id_field
from reviewfit.io.side_tables import JoinTable

_MAX_EXAMPLES = 5
_ID_ROLES = ("group", "folds", "id")  # the roles whose values are only identifiers
# Google puts the original either before its translation, or after it under a separate heading.
_TRANSLATED = (
    r"(?s)^.*?\((?:(?:Translated by|Übersetzt von|Traduit par|Trad\S+ (?:por|d[aeo])|Vertaald door)"
    r" Google|Von Google übersetzt)\)\s*(.*?)(?:\s*\((?:Origin\w+|Avis d.origine)\).*)?$"
)


def build_rows(
    records: Records, plan: ReadPlan, joined: JoinTable | None, report: ReadReport
) -> pa.RecordBatch:
    """Return one row for each record, and add examples of bad values to `report`.

    The records belong to the file that will be appended to `report.files` next.
    """
    size = len(records.line)
    fault, nulls = np.zeros(size, np.uint8), pa.nulls(size, pa.large_string())
    columns = dict(records.columns)
    for name in plan.list_columns:
        columns[name] = strings(expand_lists(records.columns[name].to_pylist()))
    values = {role: columns[name] for role, name in plan.roles.items()}
    texts = [_keep_translations(columns[name], report) for name in plan.text]
    text = _join_texts(texts or [nulls], plan.escapes)
    length = pc.binary_length(text).to_numpy()
    if length.max(initial=0) > MAX_REVIEW:
        raise too_long(plan.name, int(records.line[length.argmax()]))

    def mark(where: Bools | np.bool_, reason: Fault, spellings: pa.Array | None = None) -> None:
        """Record the fault for the selected rows, except those that already have one."""
        fault[marked := where & (fault == Fault.NONE)] = reason
        if spellings is not None and marked.any():
            examples = pc.unique(pc.utf8_slice_codeunits(spellings.filter(marked), 0, 40))
            report.examples.setdefault(reason.reason, examples.to_pylist()[:_MAX_EXAMPLES])

    mark(records.malformed, Fault.MALFORMED)
    if plan.usual_fields is not None and records.incomplete:
        names = {row: _renamed_field(fields, plan) for row, fields in records.incomplete.items()}
        renamed = pa.array(map(names.get, range(size)), pa.string())
        mark(flags(renamed.is_valid()), Fault.RENAMED_FIELD, renamed)
    if plan.layout.header and plan.layout.named and plan.text:
        is_header = pc.equal(records.columns[plan.text[0]], plan.text[0])
        if "label" in values:
            is_header = pc.and_(is_header, pc.equal(values["label"], plan.roles["label"]))
        mark(flags(is_header), Fault.REPEATED_HEADER)
    if joined and plan.joined:
        keys = pc.utf8_trim_whitespace(values["key"])
        matches = pc.index_in(keys, joined.columns["key"], skip_nulls=True)  # null if there is none
        values |= {role: joined.columns[role].take(matches) for role in plan.joined}
        mark(flags(matches.is_null()) & ("label" in plan.joined), Fault.NOT_JOINED)
    mark(length == 0, Fault.NO_TEXT)

    time, part = np.full(size, np.nan), np.full(size, plan.part, np.int8)
    if "time" in values:
        dates, index = distinct(values["time"])
        missing = flags(pc.is_in(pc.utf8_lower(dates), pa.array(sorted(MISSING), dates.type)))
        seconds = np.full(len(dates), np.nan)
        file = "the joined table" if "time" in plan.joined else plan.name
        seconds[~missing] = parse_dates(dates.filter(~missing), plan.dates, file)
        time = seconds[index]
        mark(missing[index], Fault.NO_DATE)
        mark(np.isnan(time), Fault.UNREADABLE_DATE, values["time"])
    if "column" in values:
        names, index = distinct(values["column"])
        part = np.array([PARTS.get(n.lower(), NO_PART) for n in names.to_pylist()], np.int8)[index]
        mark(part == NO_PART, Fault.UNKNOWN_SPLIT, names.take(index))
    for role in values.keys() & _ID_ROLES:
        trimmed = pc.utf8_trim_whitespace(values[role])
        values[role] = pc.if_else(pc.equal(trimmed, ""), nulls, trimmed)
    if "folds" in values:
        mark(flags(values["folds"].is_null()), Fault.NO_FOLD)
    counted = np.full(size, plan.format == "counts")
    parts = {"text": text}
    for side, headings in pros_and_cons(plan.text).items():
        parts[side] = _join_texts([texts[plan.text.index(n)] for n in headings], plan.escapes)
    if plan.mask:
        from reviewfit.text.masking import mask_texts  # imported here, as it loads numba

        parts = {name: mask_texts(part, counted) for name, part in parts.items()}
    arrays = {
        "pros": nulls,
        "cons": nulls,
        **parts,
        "counted": counted,
        **{role: values.get(role, nulls) for role in ("label", *_ID_ROLES)},
        "time": time,
        "part": part,
        "fault": fault,
        "file": np.full(size, len(report.files), np.int32),
        "line": records.line,
    }
    rows = pa.record_batch([arrays[name] for name in SCHEMA.names], schema=SCHEMA)
    for role in plan.extras:
        rows = rows.append_column(role, values[role])
    for number, name in enumerate(plan.ids):
        rows = rows.append_column(id_field(number), records.columns.get(name, nulls))
    return rows


def _renamed_field(fields: Mapping[str, str], plan: ReadPlan) -> str | None:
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


def _keep_translations(texts: pa.Array, report: ReadReport) -> pa.Array:
    """Return the texts without the originals of those that Google has translated."""
    if not re.search(rb"Google(\)| \xc3)", texts.buffers()[2] or b""):  # much faster than the regex
        return texts
    if not (translations := pc.replace_substring_regex(texts, _TRANSLATED, r"\1")).equals(texts):
        report.notes.append("Where Google has translated a review, only the translation is read.")
    return translations


def _join_texts(columns: list[pa.Array], escapes: bool) -> pa.Array:
    """Join the columns as paragraphs, so that no n-gram spans a title and the text after it."""
    text = columns[0].fill_null("")
    if columns[1:]:
        parts = [pc.utf8_trim_whitespace(column.fill_null("")) for column in columns]
        text = pc.binary_join_element_wise(*parts, pa.scalar("\n\n", pa.large_string()))
    if escapes:
        text = pc.replace_substring(pc.replace_substring(text, "\\n", "\n"), '\\"', '"')
    return pc.utf8_trim_whitespace(text)


def natural_order(names: Iterable[str]) -> list[str]:
    """Sort names so that 2 comes before 10, and fold2 before fold10."""
    return sorted(names, key=lambda name: (re.sub(r"\d+", lambda n: n[0].zfill(20), name), name))


def category_key(value: str) -> str:
    """Return the form in which two spellings of a category are equal, as are `1` and `1.0`."""
    return re.sub(r"^(-?\d+)\.0+$", r"\1", " ".join(value.split()).casefold())
