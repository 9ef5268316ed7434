"""Deciding how a file is read, from its start and from what the user gave."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace

from reviewfit.config.specs import Source
from reviewfit.errors import UserError, option
from reviewfit.io.columns import label_candidates, require, settle, text_candidates
from reviewfit.io.dates import date_style
from reviewfit.io.decoding import encoding_name
from reviewfit.io.evidence import share
from reviewfit.io.formats.registry import format_of
from reviewfit.io.headings import TEXTS, WORDS, find, is_known, mentions
from reviewfit.io.input_file import InputFile
from reviewfit.io.late_fields import all_fields, companions
from reviewfit.io.plan import Preview, ReadPlan
from reviewfit.io.records import PRINTED_LIST, unlisted
from reviewfit.io.rows import TEST
from reviewfit.io.tone import reversal_notes

_LINE_BREAK = re.compile(r"\\n(\\n|[A-Z ])|\w[.!?] ?\\n")  # and not as in `C:\new`
_RECORDS = re.compile(r"""\[?\s*\{\s*u?["']|\[\]$""")


def detect(file: InputFile, given: Source, joinable: Mapping[str, str] | None = None) -> ReadPlan:
    """`joinable` has the joined table's column for each role that it could fill.

    A column of the reviews wins over one of the same name in the joined table.
    """
    format, joinable = format_of(file, given), joinable or {}
    preview = format.preview(file, given)
    lists = [n for n, cells in preview.columns.items() if share(cells, PRINTED_LIST.match) > 0.9]
    columns = {**preview.columns, **{name: unlisted(preview.columns[name]) for name in lists}}
    if format.keyed:
        named = [*given.ids, *(given.text if given.text and given.text[1:] else ())]
        late = [] if all(find(name, columns) for name in named) else all_fields(given, file.name)
        empty = [""] * max(map(len, columns.values()))
        columns |= {name: empty for name in (*late, *given.kept) if name not in columns}
    if not given.text:
        _refuse_records_in_cells(preview, file.name)
    preview = replace(preview, columns=columns)
    roles, joined, notes = {}, {}, [*preview.notes]
    testing = file.naming.part == TEST  # a competition withholds its test file's labels
    for role, name in given.roles.items():
        absent = not find(name, preview.columns)
        if absent and role in joinable:
            joined[role] = joinable[role]
        elif not (absent and testing and role == "label" and not name.isdigit()):
            nor = " (like the joined table)" * bool(given.join)
            roles[role] = require(name, given.key_of(role), preview, file.name + nor)
    if given.join:
        roles["key"] = require(given.join.key, "join.key", preview, file.name)
    if given.labelled and given.label is None:
        labels = label_candidates(preview, given, guess="label" not in joinable)
        if not labels.likeliest and "label" in joinable:
            joined["label"] = joinable["label"]
        elif labels.likeliest or not testing:
            notes += settle(labels, "label", preview, file.name)
            roles["label"] = labels.likeliest[0]
    if given.labelled and "label" in roles and not (given.classes or preview.classes):
        notes += reversal_notes(preview.columns, roles["label"])
    ids = [require(name, "id", preview, file.name) for name in given.ids]
    text = [require(name, "text", preview, file.name) for name in given.text or ()]
    text = text or list(filter(None, (find(name, columns) for name in given.trained_on)))
    if not given.text and len(text) < len(given.trained_on):
        text, lacking = [], next(name for name in given.trained_on if not find(name, columns))
        notes.append(f"{file.name} lacks the column `{lacking}`, which the model was trained on.")
    if not text:
        text, remarks = _text(preview, roles, ids, given.labelled, file.name)
        notes += remarks
    escapes = _has_escapes([value for name in text for value in columns[name]], preview)
    if escapes and not preview.escapes:
        notes.append("A backslash and `n` are read as a line break.")
    encoding = None if format.binary else encoding_name(file.raw, file.codec)
    if encoding and not given.encoding and not file.codec.startswith("utf"):
        notes.append(f"{encoding} is a guess. If letters look wrong, give `--encoding`.")
    return ReadPlan(
        name=file.name,
        format=preview.format or format.name,
        layout=preview.layout,
        unit=format.unit,
        encoding=encoding,
        columns=list(preview.columns),
        text=text,
        text_named=bool(given.text),
        mask=given.mask,
        roles=roles,
        joined=joined,
        ids=[*ids, *given.kept],
        classes=preview.classes.get(roles.get("label", ""), ()),
        stars=format.stars,
        escapes=escapes,
        lists=[name for name in lists if name in (*text, *roles.values())],
        companions=companions(columns, [*text[:1], *roles.values()]) if format.keyed else None,
        dates=date_style(columns[roles["time"]] if "time" in roles else (), given.date_order),
        part=file.naming.part,
        notes=notes,
    )


def _refuse_records_in_cells(preview: Preview, file: str) -> None:
    """Stop at a table with a row for each shop or product, and all its reviews in one cell."""
    for name, values in preview.columns.items():
        if mentions(name, WORDS["reviews"]) and share(values, _RECORDS.match) > 0.5:
            raise UserError(
                f"Each cell of `{name}` in {file} holds JSON records, so a row is not one review. "
                "Export the data as JSON, or name the column of review text with `--text`."
            )


def _text(
    preview: Preview, roles: Mapping[str, str], ids: Sequence[str], labelled: bool, file: str
) -> tuple[list[str], list[str]]:
    """The columns, and notes."""
    found = text_candidates(preview, [roles.get(role) for role in ("label", "time", "folds")])
    # An id may be the text too. It only settles a tie, and never against a text's usual name.
    others = [name for name in found.likeliest if name not in ids or is_known(name, TEXTS)]
    if others and not found.paired:
        found = found._replace(likeliest=others)
    titles = [name for name in preview.columns if mentions(name, WORDS["title"])]
    if titles and labelled and not found.likeliest:
        note = f"A title such as `{titles[0]}` is read only if `text` names it"
        return [], [f"{file} has no column of review text. {note}: `{option('text', titles[0])}`."]
    return found.likeliest, settle(found, "text", preview, file)


def _has_escapes(texts: Sequence[str], preview: Preview) -> bool:
    """Whether newlines are spelled with a backslash: there is no real one, and many of those."""
    breaks = sum(bool(_LINE_BREAK.search(text)) for text in texts if "\\" in text)
    evident = preview.escapes or breaks >= max(1 if preview.classes else 2, len(texts) / 20)
    return evident and not any("\n" in text for text in texts)
