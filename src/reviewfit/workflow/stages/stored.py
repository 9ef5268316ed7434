"""Opening what the early stages stored, for the several stages that read it."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pyarrow as pa

from reviewfit.arrays import Floats, Hashes, Ints
from reviewfit.files import Json
from reviewfit.store import column, read_table


@dataclass(frozen=True)
class Parts:
    """A dataset's split: an entry for each row that was read."""

    part: Ints
    y: Floats
    group: Hashes
    key: Hashes
    facts: Json

    @property
    def midpoint(self) -> float:
        return float(sum(self.facts["scale"]) / 2)


def read_parts(path: Path) -> Parts:
    table, facts = read_table(path)
    part, y, group, key = (column(table, name) for name in ("part", "y", "group", "key"))
    return Parts(part, y, group, key, facts)


def read_shards(paths: Sequence[Path]) -> pa.Table:
    return pa.concat_tables([read_table(path)[0] for path in paths])


def take_rows(table: pa.Table, rows: Ints) -> pa.RecordBatch:
    """Some rows, in ascending order. `Table.take` would first copy every batch into one."""
    batches = table.to_batches()
    firsts = np.cumsum([0, *map(len, batches)])
    own = np.split(rows, np.searchsorted(rows, firsts[1:-1]))
    taken = zip(batches, own, firsts, strict=False)
    return pa.concat_batches([batch.take(some - first) for batch, some, first in taken])
