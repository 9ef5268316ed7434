"""The second table of a `join`, held in memory and looked up by key."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import pyarrow as pa
import pyarrow.compute as pc

from reviewfit.config.specs import Source
from reviewfit.errors import UserError
from reviewfit.io.columns import label_candidates, require, settle
from reviewfit.io.formats.registry import format_of
from reviewfit.io.headings import find
from reviewfit.io.inputs import inputs
from reviewfit.io.plan import Preview, ReadPlan
from reviewfit.io.records import flags


@dataclass(frozen=True)
class Joined:
    """One row for each key, so that a join never adds rows."""

    columns: Mapping[str, pa.Array]  # this and the next are by role
    names: Mapping[str, str]
    notes: Sequence[str]

    def rows_of(self, keys: pa.Array) -> pa.Array:
        """The row that has each key, or null."""
        return pc.index_in(pc.utf8_trim_whitespace(keys), self.columns["key"], skip_nulls=True)


def load_joined(given: Source) -> Joined:
    assert given.join is not None
    location, key = given.join.path, given.join.key
    # The key stands in for the text, by which a header is recognised.
    table = replace(given, path=[location], join=None, format=None, encoding=None, text=[key])
    parts, malformed = [], 0
    names: dict[str, str] = {}
    for file in inputs(table, 0, 1, {}):
        preview = (format := format_of(file, table)).preview(file, table)
        names = names or {"key": key, **_offered(preview, given, file.name)}
        roles = {
            role: require(name, "join.key", preview, file.name) for role, name in names.items()
        }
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
    return Joined({role: first[role].combine_chunks() for role in names}, names, notes)


def _offered(preview: Preview, given: Source, file: str) -> dict[str, str]:
    """The table's column for each role that it could fill. Its first file decides."""
    names = {
        role: own for role, name in given.roles.items() if (own := find(name, preview.columns))
    }
    if given.label is None and (found := label_candidates(preview, given, guess=False)).likeliest:
        settle(found, "label", preview, file)
        names["label"] = found.likeliest[0]
    return names
