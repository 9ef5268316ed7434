"""Expand an experiment, as written in the config, into its points. A preset supplies its keys.

A mistake raises a ValueError, to which the caller adds the experiment's name.
"""

import itertools
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

from pydantic import JsonValue

from reviewfit.config import choices
from reviewfit.config.encoders import ENGLISH
from reviewfit.config.keys import Dataset
from reviewfit.config.points import BlendPoint, ExternalPoint, GridPoint, Options, Point
from reviewfit.config.values import Name, Section, as_list, check_keys
from reviewfit.errors import suggestion

_MOST_POINTS = 10_000
_MEGABYTES_FOR_MIN_DF_1 = 35
BLENDED = ("tfidf", "nb-logistic")
EMBEDDING = "embedding"
# `run FILE` and `fit` cross-validate with this many folds, if they get up to this many reviews.
INNER_FOLDS, FOLDS_UP_TO = 5, 5000
_AXES = ("preset", *GridPoint.keys())
_EXPERIMENT_KEYS = [*_AXES, *Options.keys(), "points"]
_BLEND_KEYS = [
    *("blend", "blend_weights", "dataset", "resamples"),
    *("test_on", "baseline", "external", "columns", "dataset_columns"),
]
_BELONGS = {"name": "in an item of `points`", "inner_folds": "under a dataset's `split`"}


@dataclass(frozen=True)
class Preset:
    description: str
    keys: dict[str, str | int]


def presets(megabytes: float = 0, subwords: bool = False, ngrams: int = 2) -> dict[str, Preset]:
    """Return the presets for a corpus with this much text. A larger one gets a higher `min_df`."""
    min_df = max(2, round(math.sqrt(megabytes / _MEGABYTES_FOR_MIN_DF_1)))
    words: dict[str, str | int] = {"features": "all", "min_df": min_df}
    terms = {"ngrams": ngrams, **({"subwords": True} if subwords else {}), **words}
    tuned = {"penalty": "ridge", "lambda": "tune"}
    nb_scaled = {"tf": "binary", "scaling": "nb", "row_norm": "l2"}
    return {
        "regression": Preset("A model of each word's share of the review.", {**words, **tuned}),
        "tfidf": Preset(
            "A model of tf-idf.",
            {**terms, "tf": "log", "scaling": "idf", "row_norm": "l2", **tuned},
        ),
        "nb-logistic": Preset(
            "A classifier, with each term scaled by its naive Bayes log-count ratio.",
            {**terms, **nb_scaled, "loss": "logistic", **tuned},
        ),
        EMBEDDING: Preset(
            "A model of a pretrained encoder's embedding of the review.",
            {"encoder": ENGLISH.repository, **tuned},
        ),
    }


@dataclass(frozen=True)
class Experiment:
    points: Sequence[Point]  # the external ones come last
    names: Sequence[str | None]  # this and the next have an entry for each point
    baselines: Sequence[int | None]  # the number of the point that it is compared with
    options: Options

    @cached_property
    def datasets(self) -> list[str]:
        """Return the datasets that it trains on."""
        return list(dict.fromkeys(point.dataset for point in self.points))

    @property
    def grid(self) -> list[GridPoint]:
        """Return the points that are fitted to terms or embeddings."""
        return [point for point in self.points if isinstance(point, GridPoint)]

    @property
    def modelled(self) -> list[GridPoint | BlendPoint]:
        """Return the points that have a saved model."""
        return [point for point in self.points if not isinstance(point, ExternalPoint)]

    def resolved(self) -> dict[str, JsonValue]:
        if self.options.blend:
            options = {k: v for k, v in self.options.dump().items() if k in _BLEND_KEYS}
            return {"dataset": list(self.datasets), **options}
        points = [point.dump() for point in self.grid]
        shared = {k: v for k, v in points[0].items() if all(p[k] == v for p in points)}
        items: list[JsonValue] = []
        for name, point in zip(self.names, points, strict=False):
            item = {key: value for key, value in point.items() if key not in shared}
            items.append({"name": name, **item} if name else item)
        return {**shared, **self.options.dump(), "points": items}


class _Item(Section):
    """The keys of an item of `points` that a grid point does not have."""

    name: Name | None
    preset: choices.PresetName | None


def grid_experiment(raw: object, datasets: Mapping[str, Dataset]) -> Experiment:
    """Return an experiment with a point for each combination of its keys' values."""
    written = _check_axes(raw, _EXPERIMENT_KEYS)
    options = Options.model_validate({k: written[k] for k in written if k in Options.model_fields})
    rated = [name for name, dataset in datasets.items() if not dataset.unrated]
    shared = {"dataset": rated} | {key: value for key, value in written.items() if key in _AXES}
    grids = []  # the name and the axes of each item of `points`
    for raw_item in as_list(written.get("points", {})):
        keys = shared | _check_axes(raw_item, ["name", *_AXES], "in an item of `points`")
        name = keys.pop("name", None)
        for preset in as_list(keys.pop("preset", None)):
            item = _Item.model_validate({"name": name, "preset": preset})
            settings = (presets()[item.preset].keys if item.preset else {}) | keys
            grids.append((item.name, {key: _axis(key, value) for key, value in settings.items()}))
    check_size(sum(math.prod(map(len, axes.values())) for _, axes in grids))
    has_elastic_net = any("elasticnet" in axes.get("penalty", ()) for _, axes in grids)

    def point(keys: dict[str, object]) -> GridPoint:
        if has_elastic_net and keys.get("penalty") != "elasticnet":
            keys.pop("l1_ratio", None)
        return grid_point(keys, rated_dataset(str(keys["dataset"]), datasets).task)

    named = [
        (name, point(dict(zip(axes, values, strict=True))))
        for name, axes in grids
        for values in itertools.product(*axes.values())
    ]
    return _experiment(list(dict.fromkeys(named)), options)


def check_size(points: int) -> None:
    if points > _MOST_POINTS:
        raise ValueError(
            f"there are {points:,} grid points, and the limit is {_MOST_POINTS:,}. Shorten the "
            "lists, or name single combinations under `points`."
        )


def rated_dataset(name: str, datasets: Mapping[str, Dataset]) -> Dataset:
    """Return the dataset that an experiment names."""
    if name not in datasets:
        raise ValueError(
            f"it names the dataset `{name}`, but the datasets are {', '.join(datasets)}."
            + suggestion(name, datasets)
        )
    if datasets[name].unrated:
        raise ValueError(f"it needs labels, and `{name}` is `unrated`.")
    return datasets[name]


def _axis(key: str, written: object) -> list[object]:
    """Return an axis's values. A value of `covariates` is itself a list of names."""
    values = as_list(written)
    is_one_value = key == "covariates" and all(
        not isinstance(value, list | tuple) and value not in (None, "none") for value in values
    )
    return [values] if is_one_value else values


def grid_point(keys: Mapping[str, object], task: choices.Task) -> GridPoint:
    """Return a validated point. Unordered classes are always fitted with the multinomial loss."""
    if task == "multiclass" and keys.get("loss", "logistic") == "logistic":
        keys = {**keys, "loss": "multinomial"}
    point = GridPoint.model_validate(keys)
    if task == "multiclass" and point.loss != "multinomial":
        raise ValueError(f"`loss: {point.loss}` cannot fit `task: multiclass`. Remove `loss`.")
    return point


def _check_axes(raw: object, known: list[str], place: str = "here") -> dict[str, object]:
    for key, values in raw.items() if isinstance(raw, dict) else ():
        if key in _BELONGS and key not in known:
            raise ValueError(f"`{key}` belongs {_BELONGS[key]}.")
        if isinstance(values, list) and not values and key != "covariates":
            raise ValueError(f"`{key}` is an empty list.")
    return check_keys(raw, known, place)


def blend_experiment(name: str, raw: object, grids: Mapping[str, Experiment]) -> Experiment:
    """Return a blend, by default with the datasets and resamples that all its members have."""
    written = _check_axes(raw, _BLEND_KEYS, "of a blend, which fits no terms of its own")
    options = Options.model_validate({k: v for k, v in written.items() if k != "dataset"})
    names = tuple(dict.fromkeys(options.blend or ()))
    for member in names:
        if member not in grids:
            raise ValueError(
                f"`blend` names `{member}`, but the experiments that can be blended are "
                f"{', '.join(grids) or 'missing'}.{suggestion(member, grids)}"
            )
    if len(names) < 2:
        raise ValueError("`blend` needs two experiments or more.")
    trained = [grids[name].datasets for name in names]
    shared = [dataset for dataset in trained[0] if all(dataset in member for member in trained)]
    datasets = dict.fromkeys(map(str, as_list(written.get("dataset", shared))))
    if not datasets or not datasets.keys() <= set(shared):
        lacking = next((f"`{name}`" for name in datasets if name not in shared), "one dataset")
        raise ValueError(f"its members do not all train on {lacking}.")
    resamples = min(grids[name].options.resamples for name in names)
    if "resamples" not in written:
        options = options.model_copy(update={"resamples": resamples})
    elif options.resamples > resamples:
        raise ValueError(f"`resamples` is {options.resamples}, but a member has only {resamples}.")
    points = [
        (name, BlendPoint(dataset=dataset, blend=names, blend_weights=options.blend_weights))
        for dataset in datasets
    ]
    return _experiment(points, options)


def _experiment(modelled: Sequence[tuple[str | None, Point]], options: Options) -> Experiment:
    """Return an experiment of the (name, point) pairs in `modelled` and of its external scores."""
    named, datasets = list(modelled), dict.fromkeys(point.dataset for _, point in modelled)
    for name, file in (options.external or {}).items():
        if any(name == point_name for point_name, _ in modelled):
            raise ValueError(f"`{name}` names both a point and external scores.")
        named += [(name, ExternalPoint(dataset=dataset, external=file)) for dataset in datasets]
    names, points = zip(*named, strict=True)
    return Experiment(points, names, _baselines(names, points, options.baseline), options)


def _baselines(
    names: Sequence[str | None], points: Sequence[Point], baseline: str | None
) -> list[int | None]:
    """Return the number of each point's baseline.

    If several points have the baseline's name, a point is compared with the one that has its
    dataset, and its values of the keys in which those points differ.
    """
    if baseline is None:
        return [None] * len(points)
    rows = [point.values() for point in points]
    candidates = [number for number, name in enumerate(names) if name == baseline]
    if not candidates:
        known = list(dict.fromkeys(filter(None, names)))
        advice = f"Its names are {', '.join(known)}." if known else "Give one of its `points` that."
        raise ValueError(
            f"`baseline` is `{baseline}`, but no point has that `name`. "
            f"{advice}{suggestion(baseline, known)}"
        )
    first = rows[candidates[0]]
    axes = [k for k in first if k == "dataset" or any(rows[n][k] != first[k] for n in candidates)]
    by_settings = {tuple(rows[number][key] for key in axes): number for number in candidates}
    baselines = [by_settings.get(tuple(row.get(key) for key in axes)) for row in rows]
    if None in baselines:
        row = baselines.index(None)
        settings = ", ".join(f"{key} {rows[row].get(key, 'unset')}" for key in axes)
        raise ValueError(
            f"`baseline` is `{baseline}`, but no point of that name has {settings}, as "
            f"{f'`{names[row]}`' if names[row] else f'point {row}'} does. Give the name to one "
            "point for each dataset."
        )
    return baselines
