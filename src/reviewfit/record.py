"""Frozen dataclasses that are stored as versioned JSON, and checked against their types on load."""

import functools
import json
from pathlib import Path
from typing import ClassVar, Self

from pydantic import JsonValue, TypeAdapter

from reviewfit.errors import UserError
from reviewfit.files import write_text


class Record:
    """The base of a dataclass that passes between stages. Its field names are its stored keys."""

    FORMAT_VERSION: ClassVar[int] = 1

    @classmethod
    @functools.cache
    def _adapter(cls) -> TypeAdapter[Self]:
        return TypeAdapter(cls)

    def to_dict(self: Self) -> dict[str, JsonValue]:
        document: dict[str, JsonValue] = self._adapter().dump_python(self, warnings=False)
        return document

    def to_json(self, indent: int | None = None) -> str:
        """Serialise with the standard library, because pydantic would write NaN as null."""
        return json.dumps({"format_version": self.FORMAT_VERSION, **self.to_dict()}, indent=indent)

    @classmethod
    def from_json(cls, raw: bytes, path: Path) -> Self:
        """Parse and validate a record. `path` is used only in error messages."""
        try:
            document = json.loads(raw)
            cls.check_version(int(document.pop("format_version")), path)
            return cls._adapter().validate_python(document)
        except (ValueError, KeyError, TypeError, AttributeError):
            raise damaged(path) from None

    @classmethod
    def check_version(cls, version: int, path: Path) -> None:
        if version > cls.FORMAT_VERSION:
            raise UserError(
                f"{path} has format version {version}, and this reviewfit reads up to version "
                f"{cls.FORMAT_VERSION}. Upgrade reviewfit to open it."
            )

    def save(self, path: Path, indent: int | None = None) -> None:
        write_text(path, self.to_json(indent) + "\n")

    @classmethod
    def load(cls, path: Path) -> Self:
        return cls.from_json(path.read_bytes(), path)


def damaged(path: Path) -> UserError:
    return UserError(
        f"{path} is damaged, or reviewfit did not write it. If a study made it, delete it and run "
        "the study again."
    )
