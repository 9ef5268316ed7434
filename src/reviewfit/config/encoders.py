"""The names of pretrained encoders, and what is known about those that reviewfit chooses itself."""

import os
import re
from dataclasses import dataclass

NO_ENCODER = "none"
# The only files of an encoder that are downloaded or read. None of them contains code.
CONFIG, TOKENIZER, WEIGHTS = FILES = ("config.json", "tokenizer.json", "model.safetensors")
_HUB_NAME = re.compile(r"(\w[\w.-]*/)?\w[\w.-]*(@\w[\w./-]*)?", re.ASCII)


@dataclass(frozen=True)
class PinnedEncoder:
    repository: str
    revision: str  # used unless the name gives another
    sha256: str  # of its weights

    @property
    def name(self) -> str:
        return f"{self.repository}@{self.revision}"


ENGLISH = PinnedEncoder(
    "intfloat/e5-small-v2",
    "ffb93f3bd4047442299a41ebb6fa998a38507c52",
    "45bfa60070649aae2244fbc9d508537779b93b6f353c17b0f95ceccb1c5116c1",
)
MULTILINGUAL = PinnedEncoder(
    "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2",
    "e8f8c211226b894fcb81acc59f3b34ba3efd5f42",
    "eaa086f0ffee582aeb45b36e34cdd1fe2d6de2bef61f8a559a1bbc9bd955917b",
)
# It groups English words by their subject better than ENGLISH does, which matters for a draft.
TOPICAL = PinnedEncoder(
    "sentence-transformers/all-MiniLM-L6-v2",
    "1110a243fdf4706b3f48f1d95db1a4f5529b4d41",
    "53aa51172d142c89d9012cce15ae4d6cc0ca6895895114379cacb4fab128d9db",
)
PINNED = (ENGLISH, MULTILINGUAL, TOPICAL)


def is_folder(name: str) -> bool:
    """Return True if the name is that of a local folder, and not of a model on the hub."""
    return name != NO_ENCODER and (os.path.isdir(name) or not _HUB_NAME.fullmatch(name))


def parse_encoder(value: object) -> str:
    """Return the value of the key `encoder`, or raise a ValueError."""
    if not isinstance(value, str | os.PathLike) or not value:
        raise ValueError("it must be `none`, a model's name on the Hugging Face hub, or a folder.")
    name = os.path.expanduser(value)
    if is_folder(name) and not os.path.isdir(name):
        raise ValueError("there is no such folder, and it cannot be a name on Hugging Face.")
    return name


def with_revision(name: str) -> str:
    """Return the name with its pinned revision, if it has one and names no other."""
    pinned = {encoder.repository: encoder.name for encoder in PINNED}
    return name if is_folder(name) else pinned.get(name, name)


def short_encoder_name(name: str) -> str:
    """Return the model's name without its owner and its revision, or the folder's last part."""
    return os.path.basename(os.path.abspath(name.partition("@")[0] or name))
