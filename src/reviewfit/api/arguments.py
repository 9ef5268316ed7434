"""The keyword arguments of `reviewfit.fit`, validated in the same way as a config's keys."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from os import PathLike, fspath

import pyarrow as pa

from reviewfit.config.choices import MetricName
from reviewfit.config.keys import TEXT_KEYS, Dataset, GridPoint, Section, Seed, ValidationShare
from reviewfit.config.presets import presets
from reviewfit.config.specs import SplitSpec
from reviewfit.config.validation import validated
from reviewfit.errors import UserError, suggestion
from reviewfit.text.subwords import words_rarely_recur

LABEL_KEYS = ("rating_scale", "neutral", "positive", "negative", "max_malformed", "balance")
DATASET_KEYS = (*LABEL_KEYS, *TEXT_KEYS)
_CALL = "the arguments of `fit`"


class _Others(Section):
    seed: Seed
    validation: ValidationShare | None
    metric: MetricName | None


@dataclass(frozen=True)
class FitArguments:
    point: GridPoint
    dataset: Dataset  # only its DATASET_KEYS are used
    split: SplitSpec
    metric: MetricName | None


def plain(value: object) -> object:
    """Return a value as a config file would give it: arrays, ranges and sets become lists."""
    if isinstance(value, Mapping):
        return {key: plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple | range):
        return list(map(plain, value))
    if isinstance(value, set | frozenset):
        return sorted(map(plain, value), key=str)
    if isinstance(value, PathLike):
        return fspath(value)
    return value.tolist() if hasattr(value, "tolist") else value


def read_arguments(
    preset: str | None,
    keys: Mapping[str, object],
    seed: object,
    validation: object,
    grouped: bool,
    texts: pa.LargeStringArray,
) -> FitArguments:
    offered = presets(texts.nbytes / 1e6, preset is not None and words_rarely_recur(texts))
    if preset is not None and preset not in list(offered):
        raise UserError(
            f"`preset` must be one of {', '.join(offered)}, or None."
            + suggestion(str(preset), offered)
        )
    point_keys = [key for key in GridPoint.model_fields if key != "dataset"]
    known = [*point_keys, *DATASET_KEYS, "metric"]
    values = {"lambda_" if key == "lambda" else key: plain(value) for key, value in keys.items()}
    for key, value in values.items():
        if key not in known:
            raise UserError(f"`fit` has no argument `{key}`.{suggestion(key, known)}")
        if key == "stopwords" and isinstance(value, list):
            raise UserError("`stopwords` takes a language, or the path of a file of words.")
        if key in point_keys and isinstance(value, list):
            raise UserError(f"`fit` takes one value for `{key}`. For a grid, use `reviewfit.run`.")

    axes = {key.removesuffix("_"): value for key, value in values.items() if key in point_keys}
    base = offered[preset].keys if preset else {}
    point = validated(GridPoint, {"dataset": "texts", **base, **axes}, "", _CALL)
    dataset_keys = {key: value for key, value in values.items() if key in DATASET_KEYS}
    dataset = validated(Dataset, {"path": "texts", **dataset_keys}, "", _CALL)
    rest = {"seed": seed, "validation": validation, "metric": values.get("metric")}
    others = validated(_Others, rest, "", _CALL)

    share = others.validation
    if share is None:
        share = 0.1 if point.needs_validation else 0.0
    split = replace(
        SplitSpec.of(dataset, others.seed, resample=0),
        test=0.0,
        validation=share,
        by_group=grouped,
        duplicates="together" if share else "ignore",  # copies matter only across parts
    )
    return FitArguments(point, dataset, split, others.metric)
