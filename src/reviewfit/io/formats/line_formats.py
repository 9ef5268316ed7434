"""The formats in which a record is a line, or a few: each a test, and a parser of one block."""

import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from reviewfit.arrays import Ints
from reviewfit.config.specs import Source
from reviewfit.io.formats.json_lines import ANY_STRING, check_depth
from reviewfit.io.input_file import LINE_END, InputFile, LineBlock
from reviewfit.io.limits import too_long
from reviewfit.io.plan import Preview, ReadPlan
from reviewfit.io.records import Numbered, Records, batched, by_column, flags, flattened, literal

_MAX_STRUCTURE = 1 << 20  # bytes outside strings: a syntax tree takes hundreds of times as many
_PYTHON_START = rb"""\s*(.*\n\s*)?\{\s*u?'|\s*\{.*?":\s*(True|False|None|').*\n\s*\{"""
_COUNTS = r"^([^ \t]+:[0-9]{1,6}[ \t]+)*#label#:[^ \t]*$"  # a larger count is damage
_SNAP_KEY = re.compile(r"(\w+/\w+):[ \t]?")


@dataclass(frozen=True)
class LineReader:
    """`parse` takes the names of the fields that are wanted, or None for all."""

    test: Callable[[InputFile], object]
    parse: Callable[[LineBlock, list[str] | None, str], Iterable[Records]]
    boundary: re.Pattern[bytes] = LINE_END

    def recognises(self, file: InputFile, given: Source) -> bool:
        return bool(self.test(file))

    def preview(self, file: InputFile, given: Source) -> Preview:
        first = [records.columns for records in self.parse(file.head_lines, None, file.name)][:1]
        return Preview({n: c.fill_null("").to_pylist() for own in first for n, c in own.items()})

    def batches(self, file: InputFile, plan: ReadPlan) -> Iterator[Records]:
        for block in file.blocks(self.boundary):
            yield from self.parse(block, plan.names, file.name)


def _filled_lines(block: LineBlock) -> tuple[pa.Array, Ints]:
    lines = pc.ascii_trim_whitespace(block.pieces(block.offsets))
    filled = flags(pc.not_equal(lines, ""))
    return lines.filter(filled), block.line + np.flatnonzero(filled)


def _gathered(records: list[Numbered], names: list[str] | None) -> Iterator[Records]:
    return batched(records, names or list(by_column(records)))


def _most_lines(pattern: bytes) -> Callable[[InputFile], object]:
    def test(file: InputFile) -> bool:
        fits = [bool(re.search(pattern, line[:100] + line[100:][-200:])) for line in file.opening]
        return 2 * sum(fits) >= max(1, len(fits))

    return test


def _python(block: LineBlock, names: list[str] | None, file: str) -> Iterator[Records]:
    """A dictionary on each line, as in the older McAuley files. Parsed, and never run."""
    check_depth(block, file)
    records: list[Numbered] = []
    lines, numbers = _filled_lines(block)
    for line, number in zip(lines.to_pylist(), numbers.tolist(), strict=True):
        if len(line) > _MAX_STRUCTURE and len(ANY_STRING.sub(b"", line.encode())) > _MAX_STRUCTURE:
            raise too_long(file, number)
        record = literal(line.removesuffix(","))
        records.append((number, flattened(record) if isinstance(record, dict) else None))
    return _gathered(records, names)


def _fasttext(block: LineBlock, names: list[str] | None, file: str) -> Iterator[Records]:
    """`__label__2 text`. The labels may also stand at the end."""
    lines, numbers = _filled_lines(block)
    pattern = r"^(?:__label__[^\s\pZ,]+,?[\s\pZ]*)+"
    if not pc.all(pc.starts_with(lines, "__label__")).as_py():
        pattern += r"|(?:\s+__label__\S+)+$"
    found = pc.struct_field(pc.extract_regex(lines, f"(?P<labels>{pattern})"), 0)
    label = pc.replace_substring_regex(found, r"[\s\pZ,]*(__label__|$)", "\n")
    text = pc.replace_substring_regex(lines, pattern, "", max_replacements=1)
    malformed = flags(found.is_null()) & ("label" in (names or ()))
    yield Records({"label": label, "text": text}, numbers, malformed)


def _counts(block: LineBlock, names: list[str] | None, file: str) -> Iterator[Records]:
    """Multi-Domain's processed form: `term:count term:count ... #label#:positive`."""
    lines, numbers = _filled_lines(block)
    sound, mark = pc.match_substring_regex(lines, _COUNTS), "#label#:"
    halves = pc.split_pattern(pc.if_else(sound, lines, mark), mark, max_splits=1, reverse=True)
    columns = {"text": pc.list_element(halves, 0), "label": pc.list_element(halves, 1)}
    yield Records(columns, numbers, ~flags(sound))


def _snap(block: LineBlock, names: list[str] | None, file: str) -> Iterator[Records]:
    """A `review/text: ...` line for each field. An empty line or a repeated key ends a review."""
    records: list[Numbered] = []
    fields: dict[str, str] = {}
    name = gaps = ""
    for number, line in enumerate(block.data.decode().split("\n"), block.line):
        if key := _SNAP_KEY.match(line):
            if gaps or not fields or key[1] in fields:
                records.append((number, fields := {}))
            name, gaps = key[1], ""
            fields[name] = line[key.end() :].strip()
        elif not line.strip():
            gaps += f"\n{line}"
        elif fields:  # a line without a key continues the field above it
            fields[name], gaps = f"{fields[name]}{gaps}\n{line}", ""
        else:
            records.append((number, None))
    return _gathered(records, names)


PYTHON = LineReader(lambda file: re.match(_PYTHON_START, file.head[: 1 << 16]), _python)
FASTTEXT = LineReader(_most_lines(rb"^__label__|\s__label__\S+$"), _fasttext)
COUNTS = LineReader(_most_lines(rb"(^|:\d+\s)#label#:\S*$"), _counts)
SNAP = LineReader(
    lambda file: sum(bool(re.match(rb"\w+/\w+:", line)) for line in file.opening[:4]) >= 2,
    _snap,
    re.compile(rb"\n[ \t\r]{0,8}\n(?=\w{1,20}/\w{1,20}:)"),
)
