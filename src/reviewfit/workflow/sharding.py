"""How many jobs read a dataset, and into how many shards its rows are then divided."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

from reviewfit.workflow.survey import Found

_ONE_SHARD_MEGABYTES = 40
_SHARD_PAIR_MEGABYTES = 1200  # shards come in pairs, so that two cores share even a small corpus


@dataclass(frozen=True)
class Sharding:
    """It follows from the files alone, so that no machine changes a node's name."""

    megabytes: float
    shards: int
    readers: int
    reader_megabytes: float  # the most that one of them may meet
    # Each shard is one reader's rows. Else it is an equal stretch of the rows of them all, as a
    # file that cannot be cut goes whole to one reader.
    one_to_one: bool

    @classmethod
    def of(cls, found: Sequence[Found], asked: int | None) -> Self:
        """`asked` is the dataset's `shards`."""
        megabytes = sum(one.megabytes for one in found)
        known = sum(one.megabytes for one in found if not one.open_ended)
        pairs = math.ceil(known / _SHARD_PAIR_MEGABYTES)
        shards = asked or (2 * pairs if known > _ONE_SHARD_MEGABYTES else 1)
        readers = int(min(shards, sum(one.most_readers for one in found)))
        whole = [one.largest_megabytes for one in found if not one.in_lines]
        most = min(megabytes, megabytes / readers + max(whole, default=0))
        return cls(megabytes, shards, readers, most, one_to_one=not whole or shards == 1)


def numbered(number: int, count: int) -> str:
    """In a node's name."""
    return f"{number + 1}of{count}" if count > 1 else ""
