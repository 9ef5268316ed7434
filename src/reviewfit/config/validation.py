"""Validate a section of the config, and report its first error in one sentence."""

import re
from typing import TypeVar

from pydantic import ValidationError

from reviewfit.config.keys import Section
from reviewfit.config.values import choice_error
from reviewfit.errors import UserError

Kind = TypeVar("Kind", bound=Section)


def validated(kind: type[Kind], raw: object, where: str, source: str = "the config") -> Kind:
    """Return `raw` as a section, or raise a UserError that names its dotted key `where`."""
    try:
        return kind.model_validate(raw)
    except ValidationError as failure:
        error = failure.errors()[0]
    where = ".".join(filter(None, [where, *(key for key in error["loc"] if isinstance(key, str))]))
    if error["type"] == "missing":
        raise UserError(f"The config needs the key `{where}`.")
    cause = {
        "bool_parsing": "it must be true or false.",
        "bool_type": "it must be true or false.",
        "dict_type": "it must be a mapping from names to their settings.",
        "too_short": "it needs at least one entry.",
    }.get(error["type"], error["msg"].removeprefix("Value error, "))
    if error["type"] == "literal_error":
        cause = choice_error(error["input"], re.findall("'(.*?)'", error["ctx"]["expected"]))
    if isinstance(error["input"], dict) or "://" in str(error["input"]):  # a URL may be secret
        raise UserError(f"In {source}{f', at `{where}`' if where else ''}: {cause}")
    shown = "empty" if error["input"] is None else f"`{error['input']}`"
    raise UserError(f"In {source}, `{where}` is {shown}, but {cause}")
