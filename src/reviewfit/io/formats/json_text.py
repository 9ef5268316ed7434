"""What JSON and Python literals need before a parser sees them."""

import re

import numpy as np

from reviewfit.io.input_file import LineBlock
from reviewfit.io.limits import MAX_DEPTH, too_deep

_STRING = rb'"(?:[^"\\]++|\\.)*+"?'
ANY_STRING = re.compile(_STRING + rb"|'(?:[^'\\]++|\\.)*+'?")
_STRING_OR_NAN = re.compile(rb"(?s)(" + _STRING + rb")|NaN|-?Infinity")
_HALF_PAIR = re.compile(rb"\\(?i:\\|ud[89ab]\w\w\\ud[c-f]\w\w|(ud[89a-f][0-9a-f]{2}))")


def repaired(data: bytes) -> bytes:
    """Without what programs write though JSON lacks it. `data` starts outside any string.

    NaN and Infinity become null, and the half of a surrogate pair that a cut-off emoji leaves
    becomes the replacement character.
    """
    if b"NaN" in data or b"Infinity" in data:
        data = _STRING_OR_NAN.sub(lambda found: found[1] or b"null", data)
    return _HALF_PAIR.sub(lambda found: rb"\ufffd" if found[1] else found[0], data)


def check_depth(block: LineBlock, name: str) -> None:
    """Refuses a line that is nested too deeply. Only one with many brackets can be."""
    offsets, brackets = block.offsets, block.positions(lambda c: c | 0x20 == ord("{"))  # and `[`
    for row in np.flatnonzero(np.diff(np.searchsorted(brackets, offsets)) > MAX_DEPTH).tolist():
        bare = ANY_STRING.sub(b"", block.data[offsets[row] : offsets[row + 1]])
        codes = np.frombuffer(bare, np.uint8) | 0x20
        steps = (codes == ord("{")).astype(np.int8) - (codes == ord("}"))
        if np.cumsum(steps[steps != 0], dtype=np.int32).max(initial=0) > MAX_DEPTH:
            raise too_deep(name, block.line + row)
