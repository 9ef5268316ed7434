"""The table of formats, and detecting a file's format from its content."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass

from reviewfit.errors import UserError
from reviewfit.io.formats.counts import is_counts, read_counts
from reviewfit.io.formats.delimited import read_delimited
from reviewfit.io.formats.fasttext import is_fasttext, read_fasttext
from reviewfit.io.formats.json_document import is_json, read_json
from reviewfit.io.formats.json_lines import is_json_lines, read_json_lines
from reviewfit.io.formats.multidomain import is_multidomain, read_multidomain
from reviewfit.io.formats.parquet import is_parquet, read_parquet
from reviewfit.io.formats.python_lines import is_python_lines, read_python_lines
from reviewfit.io.formats.snap import is_snap, read_snap
from reviewfit.io.formats.workbook import is_spreadsheet, read_workbook
from reviewfit.io.formats.xml_records import is_xml, read_xml
from reviewfit.io.input_file import InputFile
from reviewfit.io.records import Choose, Records
from reviewfit.io.streams import is_tar


@dataclass(frozen=True)
class Format:
    name: str
    recognises: Callable[[InputFile], bool]
    read: Callable[[InputFile, Choose], Iterator[Records]]
    unit: str = "line"  # what a record's number counts
    cuttable: bool = False  # it previews the head and reads `blocks`, so a shard can start anywhere
    binary: bool = False
    stars: bool = False  # its numeric labels are never a polarity
    counted: bool = False


# The first that recognises a file reads it. CSV takes any text, and tells TSV and lines apart.
TABLE = (
    Format("parquet", is_parquet, read_parquet, unit="row", binary=True),
    Format("xlsx", is_spreadsheet, read_workbook, unit="row", binary=True),
    Format("multidomain", is_multidomain, read_multidomain, cuttable=True, stars=True),
    Format("xml", is_xml, read_xml),
    Format("jsonl", is_json_lines, read_json_lines, cuttable=True),
    Format("python", is_python_lines, read_python_lines, cuttable=True),
    Format("json", is_json, read_json, unit="record"),
    Format("fasttext", is_fasttext, read_fasttext, cuttable=True),
    Format("counts", is_counts, read_counts, cuttable=True, stars=True, counted=True),
    Format("snap", is_snap, read_snap, cuttable=True, stars=True),
    Format("csv", lambda _: True, read_delimited),
    Format("tsv", lambda _: False, read_delimited),
    Format("lines", lambda _: False, read_delimited),
)


def format_of(input_file: InputFile) -> Format:
    name, named = input_file.name, input_file.source.format
    if is_tar(input_file.raw):
        raise UserError(f"{name} is an archive inside an archive. Unpack the outer one first.")
    if named == "aclimdb":
        raise UserError(f"{name} is not named like `pos/12_8.txt`, as `format: aclimdb` needs.")
    found = next(
        (f for f in TABLE if (f.name == named if named else f.recognises(input_file))), None
    )
    if found is None:
        raise UserError(f"`{named}` is not a known `format`.")
    if not found.binary and _is_binary(input_file.head[:4096]):
        raise UserError(
            f"{name} is not text, nor a workbook, Parquet file, or zip or tar archive. If it is "
            "text, set `encoding`."
        )
    return found


def _is_binary(start: bytes) -> bool:
    controls = len(re.findall(rb"[\x00-\x08\x0e-\x19]", start))
    return start.startswith(b"%PDF-") or controls > max(4, len(start) / 20)
