"""How deep JSON is nested, measured without parsing it, so that no parser meets too much."""

import re

import numpy as np

from reviewfit.io.limits import MAX_DEPTH, too_deep

PYTHON_STRING = re.compile(rb"""'(?:[^'\\]++|\\.)*+'?|"(?:[^"\\]++|\\.)*+"?""")
_NOT_STRUCTURE = bytes(set(range(256)) - set(b'"[]{}\n'))
_STRING_OR_NAN = re.compile(rb'("(?:[^"\\]++|\\.)*+"?)|NaN', re.DOTALL)
_STEP = 1 << 20


class Nesting:
    """Feed it a text piece by piece, and it refuses once the text is too deep."""

    def __init__(self, name: str, line: int = 1) -> None:
        self._name, self._line = name, line
        self._depth = 0
        self._in_string = False
        self._escape = b""

    def feed(self, data: bytes) -> None:
        for start in range(0, len(data), _STEP):
            self._scan(self._escape + data[start : start + _STEP])

    def without_nan(self, data: bytes) -> bytes:
        """The piece to be fed next, with null for the NaN that Python writes and JSON lacks."""
        if b"NaN" not in data:
            return data
        opening = b'"' if self._in_string else b""
        return _STRING_OR_NAN.sub(lambda found: found[1] or b"null", opening + data)[len(opening) :]

    def _scan(self, data: bytes) -> None:
        data = data.replace(b"\\\\", b"").replace(b'\\"', b"")
        self._escape = b"\\" if data.endswith(b"\\") else b""
        marks = np.frombuffer(data.translate(None, _NOT_STRUCTURE), np.uint8)
        if not len(marks):
            return
        in_string = (np.cumsum(marks == ord('"')) + self._in_string) % 2 == 1
        steps = np.isin(marks, list(b"[{")).astype(np.int64) - np.isin(marks, list(b"]}"))
        depth = self._depth + np.cumsum(np.where(in_string, 0, steps))
        ends = marks == ord("\n")
        if depth.max() > MAX_DEPTH:
            raise too_deep(self._name, self._line + int(ends[: np.argmax(depth > MAX_DEPTH)].sum()))
        self._depth, self._in_string = int(depth[-1]), bool(in_string[-1])
        self._line += int(ends.sum())


def check_line(line: bytes, name: str, number: int) -> None:
    """Refuses a line of JSON, or a Python literal, that is too deep."""
    if line.count(b"[") + line.count(b"{") > MAX_DEPTH:
        if re.match(rb"\s*\{\s*u?'", line):
            line = PYTHON_STRING.sub(b"", line)
        Nesting(name, number).feed(line)
