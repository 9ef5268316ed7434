"""The types of config values and of their mappings, and the wording of their errors.

Each type validates a value and converts it to one canonical form.
"""

import math
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from datetime import UTC, datetime
from pathlib import Path
from typing import Annotated, TypeVar, get_args

import pydantic
import Stemmer
from pydantic import BeforeValidator, Field, PlainValidator

from reviewfit.config.choices import StopListName
from reviewfit.errors import UserError, suggestion

MOST_FOLDS = 100
NO_COMMAS = "Write numbers without commas: YAML reads [100,000] as 100 and 0."
AS_CATEGORY = ":category"  # ends the name of a covariate whose numbers are codes
_CAUSES = {  # in place of pydantic's messages
    "bool_parsing": "it must be true or false.",
    "bool_type": "it must be true or false.",
    "dict_type": "it must be a mapping from names to their settings.",
    "too_short": "it needs at least one entry.",
}


def _as_number(value: object) -> float | None:
    """Return a finite number, or None. A file supplies strings, and Python any numeric type."""
    try:
        number = float(str(value))
    except ValueError:
        return None
    return number if math.isfinite(number) else None


def whole(least: int, most: float = math.inf, word: str | None = None) -> PlainValidator:
    """Return a validator that accepts a whole number in a range, or else `word`."""

    def parse(value: object) -> int | str:
        number = _as_number(value)
        if word and value == word:
            return word
        if number is not None and number.is_integer() and least <= number <= most:
            return int(number)
        allowed = f"of {least} or more" if most == math.inf else f"from {least} to {most}"
        message = f"it must be a whole number {allowed}{f', or `{word}`' if word else ''}."
        if (number == 0 and most == math.inf) or re.fullmatch(r"\d+(,\d{3})+", str(value)):
            message += f" {NO_COMMAS}"
        raise ValueError(message)

    return PlainValidator(parse)


def real(allowed: Callable[[float], bool], description: str) -> PlainValidator:
    """Return a validator that accepts a number, or a percentage such as `5%`."""

    def parse(value: object) -> float:
        percent = isinstance(value, str) and value.endswith("%")
        number = _as_number(str(value).removesuffix("%"))
        if number is None or not allowed(number := number / 100 if percent else number):
            raise ValueError(f"it must be {description}.")
        return number

    return PlainValidator(parse)


def choice_error(value: object, choices: Sequence[str]) -> str:
    return f"it must be one of {', '.join(choices)}.{suggestion(str(value), choices)}"


def _stemmer(value: object) -> str:
    if value not in (names := ["none", *Stemmer.algorithms()]):
        raise ValueError(choice_error(value, names))
    return str(value)


def _lambda(value: object) -> float | str:
    if value in ("auto", "tune"):
        return str(value)
    multiple = re.fullmatch(r"(.+?)\s*\*\s*auto", value) if isinstance(value, str) else None
    number = _as_number(multiple[1] if multiple else value)
    if number is None or number < 0:
        hint = suggestion(str(value), ["auto", "tune"]) if str(value).isalpha() else ""
        if "," in str(value):
            hint += " Put a list in brackets."
        raise ValueError(f"it must be a number of 0 or more, `auto`, `K*auto` or `tune`.{hint}")
    if not multiple or number == 0:
        return abs(number)
    return "auto" if number == 1 else f"{number:.15g}*auto"


def _document_frequency(value: object) -> int | str:
    if re.fullmatch("[0-9]+", str(value)) and int(str(value)) >= 1:
        return int(str(value))
    percent = _as_number(value[:-1]) if isinstance(value, str) and value.endswith("%") else None
    if percent is None or not 0 <= percent <= 100:
        raise ValueError("it must be a number of reviews, 1 or more, or a share such as `50%`.")
    return f"{percent:.15g}%"


def _name(value: object) -> str:
    if value is None or isinstance(value, list | dict) or value == "":
        raise ValueError("it must be a single name or value.")
    return str(value).lower() if isinstance(value, bool) else str(value)


def _folds(value: object) -> int | str:
    if (number := _as_number(value)) is None and not isinstance(value, bool):
        return _name(value)
    if number is None or not number.is_integer() or not 2 <= number <= MOST_FOLDS:
        raise ValueError(f"it must be a whole number from 2 to {MOST_FOLDS}, or a column's name.")
    return int(number)


def _stop_list(value: object) -> str:
    names = get_args(StopListName)
    if value in names:
        return str(value)
    if isinstance(value, str | Path) and Path(value).expanduser().is_file():
        return str(Path(value).expanduser())
    advice = suggestion(str(value), names)
    raise ValueError(f"it must be a file of words, or one of {', '.join(names)}.{advice}")


def _rating_scale(value: object) -> list[float]:
    ends = [_as_number(end) for end in as_list(value)]
    if len(ends) != 2 or ends[0] is None or ends[1] is None or ends[0] >= ends[1]:
        raise ValueError("it must be the lowest and the highest rating, such as [1, 5].")
    return [ends[0], ends[1]]


def _columns(value: object) -> tuple[str, ...]:
    return () if value in (None, "none") else tuple(dict.fromkeys(map(_name, as_list(value))))


def _date(value: object) -> str:
    try:
        moment = datetime.fromisoformat(str(value))
    except ValueError:
        raise ValueError("it must be a date in the form 2024-01-31.") from None
    return moment.replace(tzinfo=moment.tzinfo or UTC).isoformat()


def as_list(value: object) -> list[object]:
    return list(value) if isinstance(value, list | tuple) else [value]


Name = Annotated[str, PlainValidator(_name)]
Names = Annotated[list[Name], Field(min_length=1), BeforeValidator(as_list)]
Columns = Annotated[tuple[str, ...], PlainValidator(_columns)]
Date = Annotated[str, PlainValidator(_date)]
Lambda = Annotated[float | str, PlainValidator(_lambda)]
DocumentFrequency = Annotated[int | str, PlainValidator(_document_frequency)]
Folds = Annotated[int | str, PlainValidator(_folds)]
StemmerName = Annotated[str, PlainValidator(_stemmer)]
StopList = Annotated[str, PlainValidator(_stop_list)]
RatingScale = Annotated[list[float], PlainValidator(_rating_scale)]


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
