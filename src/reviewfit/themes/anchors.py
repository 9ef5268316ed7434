"""The fixed clauses and words of anchors.toml, and what an encoder makes of them."""

import functools
import re
import tomllib
from collections.abc import Iterable
from pathlib import Path

import numpy as np

from reviewfit.arrays import Floats
from reviewfit.config.encoders import ENGLISH, TOPICAL
from reviewfit.encoder.embedding import Encoder, EncoderInfo, identify_if_reachable, open_encoder

_LISTS = tomllib.loads(Path(__file__).with_suffix(".toml").read_text(encoding="utf-8"))
PAIRS, NEUTRAL, VAGUE = (re.split(r" \| |\n", _LISTS[key]) for key in ("pairs", "neutral", "vague"))
FILLER, OTHER_FILLER, ADJECTIVES, NEGATIONS, THIS = (
    _LISTS[key].split() for key in ("filler", "other_filler", "adjectives", "negations", "this")
)
VERDICTS = ADJECTIVES + _LISTS["verdicts"].split()


def embedded(encoder: Encoder, texts: Iterable[str], threads: int = 1) -> Floats:
    vectors = list(encoder.embed(texts, threads))
    return np.array(vectors, float).reshape(len(vectors), encoder.info.dimensions)


@functools.cache
def topic_encoder(main: EncoderInfo) -> Encoder:
    """Return the best available encoder for comparing subjects."""
    is_english = main.name == ENGLISH.name
    info = identify_if_reachable(TOPICAL.name, main.tokenizer) if is_english else None
    return open_encoder(info or main, None)


def unit(vectors: Floats) -> Floats:
    """Return the vectors scaled to length 1. A vector of zeros stays as it is."""
    return np.asarray(vectors / np.maximum(np.linalg.norm(vectors, axis=-1, keepdims=True), 1e-12))


def sentiment_axes(encoder: Encoder) -> tuple[Floats, Floats]:
    """Return the weights and the intercepts that map an embedding to (negativity, neutrality).

    On average, the anchors' complaints map to (1, 0) and their praise to (−1, 0). The neutral
    anchors have a neutrality of 1.
    """
    kinds = (PAIRS[::2], PAIRS[1::2], NEUTRAL)
    complaint, praise, neutral = (embedded(encoder, texts).mean(axis=0) for texts in kinds)
    origin = (complaint + praise) / 2
    negative, aside = complaint - origin, neutral - origin
    aside -= negative * (aside @ negative) / (negative @ negative)
    weights = np.transpose([axis / (axis @ axis) for axis in (negative, aside)])
    return weights, -origin @ weights
