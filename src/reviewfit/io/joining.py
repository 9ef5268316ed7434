"""The second table of a `join`, held in memory and looked up by key."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import pyarrow as pa
import pyarrow.compute as pc

from reviewfit.config.specs import Source
from reviewfit.errors import UserError
from reviewfit.io.columns import label_candidates, named_roles, only, require
from reviewfit.io.formats.registry import format_of
from reviewfit.io.headings import find
from reviewfit.io.input_file import InputFile
from reviewfit.io.inputs import inputs
from reviewfit.io.records import Preview, Records, flags
from reviewfit.io.streams import reporting_damage


@dataclass(frozen=True)
class Joined:
    """One row for each key, so that a join never adds rows."""

    keys: pa.Array
    columns: Mapping[str, pa.Array]  # by role
    names: Mapping[str, str]  # by role
    notes: Sequence[str]

    def rows_of(self, keys: pa.Array) -> pa.Array:
        """The row that has each key, or null."""
        return pc.index_in(pc.utf8_trim_whitespace(keys), self.keys, skip_nulls=True)


def load_joined(source: Source) -> Joined:
    assert source.join is not None
    location = source.join.path
    table = replace(source, path=[location], join=None, format=None, encoding=None, labelled=True)
    table = replace(table, text=[source.join.key])  # by which a header is recognised
    parts: list[pa.Table] = []
    names: dict[str, str] = {}
    malformed = 0
    for item in inputs(table, 0, 1, {}):

        def choose(preview: Preview, file: str = item.name) -> list[str]:
            names.update(_offered(preview, source, file, names))
            return list(dict.fromkeys(names.values()))

        with reporting_damage(item.name):
            input_file = InputFile(item.name, item.stream, table, item.path)
            for records in format_of(input_file).read(input_file, choose):
                parts.append(_keyed(records, names))
                malformed += 0 if records.malformed is None else int(records.malformed.sum())
    if not parts:
        raise UserError(f"{location}, which `join.path` names, has no rows.")
    rows = pa.concat_tables(parts)
    keys = pc.unique(rows["key"])
    first = rows.take(pc.index_in(keys, rows["key"].combine_chunks()))
    notes = []
    if repeated := rows.num_rows - len(keys):
        notes.append(f"{repeated:,} rows of {location} repeat a key: the first of each is used.")
    if malformed:
        notes.append(f"{malformed:,} rows of {location} are malformed, and join nothing.")
    del names["key"]
    return Joined(keys, {role: first[role].combine_chunks() for role in names}, names, notes)


def _offered(
    preview: Preview, source: Source, file: str, earlier: Mapping[str, str]
) -> dict[str, str]:
    """The table's column for each role that it could fill. Its first file decides."""
    assert source.join is not None
    if earlier:
        return {role: require(name, "join", preview, file) for role, name in earlier.items()}
    names = {"key": require(source.join.key, "join.key", preview, file)}
    for role, name in named_roles(source).items():
        if found := find(name, preview.columns):
            names[role] = found
    if source.label is None and (candidates := label_candidates(preview, source, guess=False)):
        names["label"] = only(candidates, "label", preview, file)
    return names


def _keyed(records: Records, names: Mapping[str, str]) -> pa.Table:
    columns = {role: records.columns[name] for role, name in names.items()}
    columns["key"] = pc.utf8_trim_whitespace(columns["key"])
    usable = flags(pc.not_equal(columns["key"], ""))
    if records.malformed is not None:
        usable = usable & ~records.malformed
    return pa.table(columns).filter(usable)
