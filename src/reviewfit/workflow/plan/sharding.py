"""How a dataset's rows are divided among the jobs that read, tokenise and encode them."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

from reviewfit.config.keys import Dataset
from reviewfit.workflow.plan.survey import LocationInfo

_ONE_SHARD_MEGABYTES = 40
_SHARD_PAIR_MEGABYTES = 1200  # shards come in pairs, so that two cores share even a small corpus
# Encoding is far slower than tokenising, so its shards are smaller.
_EMBED_SHARD_MEGABYTES, _EMBED_SHARD_REVIEWS, _MOST_EMBED_SHARDS = 10, 10_000, 200


@dataclass(frozen=True)
class Sharding:
    """How many jobs read a dataset, and into how many shards its rows are then divided.

    It depends on the files alone, so that a node has the same name on every machine.
    """

    megabytes: float
    shards: int
    readers: int
    reader_megabytes: float  # the most that one reader may get
    # If False, some file cannot be cut and goes whole to one reader. Each shard is then an equal
    # share of all readers' rows.
    shard_per_reader: bool

    @classmethod
    def of(cls, infos: Sequence[LocationInfo], requested_shards: int | None) -> Self:
        megabytes = sum(info.megabytes for info in infos)
        measured = sum(info.megabytes for info in infos if info.measured)
        pairs = math.ceil(measured / _SHARD_PAIR_MEGABYTES)
        shards = requested_shards or (2 * pairs if measured > _ONE_SHARD_MEGABYTES else 1)
        readers = int(min(shards, sum(info.most_readers for info in infos)))
        uncut = [info.largest_megabytes for info in infos if not info.can_be_cut]
        per_reader = min(megabytes, megabytes / readers + max(uncut, default=0))
        return cls(megabytes, shards, readers, per_reader, not uncut or shards == 1)


def embedding_shards(infos: Sequence[LocationInfo], keys: Dataset) -> tuple[int, float]:
    """Return the number of `embed` jobs for a dataset, and the megabytes of text for each."""
    measured = sum(info.megabytes for info in infos if info.measured)
    limits = [measured / _EMBED_SHARD_MEGABYTES, _MOST_EMBED_SHARDS]
    if isinstance(keys.sample, int):
        limits.append(keys.sample / _EMBED_SHARD_REVIEWS)
    shards = keys.shards or max(math.ceil(min(limits)), 1)
    return shards, measured / shards or _EMBED_SHARD_MEGABYTES
