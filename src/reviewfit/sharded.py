"""Computing with rows that may be divided into shards on other machines.

A `Sharded` value stands in for an array or a design matrix whose rows are on a cluster's workers.
Code that touches such values only through `each`, `total`, `gather` and `divide` works with both
kinds. For ordinary values, these functions simply make the call. cluster.py implements `Sharded`.

A function that is given to them is copied for every shard. Pass anything large as an argument.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable
from functools import partial
from operator import add
from typing import ParamSpec, TypeVar, cast

import numpy as np

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")
Array = TypeVar("Array", bound=np.ndarray)


class Sharded(ABC):
    """A value for each shard of a dataset's rows."""

    @abstractmethod
    def call(self, function: Callable[..., object], arguments: tuple[object, ...]) -> "Sharded":
        """Call the function for each shard, with that shard's part of any `Sharded` arguments."""

    @abstractmethod
    def reduce(self, combine: Callable[..., object]) -> object:
        """Combine the shards' values, in an order that does not depend on where they are."""

    @abstractmethod
    def divide(self, values: np.ndarray) -> "Sharded":
        """Shard an array. Each shard gets as many rows as its value's `n_samples` says."""


def each(
    function: Callable[Arguments, Result], *arguments: Arguments.args, **_: Arguments.kwargs
) -> Result:
    """Return `function(*arguments)`. If any argument is sharded, so is the result."""
    sharded = next((value for value in arguments if isinstance(value, Sharded)), None)
    return cast(Result, sharded.call(function, arguments)) if sharded else function(*arguments, **_)


def total(
    function: Callable[..., Result], *arguments: object, combine: Callable[..., object] = add
) -> Result:
    """Return the sum of `function(*arguments)` over the shards. A tuple is summed item by item."""
    result = each(function, *arguments)
    if isinstance(result, Sharded):
        return cast(Result, result.reduce(partial(_combine_items, combine)))
    return result


def _combine_items(combine: Callable[..., object], first: object, second: object) -> object:
    if isinstance(first, tuple) and isinstance(second, tuple):
        return tuple(map(combine, first, second))
    return combine(first, second)


def gather(function: Callable[..., Array], *arguments: object) -> Array:
    """Return the concatenation of `function(*arguments)` over the shards."""
    return total(function, *arguments, combine=lambda *pair: np.concatenate(pair))


def divide(values: Array, like: object) -> Array:
    """Return an array with an entry for each row of `like`, sharded in the same way."""
    return cast(Array, like.divide(values)) if isinstance(like, Sharded) else values
