"""The sizes above which a file is refused, so that no input takes unbounded memory."""

from reviewfit.errors import UserError

MB = 1 << 20
MAX_REVIEW = 10 * MB
MAX_RECORD = 64 * MB  # room for a review of MAX_REVIEW in which every byte is escaped
MAX_DEPTH = 64
MAX_COLUMNS = 16384  # of delimited text; as many as a spreadsheet has
MAX_WORKBOOK = 1024 * MB  # unpacked; a workbook is held in memory
MAX_CELLS = 100_000_000
REVIEW_LIMIT = f"one review may have up to {MAX_REVIEW // MB} MB"


def too_long(name: str, line: int, unit: str = "line") -> UserError:
    return UserError(
        f"The record at {unit} {line} of {name} is too long: {REVIEW_LIMIT}. If the file's "
        "layout was misread, set `format`."
    )


def too_deep(name: str, line: int, unit: str = "line") -> UserError:
    return UserError(
        f"The record at {unit} {line} of {name} is nested more than {MAX_DEPTH} levels deep, "
        "which is the limit."
    )
