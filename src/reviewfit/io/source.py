"""What a dataset's settings say about reading it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass


@dataclass(frozen=True)
class Source:
    """Where the reviews are, and whatever about them is not left to detection."""

    path: Sequence[str]
    format: str | None = None
    encoding: str | None = None
    text: Sequence[str] | None = None
    label: str | None = None
    positive: Sequence[str] | None = None
    negative: Sequence[str] | None = None
    join: Mapping[str, str] | None = None
    group: str | None = None
    time: str | None = None
    column: str | None = None
    date_order: str | None = None
    ids: Sequence[str] = ()  # columns that are carried through as they are
    labelled: bool = True  # False when the rows are to be scored, not learned from

    @property
    def categorical(self) -> bool:
        return bool(self.positive or self.negative)
