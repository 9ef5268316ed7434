"""What scrapers leave in a cell beside its value: the brackets of a list, or a translation."""

import ast
import re
import warnings
from collections.abc import Mapping, Sequence
from contextlib import suppress

import pyarrow as pa
import pyarrow.compute as pc

from reviewfit.io.evidence import share
from reviewfit.io.records import spelled

_LIST = re.compile(r"""\[(u?['"]|\]$)""")
_TRANSLATED = (
    r"\((?:Translated by Google|(?:Übersetzt von|Traduit par|Traducido por|Traducción de|Tradotto da"
    r"|Tradução do|Vertaald door) Google|Von Google übersetzt)\)"
)
# The original stands either before the translation, or after it under a heading of its own.
_AROUND_TRANSLATION = rf"(?s)^.*?{_TRANSLATED}\s*(.*?)(?:\s*\((?:Origin\w+|Avis d.origine)\).*)?$"


def list_columns(columns: Mapping[str, Sequence[str]]) -> list[str]:
    """Return the names of the columns that hold lists as Python prints them: `['5.0']`."""
    return [name for name, values in columns.items() if share(values, _LIST.match) > 0.9]


def unlisted(cell: str | None) -> str:
    """Return the items of such a list, one on each line. Any other cell is left as it is."""
    errors = ValueError, SyntaxError, TypeError, MemoryError, RecursionError
    with suppress(*errors), warnings.catch_warnings(action="ignore"):  # about an unknown escape
        return spelled(ast.literal_eval(cell) if cell and _LIST.match(cell) else cell)
    return cell or ""


def has_translations(texts: Sequence[str]) -> bool:
    return any(re.search(_TRANSLATED, text) for text in texts if "Google" in text)


def only_translations(texts: pa.Array) -> pa.Array:
    """Return the texts without the originals of those that Google has translated."""
    return pc.replace_substring_regex(texts, _AROUND_TRANSLATION, r"\1")
