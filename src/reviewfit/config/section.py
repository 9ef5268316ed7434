"""The base class of a config's mappings, and the wording of their errors."""

import re
from typing import TypeVar

import pydantic

from reviewfit.config.values import choice_error
from reviewfit.errors import UserError, suggestion


def check_keys(raw: object, known: list[str]) -> dict[str, object]:
    if not isinstance(raw, dict):
        raise ValueError(f"it must be a mapping, with keys from {', '.join(known)}.")
    for key in raw:
        if key not in known:
            raise ValueError(
                f"`{key}` is not a key here.{suggestion(str(key), known)} "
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
    try:
        return kind.model_validate(raw)
    except pydantic.ValidationError as failure:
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
