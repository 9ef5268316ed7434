"""The kernels that the default study calls, listed so that they can be compiled in parallel.

kernels.json has each kernel with the types of its arguments, the slowest to compile first. `python
tools/list_kernels.py` writes that file. Any other kernel is compiled when it is first called.
"""

import importlib
import json
from pathlib import Path

from numba import types
from numba.core.dispatcher import Dispatcher

from reviewfit.compiled import is_cached

LISTED = Path(__file__).with_name("kernels.json")


def missing() -> list[str]:
    """Return the entries that are not in numba's cache. If there is no cache, return none."""
    return [entry for entry in json.loads(LISTED.read_text()) if is_cached(*_parse(entry)) is False]


def load_cached() -> None:
    for entry in json.loads(LISTED.read_text()):
        if is_cached(*_parse(entry)):
            compile_entry(entry)


def compile_entry(entry: str) -> None:
    kernel, signature = _parse(entry)
    kernel.compile(signature)


def _parse(entry: str) -> tuple[Dispatcher, tuple[types.Type, ...]]:
    module, name, *arguments = entry.split()
    return getattr(importlib.import_module(module), name), tuple(map(_type, arguments))


def _type(written: str) -> types.Type:
    """Parse a type. An array is `uint32/1/C`, then `/r` if it is read-only. A tuple has commas."""
    if "," in written:
        return types.BaseTuple.from_types(list(map(_type, written.split(","))))
    name, *shape = written.split("/")
    scalar = types.boolean if name == "bool" else getattr(types, name)
    return types.Array(scalar, int(shape[0]), shape[1], readonly="r" in shape) if shape else scalar
