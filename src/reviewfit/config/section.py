"""The base class of a config's mappings, and the wording of their errors."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TypeVar

import pydantic

from reviewfit.config.values import choice_error
from reviewfit.errors import UserError, suggestion

_CAUSES = {  # in place of pydantic's messages
    "bool_parsing": "it must be true or false.",
    "bool_type": "it must be true or false.",
    "dict_type": "it must be a mapping from names to their settings.",
    "too_short": "it needs at least one entry.",
}


def check_keys(raw: object, known: list[str], place: str = "here") -> dict[str, object]:
    if not isinstance(raw, dict):
        raise ValueError(f"it must be a mapping, with keys from {', '.join(known)}.")
    for key in raw:
        if key not in known:
            raise ValueError(
                f"`{key}` is not a key {place}.{suggestion(str(key), known)} "
                f"The keys are {', '.join(known)}."
            )
    return raw


class Section(pydantic.BaseModel):
    """A mapping in the config, which refuses keys that it does not know."""

    model_config = pydantic.ConfigDict(frozen=True, serialize_by_alias=True, defer_build=True)

    @classmethod
    def keys(cls) -> list[str]:
        return [field.alias or name for name, field in cls.model_fields.items()]

    @pydantic.model_validator(mode="before")
    @classmethod
    def _refuse_unknown_keys(cls, raw: object) -> object:
        return check_keys(raw, cls.keys())

    def dump(self) -> dict[str, pydantic.JsonValue]:
        return self.model_dump(warnings=False)


Kind = TypeVar("Kind", bound=Section)


def validated(kind: type[Kind], raw: object, where: str, source: str = "the config") -> Kind:
    """Return `raw` as a section, or raise a UserError that names its dotted key `where`."""
    with errors_at(where, source):
        return kind.model_validate(raw)


@contextmanager
def errors_at(where: str, source: str = "the config") -> Iterator[None]:
    """Turn a ValueError into a UserError that names the dotted key `where`."""
    try:
        yield
    except pydantic.ValidationError as failure:
        raise UserError(_describe(failure, where, source)) from None
    except ValueError as error:
        raise UserError(_mapping_error(str(error), where, source)) from None


def _mapping_error(cause: str, where: str, source: str) -> str:
    return f"In {source}, at `{where}`: {cause}" if where else f"In {source}: {cause}"


def _describe(failure: pydantic.ValidationError, where: str, source: str) -> str:
    error = failure.errors()[0]
    where = ".".join(filter(None, [where, *(key for key in error["loc"] if isinstance(key, str))]))
    if error["type"] == "missing":
        return f"The config needs the key `{where}`."
    cause = _CAUSES.get(error["type"], error["msg"].removeprefix("Value error, "))
    if error["type"] == "literal_error":
        cause = choice_error(error["input"], re.findall("'(.*?)'", error["ctx"]["expected"]))
    if isinstance(error["input"], dict) or "://" in str(error["input"]):  # a URL may be secret
        return _mapping_error(cause, where, source)
    shown = "empty" if error["input"] is None else f"`{error['input']}`"
    return f"In {source}, `{where}` is {shown}, but {cause}"
