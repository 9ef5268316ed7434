"""Load a model from its file, checked so that compiled code can safely use it."""

import hashlib
import re
import warnings
from dataclasses import replace
from itertools import accumulate
from os import PathLike
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import Stemmer

from reviewfit.config.choices import NEWEST_TOKENIZER
from reviewfit.errors import UserError
from reviewfit.features.weighting import Weighting
from reviewfit.model import file
from reviewfit.model.base import Model
from reviewfit.model.blend import Blend, SingleModel
from reviewfit.model.embedding import EmbeddingModel
from reviewfit.model.linear import LinearModel
from reviewfit.store import HEADER_KEY, column
from reviewfit.text.dictionary import Dictionary

_CHECKSUM = re.compile(rb'"checksum": "([0-9a-f]{64})"')
_VERSION = re.compile(rb'\{"format_version": (\d+), "kind": "(model|blend|embedding)"')
_HEADERS: dict[bytes, type[file.AnyHeader]] = {
    b"model": file.ModelHeader,
    b"embedding": file.EmbeddingHeader,
    b"blend": file.BlendHeader,
}


def load(path: str | PathLike[str], encoder: str | PathLike[str] | None = None) -> Model:
    """Open a saved model. Its `predict(texts)` gives scores, and `explain(text)` their parts.

    encoder: a folder with a copy of the model's encoder, to use in place of the original.
    """
    model_path = Path(path).expanduser()
    location = None if encoder is None else str(Path(encoder).expanduser().absolute())

    def single(rows: pa.Table, member: file.MemberHeader) -> SingleModel:
        if isinstance(member, file.ModelHeader):
            _check_tokenizer(member.wording.tokenizer, model_path)
            return _term_model(rows, member, model_path)
        _check_tokenizer(member.encoder.tokenizer, model_path)
        return _embedding_model(member, location)

    table, header = _read(model_path)
    if not isinstance(header, file.BlendHeader):
        return single(table, header)
    extents = zip(header.members, header.rows, accumulate(header.rows), strict=True)
    models = [single(table[end - rows : end], member) for member, rows, end in extents]
    return replace(Blend.of(models, header.parts, header.intercept), calibration=header.calibration)


def _read(path: Path) -> tuple[pa.Table, file.AnyHeader]:
    if not path.is_file():
        raise UserError(
            f"There is no model file at {path}. Paths in summary.csv start at the study's output "
            "folder."
        )
    with path.open("rb") as stream:
        raw = bytearray(path.stat().st_size if stream.peek(6).startswith(b"ARROW1") else 0)
        stream.readinto(raw)
    if not (declared := _VERSION.search(raw)):
        if raw and not raw.endswith(b"ARROW1"):
            raise _damaged(path)
        raise UserError(
            f"{path} is not a model. A study saves its models in models/, and in a command the "
            "model comes first."
        )
    file.Header.check_version(int(declared[1]), path)
    checksum = entry[1].decode() if (entry := _CHECKSUM.search(raw)) else ""
    if checksum or int(declared[1]) > 1:
        file.replace_checksum(raw, checksum or file.BLANK_CHECKSUM, file.BLANK_CHECKSUM)
        if hashlib.sha256(raw).hexdigest() != checksum:
            raise _damaged(path)
    try:
        table = pa.ipc.open_file(pa.BufferReader(raw)).read_all()
        table.validate(full=True)
        kind = _HEADERS[bytes(declared[2])]
        return table, kind.from_json(table.schema.metadata[HEADER_KEY], path)
    except (pa.ArrowException, OSError, ValueError, KeyError, TypeError, UserError):
        raise _damaged(path) from None


def _check_tokenizer(tokenizer: int, path: Path) -> None:
    if not 1 <= tokenizer <= NEWEST_TOKENIZER:
        raise UserError(
            f"{path} was fitted with tokenizer {tokenizer}, and this reviewfit has "
            f"the versions 1 to {NEWEST_TOKENIZER}. Upgrade reviewfit to open it."
        )


def _embedding_model(header: file.EmbeddingHeader, location: str | None) -> EmbeddingModel:
    weights, intercept = np.array(header.weights).T, np.array(header.intercepts)
    if header.loss != "multinomial":
        weights, intercept = weights[:, 0], intercept.item()
    arrays = {"centre": np.array(header.centre), "weights": weights, "intercept": intercept}
    return header.convert(EmbeddingModel, location=location, **arrays)


def _term_model(table: pa.Table, header: file.ModelHeader, path: Path) -> LinearModel:
    if not _is_consistent(table, header):
        raise _damaged(path)
    if header.stemmer and header.stemmer != (installed := file.stemmer_version(header.wording)):
        warnings.warn(
            f"{path} was fitted with PyStemmer {header.stemmer}, and {installed} is installed. "
            "Words that the two stem differently are scored as unknown or as other words. Install "
            f"`pystemmer=={header.stemmer}`, or fit the model again.",
            stacklevel=4,
        )
    names = ("weight", "scale", "shift")
    weights, scale, shift = (column(table, name)[: header.features].copy() for name in names)
    if class_intercepts := header.class_intercepts:
        flat = table[file.CLASS_WEIGHTS].combine_chunks().flatten().to_numpy()
        weights = flat.reshape(header.features, len(class_intercepts))
    return header.convert(
        LinearModel,
        terms=table["term"].combine_chunks(),
        spellings=table["spelling"].combine_chunks(),
        reviews=column(table, "reviews"),
        families=column(table, file.FAMILIES if file.FAMILIES in table.schema.names else "reviews"),
        weights=weights,
        intercept=np.array(class_intercepts) if class_intercepts else header.intercept,
        weighting=Weighting(header.tf, header.row_norm, scale, shift),
    )


def _is_consistent(table: pa.Table, header: file.ModelHeader) -> bool:
    wording, (low, high) = header.wording, header.rating_scale
    table = table.select(range(min(table.num_columns, len(file.SCHEMA))))
    if not table.schema.equals(file.SCHEMA) or any(values.null_count for values in table.columns):
        return False
    terms = table["term"][int(header.binned) :].combine_chunks()
    distinct = Dictionary(len(terms))  # several times faster than Arrow's `unique`
    distinct.numbers_of(terms)
    sizes = range(1 + header.binned, len(table) + 1) if header.binned else [len(table)]
    return (
        header.features in sizes
        and low < high
        and wording.ngrams in (1, 2, 3)
        and wording.stem in ("none", *Stemmer.algorithms())
        and (pc.max(pc.count_substring(table["term"], " ")).as_py() or 0) < wording.order
        and distinct.size == len(terms)
    )


def _damaged(path: Path) -> UserError:
    return UserError(f"The model {path} is damaged. Copy it again, or run its study again.")
