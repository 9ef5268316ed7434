"""Choosing the encoder of `run FILE`, and how many reviews it can read in about a minute.

The time is estimated from the texts and not measured, so that a file always gets the same config.
"""

import sys
from dataclasses import dataclass

import numpy as np
import pyarrow.compute as pc

from reviewfit.arrays import Strings
from reviewfit.config import encoders
from reviewfit.config.points import GridPoint
from reviewfit.encoder.embedding import encoder_for
from reviewfit.encoder.hub import encoder_folder, is_available

_TOKEN_BUDGET = 180_000  # about a minute on two slow cores
_BYTES_PER_TOKEN = 4.3  # of UTF-8. English, Chinese and Korean reviews have 3.7 to 4.4
_TOKENS_PER_REVIEW = 8  # the prefix, the markers and the fixed cost of a call
# A sample needs this many training rows, and this many of the rarer class. The blend and its
# ratings are learned from the sample alone.
_FEWEST_TRAINING_ROWS, _FEWEST_IN_CLASS = 400, 25
_SMALLEST_TEST_SHARE = 0.1
_SAMPLE_IF_NAMED = 2000  # training rows, for an encoder that the user names for a large file
_MOST_MULTILINGUAL_ROWS = 5000  # with more reviews, the multilingual encoder adds too little


@dataclass(frozen=True)
class TextPreview:
    """A dataset's first rows. A URL or an unreadable file has none."""

    texts: Strings  # without empty texts and lists of `term:count` pairs
    rows: int = 0
    is_complete: bool = False  # these are all the rows
    supplied_test_rows: int = 0
    has_counts: bool = False
    rarer_share: float = 0.5  # of the negative or the positive reviews, whichever are fewer


@dataclass(frozen=True)
class EncoderChoice:
    test_share: float
    name: str | None = None  # None means words alone
    train_size: int | None = None  # None means all training rows
    note: str | None = None  # for the report, if the hub could not be reached


def choose_encoder(
    preview: TextPreview, test_share: float, requested: str | None, download: bool
) -> EncoderChoice:
    """Return the choice for a file. `requested` is the value of `--encoder`.

    Without `download`, the hub is only asked whether it has the encoder.
    """
    if requested == encoders.NO_ENCODER:
        return EncoderChoice(test_share)
    name = encoders.with_revision(requested) if requested else _default_encoder(preview)
    choice = _within_budget(preview, test_share, name) if name else None
    if requested:
        if download and name:
            encoder_folder(name)
        return choice or EncoderChoice(test_share, name, _SAMPLE_IF_NAMED)
    if not (name and choice):
        return EncoderChoice(test_share)
    if not is_available(name, download):
        note = (
            "The Hugging Face hub could not be reached, so this study uses words alone. For a more "
            f"accurate model, with the encoder {encoders.short_encoder_name(name)}, connect and "
            "run it on the file again."
        )
        print(note, file=sys.stderr, flush=True)
        return EncoderChoice(test_share, note=note)
    return choice


def for_themes(preview: TextPreview, download: bool) -> str | None:
    """Return the encoder to name in the config, so that themes are redone once it is available."""
    name = encoder_for(preview.texts) if len(preview.texts) else None
    return name if name and is_available(name, download) else None


def _default_encoder(preview: TextPreview) -> str | None:
    if not (preview.is_complete and len(preview.texts)) or preview.has_counts:
        return None
    name = encoder_for(preview.texts)
    is_useful = name == encoders.ENGLISH.name or len(preview.texts) <= _MOST_MULTILINGUAL_ROWS
    return name if is_useful else None


def _within_budget(preview: TextPreview, test_share: float, name: str) -> EncoderChoice | None:
    """Return a choice that encodes all test rows and enough training rows, if there is one."""
    if not (preview.is_complete and len(preview.texts)):
        return None
    limit = GridPoint.model_fields["encoder_tokens"].default
    tokens = np.minimum(np.asarray(pc.binary_length(preview.texts)) / _BYTES_PER_TOKEN, limit)
    affordable, rows = _TOKEN_BUDGET / (tokens.mean() + _TOKENS_PER_REVIEW), len(preview.texts)
    if rows <= affordable:
        return EncoderChoice(test_share, name)
    for share in (test_share, _SMALLEST_TEST_SHARE):
        test_rows = preview.supplied_test_rows or share * rows
        size = int(round(affordable - test_rows, -2))
        if size >= rows - test_rows:
            return EncoderChoice(share, name)
        if size >= _FEWEST_TRAINING_ROWS and size * preview.rarer_share >= _FEWEST_IN_CLASS:
            return EncoderChoice(share, name, size)
    return None
