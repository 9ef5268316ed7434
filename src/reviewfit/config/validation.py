"""Checking a section of the config, and saying in one sentence what is wrong with it."""

import re
from typing import TypeVar

from pydantic import ValidationError

from reviewfit.config.keys import Section
from reviewfit.config.values import one_of
from reviewfit.errors import UserError

Kind = TypeVar("Kind", bound=Section)


def validated(kind: type[Kind], raw: object, where: str, source: str = "the config") -> Kind:
    """A section of `source`, at the dotted key `where`. Its first fault is raised as a sentence."""
    try:
        return kind.model_validate(raw)
    except ValidationError as error:
        fault = error.errors()[0]
    where = ".".join(filter(None, [where, *(key for key in fault["loc"] if isinstance(key, str))]))
    if fault["type"] == "missing":
        raise UserError(f"The config needs the key `{where}`.")
    cause = {
        "bool_parsing": "it must be true or false.",
        "bool_type": "it must be true or false.",
        "dict_type": "it must be a mapping from names to their settings.",
        "too_short": "it needs at least one entry.",
    }.get(fault["type"], fault["msg"].removeprefix("Value error, "))
    if fault["type"] == "literal_error":
        cause = one_of(fault["input"], re.findall("'(.*?)'", fault["ctx"]["expected"]))
    if isinstance(fault["input"], dict) or "://" in str(fault["input"]):  # a URL may be secret
        raise UserError(f"In {source}{f', at `{where}`' if where else ''}: {cause}")
    shown = "empty" if fault["input"] is None else f"`{fault['input']}`"
    raise UserError(f"In {source}, `{where}` is {shown}, but {cause}")


def checked_axes(raw: object, known: list[str], where: str) -> dict[str, object]:
    try:
        axes = Section.check_keys(raw, known)
    except ValueError as error:
        raise UserError(f"In the config, at `{where}`: {error}") from None
    for key, values in axes.items():
        if isinstance(values, list) and not values:
            raise UserError(f"In the config, `{where}.{key}` is an empty list.")
    return axes
