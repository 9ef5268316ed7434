"""A model on disk: one Arrow file, with a row for each term and the settings in its header.

A blend has its members' rows one after the other, and their headers inside its header. A model of
embeddings has no rows, and keeps its few weights in its header.

From format version 2, the header contains the SHA-256 of the whole file with zeros in place of the
checksum. It is checked on the raw bytes, so Arrow never parses a damaged file.
"""

import hashlib
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from importlib.metadata import version
from inspect import signature
from pathlib import Path
from typing import ClassVar, Literal, TypeVar

import pyarrow as pa

from reviewfit.config.choices import LossName, RowNorm, TermFrequency
from reviewfit.corpus.scales import LabelKind
from reviewfit.encoder.embedding import EncoderInfo
from reviewfit.errors import UserError
from reviewfit.features.covariates import Covariate
from reviewfit.files import write_durably
from reviewfit.model.calibration import Calibration
from reviewfit.record import Record
from reviewfit.store import HEADER_KEY
from reviewfit.text.lexicon import Wording

SCHEMA = pa.schema(
    {"term": pa.large_string(), "spelling": pa.large_string(), "reviews": pa.uint32()}
    | dict.fromkeys(("weight", "scale", "shift"), pa.float64())
)
FAMILIES = "families"  # an extra column, from format version 3
CLASS_WEIGHTS = "class_weights"  # an extra column of lists, for the multinomial loss
BLANK_CHECKSUM = "0" * 64

Target = TypeVar("Target")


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

    def convert(self, target: Callable[..., Target], **others: object) -> Target:
        """Make a model from a header or the reverse. Fields of the same name are copied."""
        shared = vars(self).keys() & signature(target).parameters.keys()
        return target(**{name: getattr(self, name) for name in shared} | others)


@dataclass(frozen=True, kw_only=True)
class Header(Record):
    FORMAT_VERSION: ClassVar[int] = 3

    kind: str  # it comes first, where loading.py finds it in the raw bytes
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


def stemmer_version(wording: Wording) -> str | None:
    return None if wording.stem == "none" else version("pystemmer")


def write_model(path: Path, table: pa.Table, header: AnyHeader) -> None:
    if path.is_dir():
        raise UserError(f"{path} is a folder. Name the model's file, such as {path}/model.arrow.")
    metadata = {HEADER_KEY: replace(header, checksum=BLANK_CHECKSUM).to_json()}
    sink, schema = pa.BufferOutputStream(), table.schema.with_metadata(metadata)
    with pa.ipc.new_file(sink, schema) as writer:
        writer.write_table(table)
    content = bytearray(sink.getvalue())
    replace_checksum(content, BLANK_CHECKSUM, hashlib.sha256(content).hexdigest())
    write_durably(path, content)


def replace_checksum(content: bytearray, old: str, new: str) -> None:
    """Replace it in place, as a model can be large. Arrow stores the header twice."""
    for entry in list(re.finditer(f'"checksum": "({old})"'.encode(), content)):
        content[entry.start(1) : entry.end(1)] = new.encode()
