"""Expand an experiment, as written in the config, into its points. A preset supplies its keys."""

import itertools
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from pydantic import JsonValue

from reviewfit.config import choices
from reviewfit.config.encoders import ENGLISH
from reviewfit.config.keys import Dataset
from reviewfit.config.points import BlendPoint, ExternalPoint, GridPoint, Options, Point
from reviewfit.config.section import Section, check_keys, validated
from reviewfit.config.values import Name, as_list, choice_error
from reviewfit.errors import UserError, suggestion

_MEGABYTES_FOR_MIN_DF_1 = 35
BLENDED = ("tfidf", "nb-logistic")
EMBEDDING = "embedding"
# `run FILE` and `fit` cross-validate with this many folds, if they get up to this many reviews.
INNER_FOLDS, INNER_FOLDS_UP_TO = 5, 5000
_AXES = ("preset", *GridPoint.keys())
_EXPERIMENT_KEYS = [*_AXES, *Options.keys(), "points"]
_BLEND_KEYS = (
    *("blend", "blend_weights", "dataset", "resamples"),
    *("test_on", "baseline", "external", "columns", "dataset_columns"),
)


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
            blended: JsonValue = [point.dataset for point in self.modelled]
            options = {k: v for k, v in self.options.dump().items() if k in _BLEND_KEYS}
            return {"dataset": blended, **options}
        points = [point.dump() for point in self.grid]
        shared = {k: v for k, v in points[0].items() if all(p[k] == v for p in points)}
        items: list[JsonValue] = []
        for name, point in zip(self.names, points, strict=False):
            item = {key: value for key, value in point.items() if key not in shared}
            items.append({"name": name, **item} if name else item)
        return {**shared, **self.options.dump(), "points": items}


class _Named(Section):
    name: Name | None


@dataclass(frozen=True)
class Grid:
    """An experiment that is not a blend, before its axes are expanded into points."""

    where: str
    options: Options
    items: list[tuple[str | None, dict[str, list[object]]]]  # (name, axes) of each of `points`

    @classmethod
    def read(cls, name: str, raw: object, datasets: list[str]) -> "Grid":
        where = f"experiments.{name}"
        if isinstance(raw, dict) and "name" in raw:
            raise UserError(f"In the config, `{where}.name` belongs in an item of `points`.")
        written = _check_axes(raw, _EXPERIMENT_KEYS, where)
        option_values = {k: v for k, v in written.items() if k in Options.model_fields}
        options = validated(Options, option_values, where)
        if options.blend_weights != Options.model_fields["blend_weights"].default:
            raise UserError(f"In the config, `{where}.blend_weights` needs `blend`.")
        shared_axes = {key: value for key, value in written.items() if key in _AXES}
        items = []
        for raw_item in as_list(written.get("points", {})):
            item = dict(_check_axes(raw_item, ["name", *_AXES], f"{where}.points"))
            label = validated(_Named, {"name": item.pop("name", None)}, f"{where}.points").name
            axes = {"dataset": datasets, **shared_axes, **item}
            for preset in as_list(axes.pop("preset", None)):
                settings = _preset_keys(preset, where) | axes
                items.append((label, {key: _axis(key, values) for key, values in settings.items()}))
        return cls(where, options, items)

    def size(self, datasets: Mapping[str, Dataset]) -> int:
        """Return the number of points times their splits. A column of folds counts as one split."""

        def splits(dataset: object) -> int:
            folds = datasets[str(dataset)].split.folds if str(dataset) in datasets else None
            return (folds if isinstance(folds, int) else 1) * self.options.resamples

        return sum(
            sum(map(splits, axes["dataset"]))
            * math.prod(len(values) for key, values in axes.items() if key != "dataset")
            for _, axes in self.items
        )

    def expand(self, datasets: Mapping[str, Dataset]) -> Experiment:
        has_elastic_net = any("elasticnet" in axes.get("penalty", ()) for _, axes in self.items)

        def point(keys: dict[str, object]) -> GridPoint:
            if has_elastic_net and keys.get("penalty") != "elasticnet":
                keys.pop("l1_ratio", None)
            dataset = datasets.get(str(keys["dataset"]))
            return grid_point(keys, dataset.task if dataset else "rating", self.where)

        named = [
            (name, point(dict(zip(axes, values, strict=True))))
            for name, axes in self.items
            for values in itertools.product(*axes.values())
        ]
        return _experiment(list(dict.fromkeys(named)), self.options, self.where)


def _axis(key: str, written: object) -> list[object]:
    """Return an axis's values. A value of `covariates` is itself a list of names."""
    values = as_list(written)
    is_one_value = key == "covariates" and all(
        not isinstance(value, list | tuple) and value not in (None, "none") for value in values
    )
    return [values] if is_one_value else values


def grid_point(
    keys: Mapping[str, object], task: choices.Task, where: str, source: str = "the config"
) -> GridPoint:
    """Return a validated point. Unordered classes are always fitted with the multinomial loss."""
    if task == "multiclass" and keys.get("loss", "logistic") == "logistic":
        keys = {**keys, "loss": "multinomial"}
    point = validated(GridPoint, keys, where, source)
    if task == "multiclass" and point.loss != "multinomial":
        raise UserError(
            f"In {source}, `loss: {point.loss}` cannot fit `task: multiclass`. Remove `loss`."
        )
    return point


def _check_axes(raw: object, known: list[str], where: str) -> dict[str, object]:
    if isinstance(raw, dict) and "inner_folds" in raw:  # `reviewfit.fit` takes it beside these keys
        raise UserError(f"In the config, `{where}.inner_folds` belongs under a dataset's `split`.")
    try:
        axes = check_keys(raw, known)
    except ValueError as error:
        raise UserError(f"In the config, at `{where}`: {error}") from None
    for key, values in axes.items():
        if isinstance(values, list) and not values and key != "covariates":
            raise UserError(f"In the config, `{where}.{key}` is an empty list.")
    return axes


def _preset_keys(preset: object, where: str) -> dict[str, object]:
    """Return the keys that a preset sets. In a config they do not depend on the data."""
    if preset is None:
        return {}
    known = presets()
    if str(preset) not in known:
        cause = choice_error(preset, list(known))
        raise UserError(f"In the config, `{where}.preset` is `{preset}`, but {cause}")
    return dict(known[str(preset)].keys)


def blend_experiment(name: str, raw: object, grids: dict[str, Experiment]) -> Experiment:
    """Return a blend, by default with the datasets and resamples that all its members have."""
    where = f"experiments.{name}"
    written = _check_axes(raw, _EXPERIMENT_KEYS, where)
    for key in written:
        if key not in _BLEND_KEYS:
            raise UserError(
                f"In the config, `{where}` is a blend, which fits no terms of its own. Give "
                f"`{key}` to the experiments that it blends."
            )
    options = validated(Options, {k: v for k, v in written.items() if k != "dataset"}, where)
    names = tuple(dict.fromkeys(options.blend or ()))
    for member in names:
        if member not in grids:
            raise UserError(
                f"In the config, `{where}.blend` names `{member}`, but the experiments that can be "
                f"blended are {', '.join(grids) or 'missing'}.{suggestion(member, grids)}"
            )
    if len(names) < 2:
        raise UserError(f"In the config, `{where}.blend` needs two experiments or more.")
    trained = [[point.dataset for point in grids[name].grid] for name in names]
    shared = [dataset for dataset in trained[0] if all(dataset in member for member in trained)]
    datasets = dict.fromkeys(map(str, as_list(written.get("dataset", shared))))
    if not datasets or not datasets.keys() <= set(shared):
        lacking = next((f"`{name}`" for name in datasets if name not in shared), "one dataset")
        raise UserError(f"In the config, the members of `{where}` do not all train on {lacking}.")
    resamples = min(grids[name].options.resamples for name in names)
    if "resamples" not in written:
        options = options.model_copy(update={"resamples": resamples})
    elif options.resamples > resamples:
        raise UserError(
            f"In the config, `{where}.resamples` is {options.resamples}, but a member has only "
            f"{resamples}. Give its members as many."
        )
    points = [
        (name, BlendPoint(dataset=dataset, blend=names, blend_weights=options.blend_weights))
        for dataset in datasets
    ]
    return _experiment(points, options, where)


def _experiment(
    modelled: Sequence[tuple[str | None, Point]], options: Options, where: str
) -> Experiment:
    """Return an experiment of the (name, point) pairs in `modelled` and of its external scores."""
    named, datasets = list(modelled), dict.fromkeys(point.dataset for _, point in modelled)
    for name, file in (options.external or {}).items():
        if any(name == point_name for point_name, _ in modelled):
            raise UserError(
                f"In the config, `{name}` names both a point and external scores of `{where}`."
            )
        named += [(name, ExternalPoint(dataset=dataset, external=file)) for dataset in datasets]
    _check_columns(options, where)
    names, points = zip(*named, strict=True)
    return Experiment(points, names, _baselines(names, points, options.baseline, where), options)


def _baselines(
    names: Sequence[str | None], points: Sequence[Point], baseline: str | None, where: str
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
        raise UserError(
            f"In the config, `{where}.baseline` is `{baseline}`, but no point has that `name`. "
            f"{advice}{suggestion(baseline, known)}"
        )
    first = rows[candidates[0]]
    axes = [k for k in first if k == "dataset" or any(rows[n][k] != first[k] for n in candidates)]
    by_settings = {tuple(rows[number][key] for key in axes): number for number in candidates}
    baselines = [by_settings.get(tuple(row.get(key) for key in axes)) for row in rows]
    if None in baselines:
        row = baselines.index(None)
        settings = ", ".join(f"{key} {rows[row].get(key, 'unset')}" for key in axes)
        raise UserError(
            f"In the config, `{where}.baseline` is `{baseline}`, but no point of that name has "
            f"{settings}, as {f'`{names[row]}`' if names[row] else f'point {row}'} does. Give the "
            "name to one point for each dataset."
        )
    return baselines


def _check_columns(options: Options, where: str) -> None:
    metrics = [form.format(m) for form in choices.METRIC_COLUMNS for m in choices.TABLE_METRICS]
    known = [*choices.OTHER_COLUMNS, *choices.BASELINE_COLUMNS, *GridPoint.keys(), *metrics]
    for column in options.columns or []:
        if column not in known:
            raise UserError(
                f"In the config, `{where}.columns` names `{column}`.{suggestion(column, known)} "
                "A column is an experiment key; a metric, also with `val_` in front or with "
                f"`_interval` behind; or one of {', '.join(choices.OTHER_COLUMNS)}, "
                f"{', '.join(choices.BASELINE_COLUMNS)}."
            )
        if column in choices.BASELINE_COLUMNS and not options.baseline:
            raise UserError(
                f"In the config, `{where}.columns` names `{column}`, which needs a `baseline`."
            )
