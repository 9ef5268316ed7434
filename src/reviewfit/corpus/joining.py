"""The second table of a `join`, held in memory and looked up by key."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import pyarrow as pa
import pyarrow.compute as pc

from reviewfit.corpus.columns import label_candidates, named_roles, only, require
from reviewfit.corpus.document import Document
from reviewfit.corpus.formats.registry import format_of
from reviewfit.corpus.headings import find
from reviewfit.corpus.inputs import inputs
from reviewfit.corpus.records import Preview, Records, flags
from reviewfit.corpus.source import Source
from reviewfit.corpus.streams import reporting_damage
from reviewfit.errors import UserError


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
    place = source.join["path"]
    table = replace(source, path=[place], join=None, format=None, encoding=None, labelled=True)
    table = replace(table, text=[source.join["key"]])  # by which a header is recognised
    parts: list[pa.Table] = []
    names: dict[str, str] = {}
    malformed = 0
    for item in inputs(table, 0, 1, {}):

        def choose(preview: Preview, file: str = item.name) -> list[str]:
            names.update(_offered(preview, source, file, names))
            return list(dict.fromkeys(names.values()))

        with reporting_damage(item.name):
            document = Document(item.name, item.stream, table, item.path)
            for records in format_of(document).read(document, choose):
                parts.append(_keyed(records, names))
                malformed += 0 if records.malformed is None else int(records.malformed.sum())
    if not parts:
        raise UserError(f"{place}, which `join.path` names, has no rows.")
    rows = pa.concat_tables(parts)
    keys = pc.unique(rows["key"])
    first = rows.take(pc.index_in(keys, rows["key"].combine_chunks()))
    notes = []
    if repeated := rows.num_rows - len(keys):
        notes.append(f"{repeated:,} rows of {place} repeat a key: the first of each is used.")
    if malformed:
        notes.append(f"{malformed:,} rows of {place} are malformed, and join nothing.")
    del names["key"]
    return Joined(keys, {role: first[role].combine_chunks() for role in names}, names, notes)


def _offered(
    preview: Preview, source: Source, file: str, earlier: Mapping[str, str]
) -> dict[str, str]:
    """The table's column for each role that it could fill. Its first file decides."""
    assert source.join is not None
    if earlier:
        return {role: require(name, "join", preview, file) for role, name in earlier.items()}
    names = {"key": require(source.join["key"], "join.key", preview, file)}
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
