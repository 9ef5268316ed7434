"""Read a file of scores that another program made, in any tabular format."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from reviewfit.arrays import Floats
from reviewfit.config.specs import Source
from reviewfit.errors import UserError
from reviewfit.io.columns import require
from reviewfit.io.formats.registry import detect_format
from reviewfit.io.headings import find_column
from reviewfit.io.inputs import open_inputs
from reviewfit.io.plan import ReadPlan
from reviewfit.io.records import flags

_REQUIRED, _OPTIONAL = ("id", "score"), ("resample", "dataset", "part")
_NUMBER = r"^[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?$"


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


def read_scores(location: str) -> ScoreFile:
    # A header is recognised by its text and label names, so `id` and `score` take those roles.
    source, tables = Source([location], text=["id"], label="score"), []
    for file in open_inputs(source):
        preview = (format := detect_format(file, source)).preview(file, source)
        roles = {name: require(name, "external", preview, file.name) for name in _REQUIRED}
        roles |= {role: name for role in _OPTIONAL if (name := find_column(role, preview.columns))}
        plan = ReadPlan(file.name, format.name, preview.layout, roles=roles)
        for records in format.batches(file, plan):
            if records.malformed is not None and records.malformed.any():
                raise UserError(
                    f"In {file.name}, {format.unit} {records.line[records.malformed][0]} does not "
                    "fit the layout of the others."
                )
            columns = {role: records.columns[name].fill_null("") for role, name in roles.items()}
            table = pa.table({role: pc.utf8_trim_whitespace(columns[role]) for role in columns})
            tables.append(table if records.blank is None else table.filter(~records.blank))
    if not tables:
        raise UserError(f"{location}, which `external` names, has no rows.")
    rows = pa.concat_tables(tables, promote_options="default")
    columns = {name: rows[name].combine_chunks() for name in rows.column_names}
    return ScoreFile(
        name=location,
        id=columns["id"],
        score=_parse_numbers(columns["score"]),
        written=columns["score"],
        resample=_parse_numbers(columns["resample"]) if "resample" in columns else None,
        dataset=columns.get("dataset"),
        part=columns.get("part"),
    )


def _parse_numbers(strings: pa.Array) -> Floats:
    """Parse numbers with a decimal point or comma. Anything else becomes NaN."""
    with_points = pc.replace_substring(strings, ",", ".")
    readable = flags(pc.match_substring_regex(with_points, _NUMBER))
    numbers = np.full(len(strings), np.nan)
    numbers[readable] = with_points.filter(readable).cast(pa.float64()).to_numpy()
    return np.where(np.isfinite(numbers), numbers, np.nan)
