"""Parse a column of numbers as people write them, such as `1,299.00`, `12,5` or `$20`."""

import re

import numpy as np
import pyarrow as pa

from reviewfit.arrays import Bools, Floats
from reviewfit.io.fields import distinct
from reviewfit.io.ratings import MISSING

_DECORATION = re.compile(r"[\s$€£¥₹%']")
_NUMBER = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)([eE](-\d+|\+?\d\d?))?")
_THOUSANDS = re.compile(r"[-+]?[1-9]\d{,2}(,\d{3})+(\.\d*)?")
_DECIMAL_COMMA = re.compile(r"[-+]?(\d+|\d{1,3}(\.\d{3})+),\d+")


def has_decimal_comma(values: pa.Array) -> bool:
    """Return True if some number has a comma that cannot be a separator of thousands."""
    spellings = (_DECORATION.sub("", value) for value in distinct(values)[0].to_pylist())
    return any(_DECIMAL_COMMA.fullmatch(s) and not _THOUSANDS.fullmatch(s) for s in spellings)


def parse_numbers(values: pa.Array, decimal_comma: bool) -> tuple[Floats, Bools]:
    """Return the numbers, with NaN for other values, and a mask of the unreadable values.

    A value that is empty or `N/A` is missing, and does not count as unreadable.
    """

    def parse(spelling: str) -> float:
        text = _DECORATION.sub("", spelling).replace("−", "-")
        if decimal_comma and re.fullmatch(r".*,\d+|[-+]?[1-9]\d{,2}(\.\d{3})+", text):
            text = text.replace(".", "").replace(",", ".")
        elif _THOUSANDS.fullmatch(text):
            text = text.replace(",", "")
        return float(text) if _NUMBER.fullmatch(text) else np.nan

    unique, index = distinct(values)
    spellings = unique.to_pylist()
    numbers = np.array([parse(spelling) for spelling in spellings], float)
    is_missing = np.array([spelling.casefold() in MISSING for spelling in spellings], bool)
    return numbers[index], (np.isnan(numbers) & ~is_missing)[index]
