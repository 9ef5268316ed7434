"""Load the tables that go with a dataset into memory: the table of a `join`, and score files."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from reviewfit.arrays import Floats
from reviewfit.config.specs import Source
from reviewfit.errors import UserError
from reviewfit.io.columns import confirm, label_candidates, require
from reviewfit.io.formats.registry import detect_format
from reviewfit.io.headings import find_column
from reviewfit.io.inputs import open_inputs
from reviewfit.io.records import flags
from reviewfit.io.rows import Preview, ReadPlan

_NUMBER = r"^[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?$"


@dataclass(frozen=True)
class JoinTable:
    """The joined table, with one row for each key so that a join never adds rows."""

    columns: Mapping[str, pa.Array]  # the values for each role
    names: Mapping[str, str]  # the column's name for each role
    notes: Sequence[str]


@dataclass(frozen=True)
class ScoreFile:
    """The columns of a score file. An optional column that the file lacks is None."""

    name: str
    id: pa.Array
    score: Floats  # NaN where it is not a finite number
    written: pa.Array  # the scores as the file has them
    resample: Floats | None
    dataset: pa.Array | None
    part: pa.Array | None  # each row's part in the split on which the scores were made


def load_join_table(source: Source) -> JoinTable:
    assert source.join is not None
    location, key = source.join.path, source.join.key
    # A header is recognised by the text column's name, so pass the key as the text.
    table = replace(source, path=[location], join=None, format=None, encoding=None, text=[key])
    rows, names, malformed = _load(table, "join.path", partial(_join_columns, source, key))
    rows = rows.filter(pc.not_equal(rows["key"], ""))
    first = rows.take(pc.index_in(pc.unique(rows["key"]), rows["key"].combine_chunks()))
    faults = {
        "repeat a key: the first of each is used": len(rows) - len(first),
        "are malformed, and join nothing": len(malformed),
    }
    notes = [f"{count:,} rows of {location} {fault}." for fault, count in faults.items() if count]
    return JoinTable({role: first[role].combine_chunks() for role in names}, names, notes)


def _join_columns(source: Source, key: str, preview: Preview, file: str) -> dict[str, str | None]:
    names = {role: find_column(name, preview.columns) for role, name in source.roles.items()}
    if source.label is None and (labels := label_candidates(preview, source, guess=False)).best:
        confirm(labels, "label", preview, file)
        names["label"] = labels.best[0]
    return {"key": require(key, "join.key", preview, file), **names}


def read_scores(location: str) -> ScoreFile:
    """Read a file of scores that another program made, in any tabular format."""
    # A header is recognised by its text and label names, so `id` and `score` take those roles.
    source = Source([location], text=["id"], label="score")
    rows, names, malformed = _load(source, "external", _score_columns)
    if malformed:
        raise UserError(f"The record at {malformed[0]} does not fit the layout of the others.")
    columns = {role: rows[role].combine_chunks().fill_null("") for role in names}
    resample = _parse_numbers(columns["resample"]) if "resample" in columns else None
    written, dataset, part = columns["score"], columns.get("dataset"), columns.get("part")
    scores = _parse_numbers(written)
    return ScoreFile(location, columns["id"], scores, written, resample, dataset, part)


def _score_columns(preview: Preview, file: str) -> dict[str, str | None]:
    names = {name: find_column(name, preview.columns) for name in ("resample", "dataset", "part")}
    return names | {name: require(name, "external", preview, file) for name in ("id", "score")}


def _load(
    source: Source, key: str, choose: Callable[[Preview, str], Mapping[str, str | None]]
) -> tuple[pa.Table, dict[str, str], list[str]]:
    """Return the trimmed values by role, each role's column, and where rows are malformed.

    `choose` returns a file's column for each role, or None. The setting `key` names the source.
    """
    tables, roles, malformed = [], dict[str, str](), list[str]()
    for file in open_inputs(source):
        format = detect_format(file, source)
        preview = format.preview(file, source)
        roles = {role: name for role, name in choose(preview, file.name).items() if name}
        plan = ReadPlan(file.name, format.name, preview.layout, roles=roles)
        for records in format.batches(file, plan):
            columns = [pc.utf8_trim_whitespace(records.columns[name]) for name in roles.values()]
            usable = np.broadcast_to(~records.malformed & ~records.blank, records.line.shape)
            tables.append(pa.table(columns, list(roles)).filter(usable))
            lines = records.line[~usable & records.malformed]
            malformed += [f"{format.unit} {line} of {file.name}" for line in lines]
    if len({table.schema for table in tables}) != 1:
        problem = "files with different columns" if tables else "no rows"
        raise UserError(f"{source.path[0]}, which `{key}` names, has {problem}.")
    return pa.concat_tables(tables), roles, malformed


def _parse_numbers(strings: pa.Array) -> Floats:
    """Parse numbers with a decimal point or comma. Anything else becomes NaN."""
    with_points = pc.replace_substring(strings, ",", ".")
    readable = flags(pc.match_substring_regex(with_points, _NUMBER))
    numbers = np.full(len(strings), np.nan)
    numbers[readable] = with_points.filter(readable).cast(pa.float64()).to_numpy()
    return np.where(np.isfinite(numbers), numbers, np.nan)
