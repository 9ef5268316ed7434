"""Make rows from columns in memory. Their values are parsed in the same way as a file's."""

from collections.abc import Container, Iterable, Mapping, Set

import numpy as np
import pyarrow as pa

from reviewfit.arrays import Strings
from reviewfit.config.specs import Source
from reviewfit.errors import UserError
from reviewfit.io.fields import build_rows
from reviewfit.io.records import Records, strings
from reviewfit.io.rows import FileReport, ReadPlan, ReadReport, RowShard
from reviewfit.store import Batches


def read_columns(texts: Strings, by_role: Mapping[str, pa.Array], source: Source) -> RowShard:
    """Return the rows. `by_role` has the labels, and any groups, weights or covariates."""
    columns, labels = {"text": texts, **by_role}, by_role["label"]
    for name, values in columns.items():
        if len(values) != len(texts):
            raise UserError(f"There are {len(texts):,} texts, but {len(values):,} {name}s.")
    if not len(texts):
        raise UserError("There are no texts.")
    roles = {name: name for name in columns if name != "text"}
    if source.label:  # the name of a Series, such as `stars`, helps to detect the scale
        roles["label"] = f"labels ({source.label})"
        columns[roles["label"]] = labels
    plan = ReadPlan("the input", "python", text=["text"], mask=source.mask, roles=roles)
    report = ReadReport(source.positive or (), source.negative or ())
    rows = build_rows(Records(columns, np.arange(1, len(texts) + 1)), plan, None, report)
    report.files.append(FileReport(plan))
    return RowShard(Batches(rows.schema, [rows]), report)


def check_column(values: object, name: str) -> None:
    """Raise unless iterating over `values` gives one value for each review, in order."""
    tabular = getattr(values, "ndim", 1) != 1
    if tabular or isinstance(values, str | bytes | Mapping | Set) or not np.iterable(values):
        raise UserError(f"`{name}` must be a list or a column, not one value, a set or a table.")


def covariate_columns(
    table: object, size: int, names: Container[str] | None = None
) -> dict[str, pa.Array]:
    """Return the named columns of a DataFrame or a dict, or all of them, as `size` strings each."""
    if not hasattr(table, "items") or getattr(table, "ndim", 2) != 2:
        raise UserError("`covariates` must be a DataFrame, or a dict of columns.")
    columns = {}
    for name, values in table.items():
        if names is None or str(name) in names:
            check_column(values, str(name))
            columns[str(name)] = column = strings(list(values))
            if len(column) != size:
                count = len(column)
                raise UserError(f"There are {size:,} texts, but {count:,} values of `{name}`.")
    return columns


def text_column(texts: Iterable[object]) -> Strings:
    """Return the texts as an Arrow array, in which None and NaN become empty texts."""
    try:
        return pa.array(list(texts), pa.large_string(), from_pandas=True).fill_null("")
    except (pa.ArrowException, UnicodeError) as error:
        raise UserError(f"A text must be a string of valid Unicode, or None: {error}.") from None
