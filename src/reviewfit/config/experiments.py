"""An experiment as written, expanded into its points."""

import itertools
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from pydantic import JsonValue

from reviewfit.config import choices
from reviewfit.config.keys import (
    BlendPoint,
    Dataset,
    ExternalPoint,
    GridPoint,
    Options,
    Point,
    Section,
)
from reviewfit.config.presets import presets
from reviewfit.config.validation import checked_axes, validated
from reviewfit.config.values import Name, as_list, one_of
from reviewfit.errors import UserError, suggestion

_AXES = ("preset", *GridPoint.keys())
_BLEND_KEYS = ("blend", "dataset", "resamples", "test_on", "baseline", "external", "columns")


@dataclass(frozen=True)
class Experiment:
    points: Sequence[Point]  # the external ones come last
    names: Sequence[str | None]  # this and the next have an entry for each point
    baselines: Sequence[int | None]  # the number of the point that it is compared with
    options: Options

    @property
    def grid(self) -> list[GridPoint]:
        """The points that are fitted to terms."""
        return [point for point in self.points if isinstance(point, GridPoint)]

    @property
    def modelled(self) -> list[GridPoint | BlendPoint]:
        """The points that have a saved model."""
        return [point for point in self.points if not isinstance(point, ExternalPoint)]

    def resolved(self) -> dict[str, JsonValue]:
        if self.options.blend:
            blended: JsonValue = [point.dataset for point in self.modelled]
            options = {k: v for k, v in self.options.dump().items() if k in _BLEND_KEYS}
            return {"dataset": blended, **options}
        points = [point.dump() for point in self.grid]
        shared = {k: v for k, v in points[0].items() if all(p[k] == v for p in points)}
        own: list[JsonValue] = []
        for name, point in zip(self.names, points, strict=False):
            item = {key: value for key, value in point.items() if key not in shared}
            own.append({"name": name, **item} if name else item)
        return {**shared, **self.options.dump(), "points": own}


class _Named(Section):
    name: Name | None


@dataclass(frozen=True)
class Grid:
    """An experiment of fits, before its lists are multiplied."""

    where: str
    options: Options
    items: list[tuple[str | None, dict[str, list[object]]]]  # of `points`: each name, and its axes

    @classmethod
    def read(cls, name: str, raw: object, datasets: list[str]) -> "Grid":
        where = f"experiments.{name}"
        if isinstance(raw, dict) and "name" in raw:
            raise UserError(f"In the config, `{where}.name` belongs in an item of `points`.")
        given = checked_axes(raw, [*_AXES, *Options.keys(), "points"], where)
        for_options = set(Options.keys())
        options = validated(Options, {k: v for k, v in given.items() if k in for_options}, where)
        base = {key: value for key, value in given.items() if key not in {*for_options, "points"}}
        items = []
        for item in as_list(given.get("points", {})):
            own = dict(checked_axes(item, ["name", *_AXES], f"{where}.points"))
            label = validated(_Named, {"name": own.pop("name", None)}, f"{where}.points").name
            axes = {"dataset": datasets, **base, **own}
            for preset in as_list(axes.pop("preset", None)):
                keys = _preset_keys(preset, where) | axes
                items.append((label, {key: as_list(values) for key, values in keys.items()}))
        return cls(where, options, items)

    def size(self, datasets: Mapping[str, Dataset]) -> int:
        """Its points, each counted once for each split that is known by now."""

        def splits(dataset: object) -> int:
            folds = datasets[str(dataset)].split.folds if str(dataset) in datasets else None
            return folds if isinstance(folds, int) else self.options.resamples

        return sum(
            sum(map(splits, axes["dataset"]))
            * math.prod(len(values) for key, values in axes.items() if key != "dataset")
            for _, axes in self.items
        )

    def expanded(self) -> Experiment:
        named = [
            (name, validated(GridPoint, dict(zip(axes, values, strict=True)), self.where))
            for name, axes in self.items
            for values in itertools.product(*axes.values())
        ]
        return _experiment(list(dict.fromkeys(named)), self.options, self.where)


def _preset_keys(preset: object, where: str) -> dict[str, object]:
    """Return the keys that a preset sets. In a config they do not depend on the data."""
    if preset is None:
        return {}
    known = presets()
    if str(preset) not in known:
        raise UserError(
            f"In the config, `{where}.preset` is `{preset}`, but {one_of(preset, list(known))}"
        )
    return dict(known[str(preset)].keys)


def blend_experiment(name: str, raw: object, grids: dict[str, Experiment]) -> Experiment:
    """By default it has the datasets and the resamples that all its members have."""
    where = f"experiments.{name}"
    given = checked_axes(raw, [*_AXES, *Options.keys(), "points"], where)
    for key in given:
        if key not in _BLEND_KEYS:
            raise UserError(
                f"In the config, `{where}` is a blend, which fits no terms of its own. Give "
                f"`{key}` to the experiments that it blends."
            )
    options = validated(Options, {k: v for k, v in given.items() if k != "dataset"}, where)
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
    shared = [dataset for dataset in trained[0] if all(dataset in own for own in trained)]
    datasets = dict.fromkeys(map(str, as_list(given.get("dataset", shared))))
    if not datasets or not datasets.keys() <= set(shared):
        lacking = next((f"`{name}`" for name in datasets if name not in shared), "one dataset")
        raise UserError(f"In the config, the members of `{where}` do not all train on {lacking}.")
    resamples = min(grids[name].options.resamples for name in names)
    if "resamples" not in given:
        options = options.model_copy(update={"resamples": resamples})
    elif options.resamples > resamples:
        raise UserError(
            f"In the config, `{where}.resamples` is {options.resamples}, but a member has only "
            f"{resamples}. Give its members as many."
        )
    return _experiment(
        [(name, BlendPoint(dataset=d, blend=names)) for d in datasets], options, where
    )


def _experiment(
    modelled: Sequence[tuple[str | None, Point]], options: Options, where: str
) -> Experiment:
    """`modelled` has each point after its name."""
    named, datasets = list(modelled), dict.fromkeys(point.dataset for _, point in modelled)
    for name, file in (options.external or {}).items():
        if any(name == own for own, _ in modelled):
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
    """Where several points have that name, each row meets the one that it agrees with."""
    if baseline is None:
        return [None] * len(points)
    values = [point.values() for point in points]
    offered = {number: values[number] for number, name in enumerate(names) if name == baseline}
    if not offered:
        known = list(dict.fromkeys(filter(None, names)))
        cure = f"Its names are {', '.join(known)}." if known else "Give one of its `points` that."
        raise UserError(
            f"In the config, `{where}.baseline` is `{baseline}`, but no point has that `name`. "
            f"{cure}{suggestion(baseline, known)}"
        )
    first = next(iter(offered.values()))
    keys = [
        k for k in first if k == "dataset" or any(own[k] != first[k] for own in offered.values())
    ]
    by_settings = {tuple(own[key] for key in keys): number for number, own in offered.items()}
    found = [by_settings.get(tuple(own.get(key) for key in keys)) for own in values]
    if None in found:
        row = found.index(None)
        wanted = ", ".join(f"{key} {values[row].get(key, 'unset')}" for key in keys)
        raise UserError(
            f"In the config, `{where}.baseline` is `{baseline}`, but no point of that name has "
            f"{wanted}, as {f'`{names[row]}`' if names[row] else f'point {row}'} does. Give the "
            "name to one point for each dataset."
        )
    return found


def _check_columns(options: Options, where: str) -> None:
    of_metrics = [form.format(m) for form in choices.METRIC_COLUMNS for m in choices.TABLE_METRICS]
    known = [*choices.OTHER_COLUMNS, *choices.BASELINE_COLUMNS, *GridPoint.keys(), *of_metrics]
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
