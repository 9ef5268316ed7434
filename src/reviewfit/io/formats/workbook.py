"""Read the visible sheet that looks most like reviews from an Excel or OpenDocument workbook."""

import re
import zipfile
from collections.abc import Iterator
from dataclasses import replace
from itertools import islice
from typing import IO, TYPE_CHECKING

from reviewfit.config.specs import Source
from reviewfit.errors import UserError
from reviewfit.io.formats.grid import count_filled, preview_table
from reviewfit.io.headings import name_score
from reviewfit.io.input_file import MAX_CELLS, MAX_WORKBOOK, MB, InputFile, catch_damage
from reviewfit.io.inputs import is_workbook, is_zip
from reviewfit.io.records import PREVIEW_ROWS, Records, to_batches, to_string
from reviewfit.io.rows import Preview, ReadPlan

if TYPE_CHECKING:
    from python_calamine import CalamineSheet

_OLD_EXCEL = b"\xd0\xcf\x11\xe0"


def recognises(file: InputFile, source: Source) -> bool:
    return is_zip(file.raw) or file.raw.startswith(_OLD_EXCEL)


def preview(file: InputFile, source: Source) -> Preview:
    sheets, hidden = file.load_once(_load_sheets)
    tables, ranks = {}, {}
    for name, sheet in sheets.items():
        tables[name] = preview_table(list(islice(_rows(sheet), PREVIEW_ROWS)), source, file.name)
        ranks[name] = name not in hidden, name_score(tables[name].columns, source), sheet.height
    best = max(ranks, key=ranks.__getitem__)
    notes = [*tables[best].notes]
    if others := [f"`{n}` (hidden)" if n in hidden else f"`{n}`" for n in sheets if n != best]:
        notes.insert(0, f"Of {file.name}, the sheet `{best}` is read, and not {', '.join(others)}.")
    return replace(tables[best], layout=replace(tables[best].layout, home=[best]), notes=notes)


def batches(file: InputFile, plan: ReadPlan) -> Iterator[Records]:
    layout = plan.layout
    rows = enumerate(_rows(file.load_once(_load_sheets)[0][str(layout.home[0])]), 1)
    records = (
        (number, dict(zip(layout.header, row, strict=False)) if count_filled(row) else {})
        for number, row in islice(rows, layout.skip_rows, None)
    )
    return to_batches(records, plan.names, table=True)


def _load_sheets(file: InputFile) -> tuple[dict[str, "CalamineSheet"], set[str]]:
    """Return the sheets that are not empty, and the names of the hidden sheets."""
    from python_calamine import CalamineError, CalamineWorkbook, SheetVisibleEnum

    with file.seekable() as content:
        if is_zip(file.raw):
            _check_size(content, file.name)
        try:
            book = CalamineWorkbook.from_filelike(content)
            sheets = {name: book.get_sheet_by_name(name) for name in book.sheet_names}
        except CalamineError as error:
            raise UserError(f"{file.name} cannot be read as a workbook: {error}.") from None
    if not (sheets := {name: sheet for name, sheet in sheets.items() if sheet.start is not None}):
        raise UserError(f"The workbook {file.name} is empty.")
    return sheets, {s.name for s in book.sheets_metadata if s.visible != SheetVisibleEnum.Visible}


def _check_size(content: IO[bytes], name: str) -> None:
    with catch_damage(name), zipfile.ZipFile(content) as archive:
        if not is_workbook(content):
            raise UserError(f"{name} is an archive inside another file. Unpack that one first.")
        if sum(entry.file_size for entry in archive.infolist()) > MAX_WORKBOOK:
            raise UserError(
                f"The workbook {name} unpacks to more than {MAX_WORKBOOK // MB} MB, which is the "
                "limit. Save it as CSV."
            )
        sheets = (member for member in archive.namelist() if member.startswith("xl/worksheets/"))
        starts = b"".join(archive.open(member).read(4096) for member in sheets)
    # Every cell up to the last one takes memory, even if all between are empty.
    for letters, rows in re.findall(rb'<dimension ref="\w+:([A-Z]{1,3})(\d{1,9})"', starts):
        width = sum((letter - 64) * 26**power for power, letter in enumerate(letters[::-1]))
        if width * int(rows) > MAX_CELLS:
            raise UserError(
                f"A sheet of {name} reaches to cell {(letters + rows).decode()}, and the limit "
                f"is {MAX_CELLS:,} cells. Delete the stray cells, or save it as CSV."
            )
    content.seek(0)


def _rows(sheet: "CalamineSheet") -> Iterator[list[str]]:
    for row in sheet.iter_rows():
        yield [to_string(cell).replace("_x000D_", "").replace("\r\n", "\n") for cell in row]
