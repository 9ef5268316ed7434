"""Find an encoder's files in a folder, the Hugging Face cache or the hub, and check its config.

Requests to the hub contain only the names of the model and its files, and never any review.
"""

import logging
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Literal

import pydantic

from reviewfit.config.encoders import CONFIG, FILES, TOKENIZER, WEIGHTS, is_folder
from reviewfit.errors import UserError


class HubUnreachableError(UserError):
    """The hub gave no answer about the encoder, or refused the connection."""


class BertConfig(pydantic.BaseModel, defer_build=True):
    """The settings of config.json that the network depends on, with BERT's own defaults."""

    model_type: Literal["bert"]
    hidden_size: pydantic.PositiveInt
    num_hidden_layers: pydantic.PositiveInt
    num_attention_heads: pydantic.PositiveInt
    max_position_embeddings: pydantic.PositiveInt = 512
    layer_norm_eps: float = 1e-12
    hidden_act: Literal["gelu"] = "gelu"
    position_embedding_type: Literal["absolute"] = "absolute"
    is_decoder: Literal[False] = False
    auto_map: None = None  # it names code in the model's repository, which is never run


def encoder_folder(name: str) -> Path:
    """Return the folder with the encoder's FILES. They are downloaded if they are not cached."""
    if not is_folder(name):
        return cached_folder(name) or _download(name)
    if not Path(name).is_dir():
        raise UserError(f"The encoder's folder {name} does not exist.")
    if missing := [file for file in FILES if not Path(name, file).is_file()]:
        raise _missing_files(name, missing)
    return Path(name)


def is_available(name: str, download: bool) -> bool:
    """Return True if the encoder is cached or on the hub. With `download`, fetch it too."""
    try:
        if download:
            encoder_folder(name)
        elif not cached_folder(name):
            download_megabytes(name)
    except HubUnreachableError:
        return False
    return True


def cached_folder(name: str) -> Path | None:
    """Return the folder in the cache if it has all the files. Its name is the commit's hash.

    Call this before any other use of the hub.
    """
    # The client reads this at its first import, and would otherwise report its environment.
    os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
    from huggingface_hub import try_to_load_from_cache

    repository, revision = _split(name)
    with _explained(name):
        paths = [try_to_load_from_cache(repository, file, revision=revision) for file in FILES]
    cached = [Path(path) for path in paths if isinstance(path, str)]
    return cached[0].parent if len(cached) == len(FILES) else None


def download_megabytes(name: str) -> float:
    """Ask the hub for the size of the encoder's files."""
    from huggingface_hub import get_hf_file_metadata, hf_hub_url

    repository, revision = _split(name)
    size = 0
    for file in FILES:
        with _explained(name, file):
            size += get_hf_file_metadata(hf_hub_url(repository, file, revision=revision)).size or 0
    return size / 1e6


def _download(name: str) -> Path:
    from huggingface_hub import constants, hf_hub_download

    repository, revision = _split(name)
    print(
        f"Downloading the encoder {repository} ({download_megabytes(name):,.0f} MB) into "
        f"{constants.HF_HUB_CACHE}. This happens only once, and no review is uploaded.",
        file=sys.stderr,
        flush=True,
    )
    for file in FILES:
        with _explained(name, file):
            path = Path(hf_hub_download(repository, file, revision=revision))
        if file == CONFIG:  # refuse a model before its large download
            read_architecture(path, repository)
    return path.parent


def _split(name: str) -> tuple[str, str]:
    repository, _, revision = name.partition("@")
    return repository, revision or "main"


@contextmanager
def _explained(name: str, file: str = "") -> Iterator[None]:
    """Turn the client's errors into a UserError, and silence its warnings about each retry."""
    from huggingface_hub import errors
    from huggingface_hub.utils import httpx  # type: ignore[attr-defined]

    repository, logger = _split(name)[0], logging.getLogger("huggingface_hub")
    level = logger.level
    logger.setLevel(logging.ERROR)
    try:
        yield
    except errors.RemoteEntryNotFoundError:
        raise _missing_files(repository, [file]) from None
    except (errors.RepositoryNotFoundError, errors.RevisionNotFoundError, errors.HFValidationError):
        raise HubUnreachableError(
            f"`{name}` is neither a folder nor a model that the Hugging Face hub offers. Check the "
            "name. For a private model, log in with `hf auth login`."
        ) from None
    except (httpx.HTTPError, ConnectionError, errors.LocalEntryNotFoundError) as error:
        if isinstance(error, httpx.RemoteProtocolError | httpx.ReadError) and file == WEIGHTS:
            raise _incomplete_download(repository, "the connection broke") from None
        cause = "no connection"
        if isinstance(error, errors.HfHubHTTPError):
            cause = f"HTTP status {error.response.status_code}"
        elif isinstance(error, errors.OfflineModeIsEnabled):
            cause = "HF_HUB_OFFLINE is set"
        raise HubUnreachableError(
            f"The encoder `{repository}` is neither a folder nor downloaded yet, and the Hugging "
            f"Face hub cannot be reached ({cause}). Check the name, and connect and run again."
        ) from None
    except OSError as error:
        raise _incomplete_download(repository, error.strerror or "a file is too short") from None
    finally:
        logger.setLevel(level)


def _incomplete_download(name: str, cause: str) -> UserError:
    return UserError(f"The download of the encoder {name} is incomplete ({cause}). Run again.")


def _missing_files(name: str, missing: list[str]) -> UserError:
    reason = " Weights in other formats are not read, because they can contain code."
    return UserError(
        f"The encoder `{name}` has no {' and no '.join(missing)}. It needs the files {CONFIG}, "
        f"{TOKENIZER} and {WEIGHTS} (the weights).{reason * (WEIGHTS in missing)}"
    )


def read_architecture(path: Path, encoder: str) -> BertConfig:
    try:
        return BertConfig.model_validate_json(path.read_bytes())
    except pydantic.ValidationError as failure:
        error = failure.errors()[0]
    if not error["loc"]:
        raise damaged_file(path, encoder)
    key = error["loc"][0]
    cause = f"has no `{key}`" if error["type"] == "missing" else f"has `{key}: {error['input']}`"
    if key == "auto_map":
        cause = "names custom code, which reviewfit never runs"
    raise UserError(
        f"The architecture of the encoder {encoder} is not supported: its {path.name} {cause}. "
        "Choose a standard BERT model (`model_type: bert`), such as intfloat/e5-small-v2."
    )


def damaged_file(path: Path, encoder: str) -> UserError:
    fix = "Delete it, and the next run will download it again."
    if is_folder(encoder):
        fix = "Replace it with a complete copy."
    return UserError(f"The encoder's file {path} is damaged or incomplete. {fix}")
