"""The kernels that the default study calls, so that they can be compiled side by side beforehand.

kernels.json lists each with the types of its arguments, the slowest to compile first. `python
tools/list_kernels.py` writes it. A kernel that is not listed is compiled when it is first called.
"""

import importlib
import json
from pathlib import Path

from numba import types
from numba.core.dispatcher import Dispatcher

from reviewfit.compiled import is_cached

LISTED = Path(__file__).with_name("kernels.json")


def missing() -> list[str]:
    """The entries that the cache on disk could hold, and does not."""
    return [entry for entry in json.loads(LISTED.read_text()) if is_cached(*_parse(entry)) is False]


def load() -> None:
    """Those that are in the cache."""
    for entry in json.loads(LISTED.read_text()):
        if is_cached(*_parse(entry)):
            compile_one(entry)


def compile_one(entry: str) -> None:
    kernel, signature = _parse(entry)
    kernel.compile(signature)


def entry_of(kernel: Dispatcher, signature: tuple[types.Type, ...]) -> str:
    """An array is written as `uint32/1/C`, with `/r` after it if it is read-only."""
    arguments = (
        f"{own.dtype}/{own.ndim}/{own.layout}{'' if own.mutable else '/r'}"
        if isinstance(own, types.Array)
        else str(own)
        for own in signature
    )
    return " ".join([kernel.py_func.__module__, kernel.py_func.__name__, *arguments])


def _parse(entry: str) -> tuple[Dispatcher, tuple[types.Type, ...]]:
    module, name, *arguments = entry.split()
    return getattr(importlib.import_module(module), name), tuple(map(_type, arguments))


def _type(written: str) -> types.Type:
    name, *shape = written.split("/")
    scalar = types.boolean if name == "bool" else getattr(types, name)
    return types.Array(scalar, int(shape[0]), shape[1], readonly="r" in shape) if shape else scalar
