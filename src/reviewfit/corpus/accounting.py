"""The account of a dataset: read = kept + dropped, by reason, with places and notes."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from posixpath import basename

import numpy as np
import pyarrow as pa

from reviewfit.arrays import Bytes
from reviewfit.corpus.scales import Scale
from reviewfit.files import Json
from reviewfit.io.rows import MALFORMED, NO_PART, Fault

_PLACES = 5
_CURES = {
    Fault.MALFORMED: "do not fit the file's layout{examples}, first at {place}. Check `format`",
    Fault.UNREADABLE_LABEL: (
        "have a label that is no rating{examples}, first at {place}. Check `label`, or name the "
        "classes with `positive` and `negative`"
    ),
    Fault.OUT_OF_SCALE: (
        "have a label outside the scale{examples}, first at {place}. Check `rating_scale`"
    ),
    Fault.UNREADABLE_DATE: (
        "have a date that cannot be read{examples}, first at {place}. Check `split.time` and "
        "`split.date_order`"
    ),
    Fault.UNKNOWN_SPLIT: (
        "are not train, validation or test{examples}, first at {place}. Check `split.column`"
    ),
}


def account(shards: Sequence[tuple[pa.Table, Json]], fault: Bytes, scale: Scale) -> Json:
    facts = [shard_facts for _, shard_facts in shards]
    files = [file for shard in facts for file in shard["files"]]
    counts = np.bincount(fault, minlength=len(Fault))
    faults = [reason for reason in Fault if reason != Fault.NONE and counts[reason]]
    examples: dict[str, list[str]] = {}
    for shard in facts:
        for reason, values in shard["examples"].items():
            examples[reason] = list(dict.fromkeys([*examples.get(reason, ()), *values]))[:_PLACES]
    encodings, stray_notes = _encodings(files)
    notes = [*(note for shard in facts for note in shard["notes"]), *stray_notes]
    return {
        "format": _listed(file["format"] for file in files),
        "encoding": _listed(encodings),
        "text": _listed(name for file in files for name in file["text"]),
        "label": _listed(file["label"] for file in files),
        "columns": list(dict.fromkeys(name for file in files for name in file["columns"])),
        "files": list(dict.fromkeys(file["name"] for file in files)),
        "scale": [scale.low, scale.high],
        "kind": scale.kind,
        "read": len(fault),
        "kept": int(counts[Fault.NONE]),
        "dropped": {reason.reason: int(counts[reason]) for reason in faults},
        "lines": {reason.reason: _places(shards, fault, reason) for reason in faults},
        "examples": examples,
        "notes": list(dict.fromkeys([*notes, *_notes(facts, files, scale)])),
        "synthetic": any(shard["synthetic"] for shard in facts),
    }


def malformed_error(accounting: Json, max_malformed: float) -> str | None:
    """Why a run stops, if more than that share of the rows is malformed."""
    counts = {fault: accounting["dropped"].get(fault.reason, 0) for fault in MALFORMED}
    total, read = sum(counts.values()), accounting["read"]
    if not total or total / read <= max_malformed:
        return None
    worst = max(counts, key=lambda fault: counts[fault])
    values = ", ".join(f"`{value}`" for value in accounting["examples"].get(worst.reason, ()))
    cure = _CURES[worst].format(
        examples=f" ({values})" if values else "", place=accounting["lines"][worst.reason][0]
    )
    return (
        f"{total:,} of {read:,} rows ({total / read:.1%}) are malformed, and `max_malformed` "
        f"allows {100 * max_malformed:g}%: {counts[worst]:,} {cure}, or raise `max_malformed` "
        "to go on without them."
    )


def _listed(names: Iterable[str | None]) -> str | None:
    return ", ".join(dict.fromkeys(name for name in names if name)) or None


def _places(shards: Sequence[tuple[pa.Table, Json]], fault: Bytes, reason: Fault) -> list[str]:
    """Where the first rows with this fault are. A shard counts lines from its own start."""
    wanted = np.flatnonzero(fault == reason)[:_PLACES].tolist()
    places = []
    first_row = lines_before = 0
    for rows, facts in shards:
        offsets = []
        for file in facts["files"]:
            offsets.append(lines_before if file.get("continued") else 0)
            lines_before = offsets[-1] + file.get("lines", 0)
        for row in (row - first_row for row in wanted if 0 <= row - first_row < len(rows)):
            index, line = rows["file"][row].as_py(), rows["line"][row].as_py()
            file = facts["files"][index]
            places.append(f"{file['unit']} {line + offsets[index]} of {file['name']}")
        first_row += len(rows)
    return places


def _encodings(files: Sequence[Json]) -> tuple[list[str], list[str]]:
    """Each file's encoding, and notes. With stray bytes and no other UTF-8 it is Windows-1252."""
    pieces = defaultdict(list)
    for file in files:
        if file["encoding"]:
            pieces[file["name"], file["encoding"]].append(file)
    encodings, notes = [], []
    for (name, codec), parts in pieces.items():
        stray = sum(part["stray"] for part in parts)
        if stray and codec == "utf-8":
            codec = codec if any(part["multibyte"] for part in parts) else "windows-1252"
            notes.append(
                f"In {name}, {_count(stray, 'byte')} that UTF-8 does not allow "
                f"{'was' if stray == 1 else 'were'} read as Windows-1252. If letters look wrong, "
                "set `encoding`."
            )
        elif stray:
            notes.append(
                f"In {name}, {_count(stray, 'character')} could not be read as {codec}. Check "
                "`encoding`."
            )
        encodings.append(codec.replace("cp125", "windows-125"))
    return encodings, notes


def _notes(facts: Sequence[Json], files: Sequence[Json], scale: Scale) -> Iterator[str]:
    if scale.note:
        yield scale.note
    skipped = defaultdict(list)
    for name, reason in {k: v for shard in facts for k, v in shard["skipped"].items()}.items():
        skipped[reason].append(basename(name.split("::")[-1]))
    for reason, names in skipped.items():
        shown = list(dict.fromkeys(names))
        some = ", ".join(shown[:_PLACES]) + (" and others" if len(shown) > _PLACES else "")
        yield f"Left out {_count(len(names), 'file')} ({reason}): {some}."
    if empty := sum(shard["empty_rows"] for shard in facts):
        yield f"Passed over {_count(empty, 'empty row')}."
    if any(file["part"] != NO_PART for file in files):
        yield (
            "The names of the files split the reviews into train and test. A file that names no "
            "part is train."
        )
    if any(shard["synthetic"] for shard in facts):
        yield "The built-in sample is synthetic: a small program wrote its reviews."


def _count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"
