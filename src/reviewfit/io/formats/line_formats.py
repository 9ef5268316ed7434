"""Read the formats in which a record is one line or a few lines."""

import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from reviewfit.arrays import Ints
from reviewfit.config.specs import Source
from reviewfit.io.formats.json_lines import ANY_STRING, check_depth
from reviewfit.io.input_file import LINE_END, InputFile, LineBlock, too_long
from reviewfit.io.records import Entry, Records, flags, flatten, list_to_batches, parse_literal
from reviewfit.io.rows import Preview, ReadPlan

_MAX_STRUCTURE = 1 << 20  # bytes outside strings: a syntax tree takes hundreds of times as many
_PYTHON_START = rb"""\s*(.*\n\s*)?\{\s*u?'|\s*\{.*?":\s*(True|False|None|').*\n\s*\{"""
_COUNTS = r"^([^ \t]+:[0-9]{1,6}[ \t]+)*#label#:[^ \t]*$"  # a larger count is damage
_SNAP_KEY = re.compile(r"(\w+/\w+):[ \t]?")
_MULTIDOMAIN_START = rb"\s*(<\?xml[^>]*>\s*)?(<\w+>\s*)?(?<![^\n])<review>[ \t]*\n\s*<\w+>[ \t]*\n"
_BEFORE_REVIEW = re.compile(rb"\n(?=<review>[ \t\r]{0,8}\n)")


@dataclass(frozen=True)
class LineReader:
    """A reader made of a test for the format and a parser for one block.

    `parse` takes the block, the names of the fields to read (None for all), and the file's name.
    """

    test: Callable[[InputFile], object]
    parse: Callable[[LineBlock, list[str] | None, str], Iterable[Records]]
    boundary: re.Pattern[bytes] = LINE_END

    def recognises(self, file: InputFile, source: Source) -> bool:
        return bool(self.test(file))

    def preview(self, file: InputFile, source: Source) -> Preview:
        batches = list(self.parse(file.head_lines, None, file.name))
        columns = batches[0].columns if batches else {}
        return Preview({name: cells.fill_null("").to_pylist() for name, cells in columns.items()})

    def batches(self, file: InputFile, plan: ReadPlan) -> Iterator[Records]:
        for block in file.blocks(self.boundary):
            yield from self.parse(block, plan.names, file.name)


def _filled_lines(block: LineBlock) -> tuple[pa.Array, Ints]:
    lines = pc.ascii_trim_whitespace(block.slices(block.offsets))
    filled = flags(pc.not_equal(lines, ""))
    return lines.filter(filled), block.line + np.flatnonzero(filled)


def _most_lines_match(pattern: bytes, file: InputFile) -> bool:
    ends = [line[:100] + line[100:][-200:] for line in file.first_lines]
    return 2 * sum(bool(re.search(pattern, line)) for line in ends) >= max(1, len(ends))


def _parse_python(block: LineBlock, names: list[str] | None, file: str) -> Iterator[Records]:
    """Parse a Python dictionary on each line, as in the older McAuley files. No code is run."""
    check_depth(block, file)
    records: list[Entry] = []
    lines, numbers = _filled_lines(block)
    for line, number in zip(lines.to_pylist(), numbers.tolist(), strict=True):
        if len(line) > _MAX_STRUCTURE and len(ANY_STRING.sub(b"", line.encode())) > _MAX_STRUCTURE:
            raise too_long(file, number)
        record = parse_literal(line.removesuffix(","))
        records.append((number, flatten(record) if isinstance(record, dict) else None))
    return list_to_batches(records, names)


def _parse_fasttext(block: LineBlock, names: list[str] | None, file: str) -> Iterator[Records]:
    """Parse lines such as `__label__2 text`. The labels may also come last."""
    lines, numbers = _filled_lines(block)
    pattern = r"^(?:__label__[^\s\pZ,]+,?[\s\pZ]*)+"
    if not pc.all(pc.starts_with(lines, "__label__")).as_py():
        pattern += r"|(?:\s+__label__\S+)+$"
    prefixed = pc.struct_field(pc.extract_regex(lines, f"(?P<labels>{pattern})"), 0)
    label = pc.replace_substring_regex(prefixed, r"[\s\pZ,]*(__label__|$)", "\n")
    text = pc.replace_substring_regex(lines, pattern, "", max_replacements=1)
    malformed = flags(prefixed.is_null()) & ("label" in (names or ()))
    yield Records({"label": label, "text": text}, numbers, malformed)


def _parse_counts(block: LineBlock, names: list[str] | None, file: str) -> Iterator[Records]:
    """Parse Multi-Domain's processed form: `term:count term:count ... #label#:positive`."""
    lines, numbers = _filled_lines(block)
    valid, mark = pc.match_substring_regex(lines, _COUNTS), "#label#:"
    halves = pc.split_pattern(pc.if_else(valid, lines, mark), mark, max_splits=1, reverse=True)
    columns = {"text": pc.list_element(halves, 0), "label": pc.list_element(halves, 1)}
    yield Records(columns, numbers, ~flags(valid))


def _parse_snap(block: LineBlock, names: list[str] | None, file: str) -> Iterator[Records]:
    """Parse lines such as `review/text: ...`. An empty line or a repeated key ends a review."""
    records: list[Entry] = []
    fields: dict[str, str] = {}
    name = blanks = ""
    for number, line in enumerate(block.data.decode().split("\n"), block.line):
        if key := _SNAP_KEY.match(line):
            if blanks or not fields or key[1] in fields:
                records.append((number, fields := {}))
            name, blanks = key[1], ""
            fields[name] = line[key.end() :].strip()
        elif not line.strip():
            blanks += f"\n{line}"
        elif fields:  # a line without a key continues the field above it
            fields[name], blanks = f"{fields[name]}{blanks}\n{line}", ""
        else:
            records.append((number, None))
    return list_to_batches(records, names)


def _parse_multidomain(block: LineBlock, names: list[str] | None, file: str) -> Iterator[Records]:
    """Parse Multi-Domain's pseudo-XML, which has each tag on a separate line and escapes nothing.

    No XML parser accepts it. The tag lines of the whole block are located at once, and a field is
    the text between two of them.
    """
    offsets, past_end = block.offsets, len(block.offsets)
    tag_lines = np.flatnonzero(block.codes[offsets[:-1]] == ord("<"))
    tags = pc.ascii_rtrim_whitespace(block.slices(offsets).take(tag_lines)).dictionary_encode()
    tag_codes = {tag: number for number, tag in enumerate(tags.dictionary.to_pylist())}

    def lines_of(tag: str) -> Ints:
        return np.compress(tags.indices.to_numpy() == tag_codes.get(tag, -1), tag_lines)

    def next_line_of(tag: str, lines: Ints) -> Ints:
        """Return the next line with this tag after each of `lines`, or else `past_end`."""
        tagged = lines_of(tag)
        return np.append(tagged, past_end)[np.searchsorted(tagged, lines, side="right")]

    opens, closes = lines_of("<review>"), lines_of("</review>")
    # A review that lacks its opening tag is counted by its closing tag.
    orphans = closes[~np.isin(closes, next_line_of("</review>", opens))]
    starts = np.sort(np.append(opens, orphans))
    ends = next_line_of("</review>", starts)
    intact = ~np.isin(starts, orphans) & (ends < np.append(starts[1:], past_end))
    malformed, columns = ~intact, {}
    tag_names = re.findall(r"(?m)^<(\w+)>$", "\n".join(tag_codes))
    fields = tag_names[tag_names.index("review") + 1 if "review" in tag_names else 0 :]
    for name in names or fields:
        first = next_line_of(f"<{name}>", starts)  # if a tag is repeated, use the first
        last = next_line_of(f"</{name}>", first)
        malformed |= (first < ends) & (last > ends)
        present = intact & (last < ends) & (last > first + 1)
        edges = np.column_stack((offsets[first[present] + 1], offsets[last[present]] - 1)).ravel()
        rows = pa.array(2 * (np.cumsum(present) - 1), mask=~present)
        columns[name] = block.slices(np.append(edges, offsets[-1])).take(rows)
    incomplete = {0: dict.fromkeys(fields, "")} if starts.size else {}  # names for `all_fields`
    yield Records(columns, block.line + starts, malformed, incomplete=incomplete)


MULTIDOMAIN = LineReader(
    lambda file: re.match(_MULTIDOMAIN_START, file.head[:4096]), _parse_multidomain, _BEFORE_REVIEW
)
PYTHON = LineReader(lambda file: re.match(_PYTHON_START, file.head[: 1 << 16]), _parse_python)
FASTTEXT = LineReader(partial(_most_lines_match, rb"^__label__|\s__label__\S+$"), _parse_fasttext)
COUNTS = LineReader(partial(_most_lines_match, rb"(^|:\d+\s)#label#:\S*$"), _parse_counts)
SNAP = LineReader(
    lambda file: sum(bool(re.match(rb"\w+/\w+:", line)) for line in file.first_lines[:4]) >= 2,
    _parse_snap,
    re.compile(rb"\n[ \t\r]{0,8}\n(?=\w{1,20}/\w{1,20}:)"),
)
