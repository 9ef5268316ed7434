"""Rows from columns that are in memory already. Their values are read as a file's would be."""

from collections.abc import Iterable, Mapping, Set

import numpy as np
import pyarrow as pa

from reviewfit.config.specs import Source
from reviewfit.errors import UserError
from reviewfit.io.columns import ChosenColumns
from reviewfit.io.fields import Layout, Spellings, rows_of
from reviewfit.io.read_report import FileReport, ReadReport, RowShard
from reviewfit.io.records import Records, arrow_strings, spelled, strings
from reviewfit.io.rows import NO_PART

_NAME = "the input"


def read_columns(
    texts: pa.LargeStringArray, labels: pa.Array, groups: pa.Array | None, source: Source
) -> RowShard:
    columns = {"text": texts, "label": labels}
    if groups is not None:
        columns["group"] = groups
    for name, values in columns.items():
        if len(values) != len(texts):
            raise UserError(f"There are {len(texts):,} texts, but {len(values):,} {name}s.")
    if not len(texts):
        raise UserError("There are no texts.")
    chosen = ChosenColumns(["text"], {name: name for name in columns if name != "text"}, {}, (), ())
    layout, seen = Layout(_NAME, 0, chosen, NO_PART, False, None), Spellings()
    rows = rows_of(Records(columns, np.arange(1, len(texts) + 1)), layout, source, None, seen)
    file = FileReport(_NAME, "python", "row", text=["text"], label="label")
    report = ReadReport([file], source.categorical, seen.stars, sorted(seen.tops), seen.examples)
    return RowShard(pa.Table.from_batches([rows]), report)


def check_column(values: object, name: str) -> None:
    """Refuse what can be iterated over but would not give one value for each review, in order."""
    tabular = getattr(values, "ndim", 1) != 1
    if tabular or isinstance(values, str | bytes | Mapping | Set) or not np.iterable(values):
        raise UserError(f"`{name}` must be a list or a column, not one value, a set or a table.")


def text_column(texts: Iterable[object]) -> pa.LargeStringArray:
    """None and NaN, which stand for an empty cell, are empty texts."""
    try:
        return pa.array(list(texts), pa.large_string(), from_pandas=True).fill_null("")
    except (pa.ArrowException, UnicodeError) as error:
        raise UserError(
            f"Every text must be a string of valid Unicode, or None: {error}."
        ) from None


def value_column(values: Iterable[object]) -> pa.Array:
    """Values of any type, spelled as in a file."""
    listed = list(values)
    try:
        return arrow_strings(pa.array(listed, from_pandas=True))
    except (pa.ArrowException, OverflowError):  # of several types
        return strings([spelled(value) for value in listed])
