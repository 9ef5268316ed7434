"""Decide how to read a file, from its first rows and the user's settings."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace

from reviewfit.config.specs import Source
from reviewfit.errors import UserError, option
from reviewfit.io.columns import confirm, label_candidates, no_label_error, require, text_candidates
from reviewfit.io.dates import date_style
from reviewfit.io.evidence import reversal_notes, share
from reviewfit.io.formats.registry import detect_format
from reviewfit.io.headings import TEXTS, WORDS, find_column, is_known, mentions
from reviewfit.io.input_file import MAX_COLUMNS, InputFile
from reviewfit.io.inputs import open_inputs
from reviewfit.io.records import PRINTED_LIST, expand_lists
from reviewfit.io.rows import TEST, Preview, ReadPlan

_LINE_BREAK = re.compile(r"\\n(\\n|[A-Z ])|\w[.!?] ?\\n")  # an escaped newline, not `C:\new`
_RECORDS = re.compile(r"""\[?\s*\{\s*u?["']|\[\]$""")


def detect(file: InputFile, source: Source, joinable: Mapping[str, str]) -> ReadPlan:
    """Return the plan for reading a file.

    `joinable` maps each role that the joined table could fill to its column there. A column of the
    file takes precedence over one of the same name in the joined table.
    """
    format = detect_format(file, source)
    preview = format.preview(file, source)
    lists = [n for n, cells in preview.columns.items() if share(cells, PRINTED_LIST.match) > 0.9]
    columns = {**preview.columns, **{name: expand_lists(preview.columns[name]) for name in lists}}
    if format.keyed:  # a field that the user named may first appear after the preview
        named = [*source.ids, *(source.text if source.text and len(source.text) > 1 else ())]
        named += [name for role, name in source.extras.items() if role not in joinable]
        all_seen = all(find_column(name, columns) for name in named)
        late = [] if all_seen else all_fields(source, file.name)
        empty = [""] * max(map(len, columns.values()))
        columns |= {name: empty for name in (*late, *source.kept) if name not in columns}
    if not source.text:
        _refuse_records_in_cells(preview, file.name)
    preview = replace(preview, columns=columns)

    roles, joined, notes = {}, {}, [*preview.notes]
    is_test = file.path_info.part == TEST  # a competition's test file may have no labels
    for role, name in source.roles.items():
        absent = not find_column(name, columns)
        if absent and role in joinable:
            joined[role] = joinable[role]
        elif not (absent and is_test and role == "label" and not name.isdigit()):
            where = f"{file.name} (like the joined table)" if source.join else file.name
            roles[role] = require(name, source.key_of(role), preview, where)
    if source.join:
        roles["key"] = require(source.join.key, "join.key", preview, file.name)
    if source.labelled and source.label is None:
        labels = label_candidates(preview, source, guess="label" not in joinable)
        if not labels.best and "label" in joinable:
            joined["label"] = joinable["label"]
        elif not (labels.best or is_test):
            raise no_label_error(labels, preview, source.by, file.name)
        elif labels.best:
            notes += confirm(labels, "label", preview, file.name)
            roles["label"] = labels.best[0]
    has_classes = source.classes or preview.classes or source.task == "multiclass"
    if source.labelled and "label" in roles and not has_classes:
        notes += reversal_notes(columns, roles["label"])

    ids = [require(name, "id", preview, file.name) for name in source.ids]
    text = [require(name, "text", preview, file.name) for name in source.text or ()]
    text = text or list(filter(None, (find_column(name, columns) for name in source.trained_on)))
    if not source.text and len(text) < len(source.trained_on):
        text, missing = [], next(n for n in source.trained_on if not find_column(n, columns))
        notes.append(f"{file.name} lacks the column `{missing}`, which the model was trained on.")
    if not text:
        text, text_notes = _choose_text(preview, roles, ids, source.labelled, file.name)
        notes += text_notes
    for role in source.extras:
        label = (roles if role in roles else joined).get("label")
        column = roles.get(role) or joined[role]
        if column == label or (role in roles and column in text):
            kind = "label" if column == label else "text"
            key, name = source.key_of(role), source.extras[role]
            raise UserError(f"`{key}` names `{name}`, which is the {kind}.")
    escapes = _has_escapes([value for name in text for value in columns[name]], preview)
    if escapes and not preview.escapes:
        notes.append("A backslash and `n` are read as a line break.")
    encoding = None if format.binary else file.encoding_name
    if encoding and not source.encoding and not file.codec.startswith("utf"):
        notes.append(f"{encoding} is a guess. If letters look wrong, give `--encoding`.")
    needed = [*text[:1], *roles.values()]
    return ReadPlan(
        name=file.name,
        format=preview.format or format.name,
        layout=preview.layout,
        unit=format.unit,
        encoding=encoding,
        columns=list(columns),
        text=text,
        text_named=bool(source.text),
        mask=source.mask,
        roles=roles,
        joined=joined,
        ids=[*ids, *source.kept],
        classes=preview.classes.get(roles.get("label", ""), ()),
        stars=format.stars,
        escapes=escapes,
        list_columns=[name for name in lists if name in (*text, *roles.values())],
        usual_fields=_usual_fields(columns, needed) if format.keyed else None,
        dates=date_style(columns[roles["time"]] if "time" in roles else (), source.date_order),
        part=file.path_info.part,
        notes=notes,
    )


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


def _usual_fields(columns: Mapping[str, Sequence[str]], needed: Sequence[str]) -> list[str]:
    """Return the fields that have a value in some record that has all the needed fields."""
    rows = enumerate(zip(*(columns[name] for name in needed), strict=False))
    complete = [row for row, values in rows if all(values)]
    return [name for name, values in columns.items() if any(values[row] for row in complete)]


def _refuse_records_in_cells(preview: Preview, file: str) -> None:
    """Raise if each row is a shop or a product, with all of its reviews as JSON in one cell."""
    for name, values in preview.columns.items():
        if mentions(name, WORDS["reviews"]) and share(values, _RECORDS.match) > 0.5:
            raise UserError(
                f"Each cell of `{name}` in {file} holds JSON records, so a row is not one review. "
                "Export the data as JSON, or name the column of review text with `--text`."
            )


def _choose_text(
    preview: Preview, roles: Mapping[str, str], ids: Sequence[str], labelled: bool, file: str
) -> tuple[list[str], list[str]]:
    """Return the detected text columns, and notes on the choice."""
    candidates = text_candidates(preview, [roles.get(role) for role in ("label", "time", "folds")])
    # An id column can be the text too, but it loses a tie unless it has a text's usual name.
    preferred = [name for name in candidates.best if name not in ids or is_known(name, TEXTS)]
    if preferred and not candidates.paired:
        candidates = candidates._replace(best=preferred)
    titles = [name for name in preview.columns if mentions(name, WORDS["title"])]
    if titles and labelled and not candidates.best:
        note = f"A title such as `{titles[0]}` is read only if `text` names it"
        return [], [f"{file} has no column of review text. {note}: `{option('text', titles[0])}`."]
    return candidates.best, confirm(candidates, "text", preview, file)


def _has_escapes(texts: Sequence[str], preview: Preview) -> bool:
    """Return True if the texts often write a newline as a backslash and `n`, and never as is."""
    breaks = sum(bool(_LINE_BREAK.search(text)) for text in texts if "\\" in text)
    evident = preview.escapes or breaks >= max(1 if preview.classes else 2, len(texts) / 20)
    return evident and not any("\n" in text for text in texts)
