"""A file of scores that were made elsewhere, in any format that holds a table."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from reviewfit.arrays import Floats
from reviewfit.config.specs import Source
from reviewfit.errors import UserError
from reviewfit.io.columns import require
from reviewfit.io.formats.registry import format_of
from reviewfit.io.headings import find
from reviewfit.io.inputs import inputs
from reviewfit.io.plan import ReadPlan
from reviewfit.io.records import flags

_REQUIRED, _OPTIONAL = ("id", "score"), ("resample", "dataset", "part")
_NUMBER = r"^[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?$"


@dataclass(frozen=True)
class ScoreFile:
    """An entry for each row. A column that the file lacks is None."""

    name: str
    id: pa.Array
    score: Floats  # NaN where it is no finite number
    written: pa.Array  # the scores as the file has them
    resample: Floats | None
    dataset: pa.Array | None
    part: pa.Array | None  # in the split that the scores were made on


def read_scores(location: str) -> ScoreFile:
    # The two names stand in for a text's and a label's, by which a header is recognised.
    source, tables = Source([location], text=["id"], label="score"), []
    for file in inputs(source, 0, 1, {}):
        preview = (format := format_of(file, source)).preview(file, source)
        roles = {name: require(name, "external", preview, file.name) for name in _REQUIRED}
        roles |= {name: own for name in _OPTIONAL if (own := find(name, preview.columns))}
        plan = ReadPlan(file.name, format.name, preview.layout, roles=roles)
        for records in format.batches(file, plan):
            if records.malformed is not None and records.malformed.any():
                raise UserError(
                    f"In {file.name}, {format.unit} {records.line[records.malformed][0]} does not "
                    "fit the layout of the others."
                )
            columns = {role: records.columns[name].fill_null("") for role, name in roles.items()}
            table = pa.table({role: pc.utf8_trim_whitespace(own) for role, own in columns.items()})
            tables.append(table if records.blank is None else table.filter(~records.blank))
    if not tables:
        raise UserError(f"{location}, which `external` names, has no rows.")
    rows = pa.concat_tables(tables, promote_options="default")
    found = {name: rows[name].combine_chunks() for name in rows.column_names}
    resample = _numbers(found["resample"]) if "resample" in found else None
    return ScoreFile(
        name=location,
        id=found["id"],
        score=_numbers(found["score"]),
        written=found["score"],
        resample=resample,
        dataset=found.get("dataset"),
        part=found.get("part"),
    )


def _numbers(strings: pa.Array) -> Floats:
    """With a decimal point or comma. Anything else is NaN."""
    pointed = pc.replace_substring(strings, ",", ".")
    readable = flags(pc.match_substring_regex(pointed, _NUMBER))
    numbers = np.full(len(strings), np.nan)
    numbers[readable] = pointed.filter(readable).cast(pa.float64()).to_numpy()
    return np.where(np.isfinite(numbers), numbers, np.nan)
