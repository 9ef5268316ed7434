"""A model on disk: one Arrow file, with a row for each term and the settings in its header.

A blend has its members' rows one after the other, and their headers inside its header. A model of
embeddings has no rows, and keeps its few weights in its header.

From format version 2, the header contains the SHA-256 of the whole file with zeros in place of the
checksum. It is checked on the raw bytes, so Arrow never parses a damaged file.
"""

import hashlib
import re
import warnings
from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
from importlib.metadata import version
from itertools import accumulate
from pathlib import Path
from typing import Any, ClassVar, Literal

import pyarrow as pa
import pyarrow.compute as pc
import Stemmer

from reviewfit.config.choices import NEWEST_TOKENIZER, LossName, RowNorm, TermFrequency
from reviewfit.corpus.scales import LabelKind
from reviewfit.encoder.embedding import EncoderInfo
from reviewfit.errors import UserError
from reviewfit.features.covariates import Covariate
from reviewfit.files import write_durably
from reviewfit.model.calibration import Calibration
from reviewfit.record import Record
from reviewfit.store import HEADER_KEY
from reviewfit.text.dictionary import Dictionary
from reviewfit.text.lexicon import Wording

SCHEMA = pa.schema(
    {
        "term": pa.large_string(),
        "spelling": pa.large_string(),
        "reviews": pa.uint32(),
        "weight": pa.float64(),
        "scale": pa.float64(),
        "shift": pa.float64(),
    }
)
FAMILIES = "families"  # an extra column, from format version 3
CLASS_WEIGHTS = "class_weights"  # an extra column of lists, for the multinomial loss
_BLANK_CHECKSUM = "0" * 64
_CHECKSUM = re.compile(rb'"checksum": "([0-9a-f]{64})"')
_VERSION = re.compile(rb'\{"format_version": (\d+), "kind": "(model|blend|embedding)"')


@dataclass(frozen=True)
class Training:
    reviews: int
    lambda_value: float
    status: str


@dataclass(frozen=True, eq=False, kw_only=True)
class ModelFields:
    """The fields that every model has. Format version 1 stores only the first four."""

    loss: LossName  # a blend's is logistic, or multinomial for unordered classes
    rating_scale: tuple[float, float]
    label_kind: LabelKind
    coverage: float  # uses of its features per token, in its study's held-out reviews
    training: Training | None = None
    calibration: Calibration | None = None
    mask: bool = False  # it replaces contact details with placeholders, as in training
    text_columns: Sequence[str] = ()  # the columns that the user named for training
    covariates: Sequence[Covariate] = ()
    covariate_weights: Sequence[list[float]] = ()  # for each of their features, and each output

    def fields_for(self, target: type, **changes: object) -> dict[str, Any]:
        """Return the fields that the dataclass `target` also has, with some changes."""
        return {
            f.name: vars(self)[f.name] for f in fields(target) if f.name in vars(self)
        } | changes


@dataclass(frozen=True, kw_only=True)
class Header(Record):
    FORMAT_VERSION: ClassVar[int] = 3

    kind: str  # it comes first, where `_VERSION` finds it
    checksum: str | None = None


@dataclass(frozen=True, kw_only=True)
class ModelHeader(ModelFields, Header):
    kind: Literal["model"] = "model"
    features: int
    intercept: float
    wording: Wording
    binned: bool
    tf: TermFrequency
    row_norm: RowNorm
    stemmer: str | None = None
    class_intercepts: list[float] | None = None


@dataclass(frozen=True, kw_only=True)
class EmbeddingHeader(ModelFields, Header):
    kind: Literal["embedding"] = "embedding"
    encoder: EncoderInfo
    centre: list[float]
    weights: list[list[float]]  # these two have an entry for each output
    intercepts: list[float]


MemberHeader = ModelHeader | EmbeddingHeader


@dataclass(frozen=True)
class BlendPart:
    experiment: str
    factor: float  # multiplies the member's score
    row_scale: float  # what `tf: length` and `row_norm` multiply a typical training review by


@dataclass(frozen=True, kw_only=True)
class BlendHeader(Header):
    kind: Literal["blend"] = "blend"
    intercept: float
    parts: list[BlendPart]  # these three have an entry for each member
    members: list[MemberHeader]
    rows: list[int]
    calibration: Calibration | None


AnyHeader = MemberHeader | BlendHeader
_HEADERS: dict[bytes, type[AnyHeader]] = {
    b"model": ModelHeader,
    b"embedding": EmbeddingHeader,
    b"blend": BlendHeader,
}


def split_members(table: pa.Table, header: AnyHeader) -> list[tuple[pa.Table, MemberHeader]]:
    if not isinstance(header, BlendHeader):
        return [(table, header)]
    extents = zip(header.members, header.rows, accumulate(header.rows), strict=True)
    return [(table[end - rows : end], member) for member, rows, end in extents]


def stemmer_version(wording: Wording) -> str | None:
    return None if wording.stem == "none" else version("pystemmer")


def write_model(path: Path, table: pa.Table, header: AnyHeader) -> None:
    if path.is_dir():
        raise UserError(f"{path} is a folder. Name the model's file, such as {path}/model.arrow.")
    metadata = {HEADER_KEY: replace(header, checksum=_BLANK_CHECKSUM).to_json()}
    sink, schema = pa.BufferOutputStream(), table.schema.with_metadata(metadata)
    with pa.ipc.new_file(sink, schema) as writer:
        writer.write_table(table)
    content = sink.getvalue().to_pybytes()
    checksum = hashlib.sha256(content).hexdigest()
    write_durably(path, _with_checksum(content, _BLANK_CHECKSUM, checksum))


def _with_checksum(content: bytes, old: str, new: str) -> bytes:
    return content.replace(f'"checksum": "{old}"'.encode(), f'"checksum": "{new}"'.encode())


def read_model(path: Path) -> tuple[pa.Table, AnyHeader]:
    """Return a file's table and header, checked so that compiled code can safely use them."""
    if not path.is_file():
        raise UserError(
            f"There is no model file at {path}. Paths in summary.csv start at the study's output "
            "folder."
        )
    with path.open("rb") as file:
        raw = path.read_bytes() if file.read(6) == b"ARROW1" else b""
    if not (declared := _VERSION.search(raw)):
        if raw and not raw.endswith(b"ARROW1"):
            raise _damaged(path)
        raise UserError(
            f"{path} is not a model. A study saves its models in models/, and in a command the "
            "model comes first."
        )
    Header.check_version(int(declared[1]), path)
    checksum = entry[1].decode() if (entry := _CHECKSUM.search(raw)) else ""
    if checksum or int(declared[1]) > 1:
        blanked = _with_checksum(raw, checksum, _BLANK_CHECKSUM)
        if hashlib.sha256(blanked).hexdigest() != checksum:
            raise _damaged(path)
    try:
        table = pa.ipc.open_file(pa.BufferReader(raw)).read_all()
        table.validate(full=True)
        header = _HEADERS[declared[2]].from_json(table.schema.metadata[HEADER_KEY], path)
        members = split_members(table, header)
    except (pa.ArrowException, OSError, ValueError, KeyError, TypeError, UserError):
        raise _damaged(path) from None
    for rows, member in members:
        _check_member(rows, member, path)
    return table, header


def _check_member(table: pa.Table, header: MemberHeader, path: Path) -> None:
    tokenizer = (header.wording if isinstance(header, ModelHeader) else header.encoder).tokenizer
    if not 1 <= tokenizer <= NEWEST_TOKENIZER:
        raise UserError(
            f"{path} was fitted with tokenizer {tokenizer}, and this reviewfit has "
            f"the versions 1 to {NEWEST_TOKENIZER}. Upgrade reviewfit to open it."
        )
    if isinstance(header, EmbeddingHeader):  # no compiled code reads its arrays
        return
    if not _is_consistent(table, header):
        raise _damaged(path)
    if header.stemmer and header.stemmer != (installed := stemmer_version(header.wording)):
        warnings.warn(
            f"{path} was fitted with PyStemmer {header.stemmer}, and {installed} is installed. "
            "Words that the two stem differently are scored as unknown or as other words. Install "
            f"`pystemmer=={header.stemmer}`, or fit the model again.",
            stacklevel=4,
        )


def _is_consistent(table: pa.Table, header: ModelHeader) -> bool:
    wording, (low, high) = header.wording, header.rating_scale
    table = table.select(range(min(table.num_columns, len(SCHEMA))))
    if not table.schema.equals(SCHEMA) or any(values.null_count for values in table.columns):
        return False
    sizes = range(1 + header.binned, len(table) + 1) if header.binned else [len(table)]
    return (
        header.features in sizes
        and low < high
        and wording.ngrams in (1, 2, 3)
        and wording.stem in ("none", *Stemmer.algorithms())
        and (pc.max(pc.count_substring(table["term"], " ")).as_py() or 0) < wording.order
        and _are_distinct(table["term"][int(header.binned) :].combine_chunks())
    )


def _are_distinct(terms: pa.LargeStringArray) -> bool:
    dictionary = Dictionary(len(terms))  # several times faster than Arrow's count
    dictionary.numbers_of(terms)
    return dictionary.size == len(terms)


def _damaged(path: Path) -> UserError:
    return UserError(
        f"The model {path} is damaged. Copy it again, or delete it and run its study again."
    )
