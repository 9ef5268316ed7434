import io
from datetime import datetime

import openpyxl
import pyarrow as pa
import pytest

from reviewfit.report.tables.exports import write_workbook


def sheet_of(heading, *batches):
    schema, file = pa.schema({heading: pa.string()}), io.BytesIO()
    write_workbook(schema, [pa.record_batch([cells], schema) for cells in batches], file)
    return openpyxl.load_workbook(file).active


@pytest.mark.parametrize(
    ("heading", "cells", "expected"),
    [
        ("rating", ["5", "", "4.5", "3.0", "-1"], [5, None, 4.5, 3, -1]),
        ("price", ["4.50", "10.00"], [4.5, 10]),
        (
            "at",
            ["2024-03-25", "2024-03-25T10:30:00+01:00"],
            [datetime(2024, 3, 25), datetime(2024, 3, 25, 9, 30)],
        ),
        (
            "Review date",
            ["25/03/2024", "01/02/2024"],
            [datetime(2024, 3, 25), datetime(2024, 2, 1)],
        ),
        ("date", ["March 5, 2024"], [datetime(2024, 3, 5)]),
        # Each of these would change if it were converted.
        ("id", ["007", "12"], None),
        ("order", ["12345678901234567", "1"], None),
        ("phone", ["+4420", "1"], None),
        ("version", ["1.10", "1.9"], None),
        ("version", ["1.2.2024"], None),
        ("text", ["5", "nan", "=1+1", "<r>a & b</r>"], None),
        ("date", ["01/02/2024", "03/04/2024"], None),
        ("date", ["2024-13-45"], None),
    ],
)
def test_a_copied_column_gets_its_type_only_if_nothing_is_lost(heading, cells, expected):
    assert [cell.value for cell in sheet_of(heading, cells)["A"][1:]] == (expected or cells)


def test_a_later_cell_that_does_not_fit_the_type_stays_text():
    assert [cell.value for cell in sheet_of("n", ["1"], ["02", "n/a", "3"])["A"]] == [
        "n",
        1,
        "02",
        "n/a",
        3,
    ]


def test_a_sheet_has_filters_a_frozen_header_widths_and_formats():
    dates, texts = sheet_of("date", ["2024-03-25"] * 2), sheet_of("text", ["word " * 100])
    assert (dates.auto_filter.ref, dates.freeze_panes) == ("A1:A3", "A2")
    assert dates["A1"].font.bold and dates["A2"].number_format == "yyyy-mm-dd"
    assert 11 < dates.column_dimensions["A"].width < 20 < texts.column_dimensions["A"].width < 80
