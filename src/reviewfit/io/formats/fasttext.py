"""fastText lines: `__label__2 text`. The labels may also stand at the end."""

import re
from collections.abc import Iterator

import numpy as np
import pyarrow.compute as pc

from reviewfit.io.input_file import InputFile
from reviewfit.io.records import (
    Choose,
    Preview,
    Records,
    flags,
    opening_lines,
    pieces,
)

_MARKED = re.compile(rb"^__label__|\s__label__\S+$")
_LEADING = r"^(?:__label__[^\s\pZ,]+,?[\s\pZ]*)+"
_TRAILING = r"(?:\s+__label__\S+)+$"


def is_fasttext(input_file: InputFile) -> bool:
    lines = opening_lines(input_file.head)
    marked = [line for line in lines if _MARKED.search(line[:100] + line[100:][-100:])]
    return 2 * len(marked) >= max(1, len(lines))


def read_fasttext(input_file: InputFile, choose: Choose) -> Iterator[Records]:
    labels = re.findall(r"__label__([^\s,]+)", input_file.head.decode())
    choose(Preview({"label": labels, "text": ["text"] * len(labels)}))
    for block in input_file.blocks():
        lines = pc.ascii_trim_whitespace(pieces(block.data, block.offsets))
        filled = flags(pc.not_equal(lines, ""))
        lines = lines.filter(filled)
        all_lead = pc.all(pc.starts_with(lines, "__label__")).as_py()
        pattern = _LEADING if all_lead else f"{_LEADING}|{_TRAILING}"
        found = pc.struct_field(pc.extract_regex(lines, f"(?P<labels>{pattern})"), 0)
        columns = {
            "label": pc.replace_substring_regex(found, r"[\s\pZ,]*(__label__|$)", "\n"),
            "text": pc.replace_substring_regex(lines, pattern, "", max_replacements=1),
        }
        malformed = flags(found.is_null()) if input_file.source.labelled else None
        yield Records(columns, block.line + np.flatnonzero(filled), malformed)
