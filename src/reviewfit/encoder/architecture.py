"""Read and check an encoder's config.json. Only the BERT architecture is supported."""

from pathlib import Path
from typing import Literal

import pydantic

from reviewfit.config.encoders import is_folder
from reviewfit.errors import UserError


class BertConfig(pydantic.BaseModel, defer_build=True):
    """The settings that the network depends on, with the defaults of the original BERT."""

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
