"""The schema of the rows that reading produces, and the reasons for dropping a row."""

from enum import IntEnum

import pyarrow as pa

NO_PART, TRAIN, VALIDATION, TEST = -1, 0, 1, 2
PARTS = {"train": TRAIN, "training": TRAIN, "test": TEST, "testing": TEST}
PARTS |= dict.fromkeys(("validation", "valid", "val", "dev"), VALIDATION)

SCHEMA = pa.schema(
    [
        ("text", pa.large_string()),
        ("pros", pa.large_string()),  # the parts of the text that come from such columns
        ("cons", pa.large_string()),
        ("counted", pa.bool_()),  # the text is `term:count term:count ...`
        ("label", pa.large_string()),  # as written
        ("group", pa.large_string()),
        ("folds", pa.large_string()),
        ("id", pa.large_string()),
        ("time", pa.float64()),  # seconds since 1970
        ("part", pa.int8()),
        ("fault", pa.uint8()),
        ("file", pa.int32()),  # an index into the `files` of this shard's report
        ("line", pa.int64()),  # from 1, at the start of this shard's piece of that file
    ]
)
WITHOUT_TEXT = pa.schema([field for field in SCHEMA if field.name not in ("text", "pros", "cons")])


def id_field(index: int) -> str:
    """Return the name of the extra field that stores one of a source's `ids`."""
    return f"id{index}"


class Fault(IntEnum):
    """The reason why a row is dropped. The account shows its name in lower case."""

    NONE = 0
    MALFORMED = 1
    UNREADABLE_LABEL = 2
    OUT_OF_SCALE = 3
    UNREADABLE_DATE = 4
    UNKNOWN_SPLIT = 5
    RENAMED_FIELD = 6
    REPEATED_HEADER = 7
    NO_TEXT = 8
    UNRATED = 9
    NEUTRAL = 10
    NOT_JOINED = 11
    BOTH_CLASSES = 12
    NEITHER_CLASS = 13
    NO_DATE = 14
    NO_FOLD = 15

    @property
    def reason(self) -> str:
        return self.name.lower()


# The faults that count toward `max_malformed`: they suggest that the file was misunderstood.
MALFORMED = [fault for fault in Fault if Fault.MALFORMED <= fault <= Fault.RENAMED_FIELD]
