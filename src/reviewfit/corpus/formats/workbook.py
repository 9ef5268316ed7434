"""Excel and OpenDocument workbooks. The sheet that looks most like reviews is read."""

import re
import zipfile
from collections.abc import Iterator
from itertools import islice
from typing import IO, Any

from reviewfit.corpus.document import Document
from reviewfit.corpus.formats.grid import filled, find_header
from reviewfit.corpus.limits import MAX_CELLS, MAX_WORKBOOK, MB
from reviewfit.corpus.records import PREVIEW_ROWS, Choose, Records, batched, spelled
from reviewfit.corpus.streams import is_workbook, is_zip
from reviewfit.errors import UserError

_OLD_EXCEL = b"\xd0\xcf\x11\xe0"


def is_spreadsheet(document: Document) -> bool:
    return is_zip(document.raw) or document.raw.startswith(_OLD_EXCEL)


def read_workbook(document: Document, choose: Choose) -> Iterator[Records]:
    sheets = _sheets(document)
    heads = [list(islice(_rows(sheet), PREVIEW_ROWS)) for sheet in sheets]
    headers = [find_header(head, document.source) for head in heads]
    best = max(range(len(sheets)), key=lambda n: (headers[n].roles, sheets[n].height))
    sheet, header = sheets[best], headers[best]
    if others := [f"`{other.name}`" for other in sheets if other is not sheet]:
        document.notes.append(
            f"Of {document.name}, the sheet `{sheet.name}` is read, and not {', '.join(others)}."
        )
    document.notes += header.notes(document.name)
    names = choose(header.preview(heads[best], "xlsx"))
    records = (
        (number, dict(zip(header.names, row, strict=False)) if filled(row) else {})
        for number, row in islice(enumerate(_rows(sheet), 1), header.first_row, None)
    )
    yield from batched(records, names, table=True)


def _sheets(document: Document) -> list[Any]:
    from python_calamine import CalamineError, CalamineWorkbook

    with document.seekable() as file:
        if is_zip(document.raw):
            _check_size(file, document.name)
        try:
            book = CalamineWorkbook.from_filelike(file)
            sheets = [book.get_sheet_by_name(name) for name in book.sheet_names]
        except CalamineError as error:
            raise UserError(f"{document.name} cannot be read as a workbook: {error}.") from None
    if not (sheets := [sheet for sheet in sheets if sheet.start is not None]):
        raise UserError(f"The workbook {document.name} is empty.")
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
        width = sum((letter - 64) * 26**place for place, letter in enumerate(last[1][::-1]))
        if width * int(last[2]) > MAX_CELLS:
            raise UserError(
                f"A sheet of {name} reaches to cell {(last[1] + last[2]).decode()}, and the limit "
                f"is {MAX_CELLS:,} cells. Delete the stray cells, or save it as CSV."
            )


def _rows(sheet: Any) -> Iterator[list[str]]:
    for row in sheet.iter_rows():
        yield [spelled(cell).replace("_x000D_", "").replace("\r\n", "\n") for cell in row]
