"""Turn texts into embeddings, and store those of a dataset's rows.

An embedding depends on nothing but the text and the encoder. The runtime's libraries are imported
at their first use, because most models do not need them.
"""

import functools
import os
import re
import time
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Literal

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from tqdm import tqdm

from reviewfit.arrays import Bools, Floats, Ints, Strings
from reviewfit.compiled import threaded_map
from reviewfit.config import encoders
from reviewfit.config.specs import EncoderSpec
from reviewfit.encoder import hub
from reviewfit.errors import UserError
from reviewfit.files import sha256_of
from reviewfit.progress import Progress, silent
from reviewfit.record import Record
from reviewfit.store import Batches, BatchStream, batch_of, column
from reviewfit.text.markup import plain

_BEGINNING_SHARE = 0.4  # of the tokens that a long text keeps. The others are from its end
_CHARACTERS_PER_TOKEN = 50  # a generous limit, so that a huge text is not tokenised whole
_REMEMBERED = 50_000  # embeddings, for texts that several models score in turn
_LANGUAGE_TEXTS, _LANGUAGE_CHARACTERS = 500, 100
# The E5 models were trained with a prefix, and their authors recommend this one for features.
_E5, _E5_PREFIX = re.compile(r"intfloat/(multilingual-)?e5-"), "query: "
_ROWS_AT_ONCE = 4096
_BAR = "|{bar:15}| {n:,} of {total:,} reviews, {remaining} left"


@dataclass(frozen=True)
class EncoderInfo(Record):
    """Everything that determines an embedding. A saved model contains it."""

    name: str  # REPOSITORY@COMMIT, or the absolute path of a folder
    sha256: dict[str, str]  # of each of its files
    dimensions: int
    prefix: str  # put before every text
    max_tokens: int
    precision: Literal["int8", "float32"]
    tokenizer: int  # the version of reviewfit's rules for removing markup

    def __hash__(self) -> int:
        return hash(self.to_json())


def encoder_for(texts: Strings) -> str:
    """Return the name of the default encoder for the texts' main language."""
    import py3langid

    spaced = texts[:: max(len(texts) // _LANGUAGE_TEXTS, 1)]
    beginnings = pc.utf8_slice_codeunits(spaced, 0, _LANGUAGE_CHARACTERS).to_pylist()
    sizes = Counter[str]()  # texts are judged one by one, as repeated words mislead py3langid
    for text in beginnings:
        sizes[py3langid.classify(text)[0]] += len(text.encode())
    is_english = sizes["en"] == max(sizes.values(), default=0)
    return (encoders.ENGLISH if is_english else encoders.MULTILINGUAL).name


def identify_encoder(spec: EncoderSpec) -> EncoderInfo:
    """Download the encoder if necessary, check that it runs, and describe it."""
    from reviewfit.encoder.bert import has_gpu_provider

    folder, repository = hub.encoder_folder(spec.name), spec.name.partition("@")[0]
    name = f"{repository}@{folder.name}"
    if encoders.is_folder(spec.name):
        name, repository = os.path.abspath(spec.name), ""
    config, sha256 = hub.read_architecture(folder / encoders.CONFIG, name), _hashes(folder)
    weights = sha256[encoders.WEIGHTS]
    if any(name == pinned.name and weights != pinned.sha256 for pinned in encoders.PINNED):
        raise hub.damaged_file(folder / encoders.WEIGHTS, name)
    is_float = spec.precision == "float32" or (spec.precision == "auto" and has_gpu_provider())
    info = EncoderInfo(
        name=name,
        sha256=sha256,
        dimensions=config.hidden_size,
        prefix=_E5_PREFIX if _E5.match(repository) or weights == encoders.ENGLISH.sha256 else "",
        max_tokens=min(spec.max_tokens, config.max_position_embeddings),
        precision="float32" if is_float else "int8",
        tokenizer=spec.tokenizer,
    )
    open_encoder(info, None)
    return info


def identify_if_reachable(name: str, tokenizer: int) -> EncoderInfo | None:
    try:
        return identify_encoder(EncoderSpec.named(name, tokenizer))
    except hub.HubUnreachableError:
        return None


def _hashes(folder: Path) -> dict[str, str]:
    return {name: sha256_of(folder / name) for name in encoders.FILES}


class _Tokenizer:
    """It neither cuts nor pads a text, and reads a marker such as "[SEP]" in it as plain text.

    The library `tokenizers` changed its interface in version 1.0. Both are supported, because
    `transformers` needs the older one, and researchers often have it in the same environment.
    """

    def __init__(self, path: Path, encoder: str) -> None:
        import tokenizers

        self._options = {}
        try:
            tokenizer = tokenizers.Tokenizer.from_file(str(path))
            if hasattr(tokenizer, "compile"):
                tokenizer.truncation = tokenizer.padding = None
                tokenizer, self._options = tokenizer.compile(), {"encode_special_tokens": True}
            else:
                tokenizer.no_truncation()
                tokenizer.no_padding()
                tokenizer.encode_special_tokens = True
        except Exception:  # older versions raise no more specific type
            raise hub.damaged_file(path, encoder) from None
        self._tokenizer, self.vocabulary_size = tokenizer, int(tokenizer.get_vocab_size())

    def token_ids(self, text: str, markers: bool = True) -> Ints:
        """Return the text's tokens, by default between the markers for its start and its end."""
        tokens = self._tokenizer.encode(text, add_special_tokens=markers, **self._options)
        return np.array(tokens.ids, np.int32)


class Encoder:
    def __init__(self, info: EncoderInfo, folder: Path) -> None:
        from safetensors import SafetensorError
        from safetensors.numpy import load_file

        from reviewfit.encoder.bert import Bert

        self.info = info
        config = hub.read_architecture(folder / encoders.CONFIG, info.name)
        self._tokenizer = _Tokenizer(folder / encoders.TOKENIZER, info.name)
        try:
            tensors = load_file(folder / encoders.WEIGHTS)
            self._bert = Bert(config, tensors, info.precision == "int8")
        except SafetensorError:
            raise hub.damaged_file(folder / encoders.WEIGHTS, info.name) from None
        except KeyError as error:
            raise UserError(
                f"The weights of the encoder {info.name} are not those of the BERT model that its "
                f"{encoders.CONFIG} describes: {error} is missing or has another shape."
            ) from None
        if self._tokenizer.vocabulary_size > self._bert.vocabulary_size:
            raise UserError(
                f"The {encoders.TOKENIZER} of the encoder {info.name} belongs to another model: "
                "it has more tokens than the weights do."
            )
        self._embed_tokens = functools.lru_cache(_REMEMBERED)(
            lambda packed: self._bert.embed(np.frombuffer(packed, np.int32))
        )

    def embed(self, texts: Iterable[str], threads: int = 1) -> Iterator[Floats]:
        """Yield each text's embedding."""
        prefixed = (self.info.prefix + self._shortened(text) for text in texts)
        token_ids = map(self._tokenizer.token_ids, prefixed)
        kept = (ids[self._is_kept(ids.size)].tobytes() for ids in token_ids)
        return threaded_map(self._embed_tokens, kept, threads, pending=4 * threads)

    def tokens_read(self, sentences: list[str]) -> Ints:
        """Return how many tokens of each of a text's sentences remain after the text is cut."""
        # Besides its sentences, a text has the prefix and a marker at each end.
        frame = self._tokenizer.token_ids(self.info.prefix).size
        sizes = [
            self._tokenizer.token_ids(self._shortened(part), markers=False).size
            for part in sentences
        ]
        sentence_of_token = np.repeat(np.arange(len(sizes)), sizes)
        is_kept = self._is_kept(sum(sizes) + frame)[max(frame - 1, 0) :][: sum(sizes)]
        return np.bincount(sentence_of_token[is_kept], minlength=len(sizes))

    def _shortened(self, text: str) -> str:
        text, limit = plain(text, self.info.tokenizer), _CHARACTERS_PER_TOKEN * self.info.max_tokens
        return text if len(text) <= 2 * limit else f"{text[:limit]} {text[-limit:]}"

    def _is_kept(self, n_tokens: int) -> Bools:
        """Mark the tokens at the beginning and the end of a text, up to `max_tokens` in all."""
        positions, limit = np.arange(n_tokens), self.info.max_tokens
        beginning = round(_BEGINNING_SHARE * limit)
        return (positions < beginning) | (positions >= n_tokens - (limit - beginning))


@functools.lru_cache(2)
def open_encoder(info: EncoderInfo, location: str | None) -> Encoder:
    """Load an encoder from where `info` says, or from another location with the same files."""
    name = location or info.name
    if encoders.is_folder(name) and not os.path.isdir(name):
        raise UserError(
            f"The model needs the encoder in the folder {name}, which does not exist. Name its new "
            "place with `--encoder FOLDER`, or in Python with `reviewfit.load(path, encoder=...)`."
        )
    folder = hub.encoder_folder(name)
    hashes = _hashes(folder)
    if changed := next((file for file in hashes if hashes[file] != info.sha256.get(file)), None):
        raise UserError(
            f"{folder / changed} differs from the file that the model was fitted with, so the "
            "scores would be wrong. It is damaged, or belongs to a different encoder. The model "
            f"needs {info.name}. Restore the original file, or fit the model again."
        )
    return Encoder(info, folder)


def refuse_counts(counted: Bools | None) -> None:
    if counted is not None and counted.any():
        raise UserError(
            "An encoder needs the reviews' text, but these are lists of `term:count` pairs. Use a "
            "model without an `encoder`."
        )


def embed_rows(
    encoder: Encoder, reviews: Batches, rows: Ints, threads: int = 1, progress: Progress = silent
) -> BatchStream:
    """Return the embeddings of the `rows`, which must be in ascending order."""

    def texts() -> Iterator[str]:
        started, done = time.monotonic(), 0
        for batch in reviews.only("text", "counted").take_batches(rows):
            refuse_counts(batch["counted"].to_numpy(zero_copy_only=False))
            for text in batch["text"].to_pylist():
                yield text
                done += 1
                seconds = time.monotonic() - started
                progress(tqdm.format_meter(done, rows.size, seconds, bar_format=_BAR))

    def batches() -> Iterator[pa.RecordBatch]:
        vectors = encoder.embed(texts(), threads)
        for first in range(0, rows.size, _ROWS_AT_ONCE):
            numbers = rows[first : first + _ROWS_AT_ONCE].astype(np.int64)
            matrix = np.stack(list(islice(vectors, numbers.size)))
            yield batch_of({"vector": matrix, "row": numbers})

    vector_type = pa.list_(pa.float32(), encoder.info.dimensions)
    return BatchStream(pa.schema({"vector": vector_type, "row": pa.int64()}), batches())


def vectors_of(shards: Sequence[Batches], rows: Ints) -> Floats:
    """Return the stored embeddings of the ascending `rows`, with the shape (rows, dimensions)."""
    stored = Batches.joined(shards)
    stored_rows = column(stored.only("row").table(), "row")
    positions = np.searchsorted(stored_rows, rows)
    assert np.array_equal(stored_rows[positions], rows)
    vectors = stored.take("vector", positions)
    return np.asarray(vectors.flatten()).reshape(rows.size, vectors.type.list_size)
