"""Load the second table of a `join` into memory."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import pyarrow as pa
import pyarrow.compute as pc

from reviewfit.config.specs import Source
from reviewfit.errors import UserError
from reviewfit.io.columns import confirm_choice, label_candidates, require
from reviewfit.io.formats.registry import detect_format
from reviewfit.io.headings import find_column
from reviewfit.io.inputs import open_inputs
from reviewfit.io.plan import Preview, ReadPlan
from reviewfit.io.records import flags


@dataclass(frozen=True)
class JoinTable:
    """The joined table, with one row for each key so that a join never adds rows."""

    columns: Mapping[str, pa.Array]  # the values for each role
    names: Mapping[str, str]  # the column's name for each role
    notes: Sequence[str]


def load_join_table(source: Source) -> JoinTable:
    assert source.join is not None
    location, key = source.join.path, source.join.key
    # A header is recognised by the text column's name, so pass the key as the text.
    table = replace(source, path=[location], join=None, format=None, encoding=None, text=[key])
    parts, malformed = [], 0
    names: dict[str, str] = {}
    for file in open_inputs(table):
        preview = (format := detect_format(file, table)).preview(file, table)
        names = names or {"key": key, **_role_columns(preview, source, file.name)}
        roles = {role: require(names[role], "join.key", preview, file.name) for role in names}
        plan = ReadPlan(file.name, format.name, preview.layout, roles=roles)
        for records in format.batches(file, plan):
            columns = {role: records.columns[name] for role, name in roles.items()}
            columns["key"] = pc.utf8_trim_whitespace(columns["key"])
            usable = flags(pc.not_equal(columns["key"], ""))
            if records.malformed is not None:
                usable, malformed = usable & ~records.malformed, malformed + records.malformed.sum()
            parts.append(pa.table(columns).filter(usable))
    if not parts:
        raise UserError(f"{location}, which `join.path` names, has no rows.")
    rows = pa.concat_tables(parts).combine_chunks()
    first = rows.take(pc.index_in(pc.unique(rows["key"]), rows["key"].combine_chunks()))
    faults = {
        "repeat a key: the first of each is used": len(rows) - len(first),
        "are malformed, and join nothing": malformed,
    }
    notes = [f"{count:,} rows of {location} {fault}." for fault, count in faults.items() if count]
    return JoinTable({role: first[role].combine_chunks() for role in names}, names, notes)


def _role_columns(preview: Preview, source: Source, file: str) -> dict[str, str]:
    matches = {role: find_column(name, preview.columns) for role, name in source.roles.items()}
    names = {role: column for role, column in matches.items() if column}
    if source.label is None and (labels := label_candidates(preview, source, guess=False)).best:
        confirm_choice(labels, "label", preview, file)
        names["label"] = labels.best[0]
    return names
