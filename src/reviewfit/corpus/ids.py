"""The ids by which exported splits, predictions and external scores name a review."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from reviewfit.arrays import Bools
from reviewfit.errors import UserError

_WHOLE_NUMBER = r"^(0|-?[1-9][0-9]{0,17})$"  # that is spelled the same again


def review_ids(given: pa.ChunkedArray, kept: Bools, column: str | None) -> pa.Array:
    """For each row that was read: its value in the `id` column, or else its number from 1.

    Ids that are all whole numbers are integers, as they are where a table is read with types.
    """
    if column is None:
        return pa.array(np.arange(1, kept.size + 1))
    ids = given.combine_chunks()
    cure = "Name a column of unique ids, or remove `id` to number the rows."
    if missing := ids.filter(kept).null_count:
        first = np.flatnonzero(kept & np.asarray(ids.is_null()))[0] + 1
        raise UserError(
            f"{missing:,} reviews have no `{column}`, which `id` names. The first is row "
            f"{first:,}. {cure}"
        )
    counts = ids.filter(kept).value_counts()
    if len(repeated := counts.filter(pc.greater(counts.field("counts"), 1))):
        value, times = repeated[0].as_py().values()
        raise UserError(
            f"`{column}`, which `id` names, is not unique: {len(repeated):,} of its values "
            f"repeat, such as `{value[:40]}`, {times:,} times. {cure}"
        )
    whole = pc.match_substring_regex(ids, _WHOLE_NUMBER)
    if pc.all(whole.filter(kept)).as_py():
        return pc.if_else(whole, ids, None).cast(pa.int64())
    return ids
