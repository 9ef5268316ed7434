"""Excel and OpenDocument workbooks. The sheet that looks most like reviews is read."""

import re
import zipfile
from collections.abc import Iterator
from itertools import islice
from typing import IO, TYPE_CHECKING

from reviewfit.errors import UserError
from reviewfit.io.formats.grid import filled, find_header
from reviewfit.io.input_file import InputFile
from reviewfit.io.limits import MAX_CELLS, MAX_WORKBOOK, MB
from reviewfit.io.records import PREVIEW_ROWS, Choose, Records, batched, spelled
from reviewfit.io.streams import is_workbook, is_zip

if TYPE_CHECKING:
    from python_calamine import CalamineSheet

_OLD_EXCEL = b"\xd0\xcf\x11\xe0"


def is_spreadsheet(input_file: InputFile) -> bool:
    return is_zip(input_file.raw) or input_file.raw.startswith(_OLD_EXCEL)


def read_workbook(input_file: InputFile, choose: Choose) -> Iterator[Records]:
    sheets = _sheets(input_file)
    heads = [list(islice(_rows(sheet), PREVIEW_ROWS)) for sheet in sheets]
    headers = [find_header(head, input_file.source) for head in heads]
    best = max(range(len(sheets)), key=lambda n: (headers[n].roles, sheets[n].height))
    sheet, header = sheets[best], headers[best]
    if others := [f"`{other.name}`" for other in sheets if other is not sheet]:
        input_file.notes.append(
            f"Of {input_file.name}, the sheet `{sheet.name}` is read, and not {', '.join(others)}."
        )
    input_file.notes += header.notes(input_file.name)
    names = choose(header.preview(heads[best], "xlsx"))
    records = (
        (number, dict(zip(header.names, row, strict=False)) if filled(row) else {})
        for number, row in islice(enumerate(_rows(sheet), 1), header.first_row, None)
    )
    yield from batched(records, names, table=True)


def _sheets(input_file: InputFile) -> list["CalamineSheet"]:
    from python_calamine import CalamineError, CalamineWorkbook

    with input_file.seekable() as file:
        if is_zip(input_file.raw):
            _check_size(file, input_file.name)
        try:
            book = CalamineWorkbook.from_filelike(file)
            sheets = [book.get_sheet_by_name(name) for name in book.sheet_names]
        except CalamineError as error:
            raise UserError(f"{input_file.name} cannot be read as a workbook: {error}.") from None
    if not (sheets := [sheet for sheet in sheets if sheet.start is not None]):
        raise UserError(f"The workbook {input_file.name} is empty.")
    return sheets


def _check_size(file: IO[bytes], name: str) -> None:
    with zipfile.ZipFile(file) as archive:
        if not is_workbook(archive):
            raise UserError(f"{name} is an archive inside another file. Unpack that one first.")
        if sum(entry.file_size for entry in archive.infolist()) > MAX_WORKBOOK:
            raise UserError(
                f"The workbook {name} unpacks to more than {MAX_WORKBOOK // MB} MB, which is the "
                "limit. Save it as CSV."
            )
        for member in archive.namelist():
            if member.startswith("xl/worksheets/"):
                with archive.open(member) as sheet:
                    _check_extent(sheet.read(4096), name)
    file.seek(0)


def _check_extent(start: bytes, name: str) -> None:
    """Every cell up to the last one takes memory, even if all between are empty."""
    if last := re.search(rb'<dimension ref="\w+:([A-Z]{1,3})(\d{1,9})"', start):
        width = sum((letter - 64) * 26**power for power, letter in enumerate(last[1][::-1]))
        if width * int(last[2]) > MAX_CELLS:
            raise UserError(
                f"A sheet of {name} reaches to cell {(last[1] + last[2]).decode()}, and the limit "
                f"is {MAX_CELLS:,} cells. Delete the stray cells, or save it as CSV."
            )


def _rows(sheet: "CalamineSheet") -> Iterator[list[str]]:
    for row in sheet.iter_rows():
        yield [spelled(cell).replace("_x000D_", "").replace("\r\n", "\n") for cell in row]
