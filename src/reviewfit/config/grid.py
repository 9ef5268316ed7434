"""From a config as written to a checked study, with each experiment's grid expanded."""

import itertools
import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import TypeVar

from pydantic import JsonValue, ValidationError

from reviewfit.config.choices import MetricName
from reviewfit.config.keys import BlendPoint, Dataset, GridPoint, Options, Point, Section, TopLevel
from reviewfit.config.values import as_list, one_of
from reviewfit.credentials import conceal, hidden_urls
from reviewfit.errors import UserError, suggestion
from reviewfit.record import Record

MOST_POINTS = 10_000
_BLEND_KEYS = ("blend", "dataset", "resamples", "test_on")
Kind = TypeVar("Kind", bound=Section)


@dataclass(frozen=True)
class Experiment:
    points: Sequence[Point]
    options: Options

    @property
    def grid(self) -> list[GridPoint]:
        """Its points, unless it is a blend."""
        return [point for point in self.points if isinstance(point, GridPoint)]


@dataclass(frozen=True)
class StudyConfig:
    output: str
    seed: int
    metric: MetricName | None
    min_reviews: int
    datasets: dict[str, Dataset]
    experiments: dict[str, Experiment]
    # The whole form of each URL that `datasets` holds concealed.
    secrets: dict[str, str] = field(default_factory=dict, repr=False, compare=False)

    @property
    def points(self) -> list[GridPoint]:
        return [point for experiment in self.experiments.values() for point in experiment.grid]

    @property
    def used_datasets(self) -> list[str]:
        """The datasets that an experiment trains or tests on."""
        tested = [name for own in self.experiments.values() for name in own.options.test_on or []]
        used = {*(point.dataset for point in self.points), *tested}
        return [name for name in self.datasets if name in used]

    def resolved(self) -> dict[str, JsonValue]:
        """A config for the same study, with every default written out."""
        experiments: dict[str, JsonValue] = {}
        for name, experiment in self.experiments.items():
            if experiment.options.blend:
                blended: JsonValue = [point.dataset for point in experiment.points]
                options = {k: v for k, v in experiment.options.dump().items() if k in _BLEND_KEYS}
                experiments[name] = {"dataset": blended, **options}
                continue
            points = [point.dump() for point in experiment.points]
            shared = {k: v for k, v in points[0].items() if all(p[k] == v for p in points)}
            own: list[JsonValue] = [
                {k: v for k, v in point.items() if k not in shared} for point in points
            ]
            experiments[name] = {**shared, **experiment.options.dump(), "points": own}
        datasets: JsonValue = {name: dataset.dump() for name, dataset in self.datasets.items()}
        top: dict[str, JsonValue] = {
            "output": self.output,
            "seed": self.seed,
            "metric": self.metric,
            "min_reviews": self.min_reviews,
        }
        return {**top, "datasets": datasets, "experiments": experiments}


@dataclass(frozen=True)
class ResolvedConfig(Record):
    """A study's config as it is stored, also under `config` in provenance.json."""

    config: dict[str, JsonValue]


def read_study(config: Mapping[str, object]) -> StudyConfig:
    """Check a config and expand its grids. A fault is a UserError that says where the key is."""
    settings = validated(TopLevel, _with_data(dict(config)), "")
    for section, names in (("datasets", settings.datasets), ("experiments", settings.experiments)):
        _check_names(section, list(names))
    blends = {
        name: raw
        for name, raw in settings.experiments.items()
        if isinstance(raw, dict) and raw.get("blend") is not None
    }
    grids = {
        name: _grids(raw or {}, list(settings.datasets), f"experiments.{name}")
        for name, raw in settings.experiments.items()
        if name not in blends
    }
    size = sum(
        options.resamples * math.prod(map(len, axes.values()))
        for options, parts in grids.values()
        for axes in parts
    )
    if size > MOST_POINTS:
        raise UserError(
            f"The config has {size:,} grid points, and the limit is {MOST_POINTS:,}. Shorten its "
            "lists, or name single combinations under `points`."
        )
    experiments = {}
    for name, (options, parts) in grids.items():
        points = [
            validated(GridPoint, dict(zip(axes, values, strict=True)), f"experiments.{name}")
            for axes in parts
            for values in itertools.product(*axes.values())
        ]
        experiments[name] = Experiment(list(dict.fromkeys(points)), options)
    experiments |= {
        name: _blend(raw, experiments, f"experiments.{name}") for name, raw in blends.items()
    }
    experiments = {name: experiments[name] for name in settings.experiments}
    for name, experiment in experiments.items():
        _check_against_datasets(experiment, settings.datasets, f"experiments.{name}")
    datasets = {name: _without_secrets(own) for name, own in settings.datasets.items()}
    secrets = hidden_urls(url for own in settings.datasets.values() for url in own.locations)
    return StudyConfig(
        settings.output,
        settings.seed,
        settings.metric,
        settings.min_reviews,
        datasets,
        experiments,
        secrets,
    )


def _without_secrets(dataset: Dataset) -> Dataset:
    join = dataset.join and dataset.join.model_copy(update={"path": conceal(dataset.join.path)})
    return dataset.model_copy(update={"path": list(map(conceal, dataset.path)), "join": join})


def _with_data(config: dict[str, object]) -> dict[str, object]:
    """Apply `--config data=PATH`."""
    datasets = config.get("datasets")
    if config.get("data") is None or not isinstance(datasets, dict):
        return config
    if len(datasets) != 1:
        raise UserError(
            f"`data` replaces the path of a study's only dataset, and this study has "
            f"{len(datasets)}. Set each `path` in the config."
        )
    ((name, dataset),) = datasets.items()
    if isinstance(dataset, dict | None):  # the checksum was that of the file it replaces
        dataset = {**(dataset or {}), "path": config["data"], "sha256": None}
    return {**config, "datasets": {name: dataset}}


def validated(kind: type[Kind], raw: object, where: str, source: str = "the config") -> Kind:
    """A section of `source`, at the dotted key `where`. Its first fault is raised as a sentence."""
    try:
        return kind.model_validate(raw)
    except ValidationError as error:
        fault = error.errors()[0]
    where = ".".join(filter(None, [where, *(key for key in fault["loc"] if isinstance(key, str))]))
    if fault["type"] == "missing":
        raise UserError(f"The config needs the key `{where}`.")
    cause = {
        "bool_parsing": "it must be true or false.",
        "bool_type": "it must be true or false.",
        "dict_type": "it must be a mapping from names to their settings.",
        "too_short": "it needs at least one entry.",
    }.get(fault["type"], fault["msg"].removeprefix("Value error, "))
    if fault["type"] == "literal_error":
        cause = one_of(fault["input"], re.findall("'(.*?)'", fault["ctx"]["expected"]))
    if isinstance(fault["input"], dict) or "://" in str(fault["input"]):  # a URL may be secret
        raise UserError(f"In {source}{f', at `{where}`' if where else ''}: {cause}")
    shown = "empty" if fault["input"] is None else f"`{fault['input']}`"
    raise UserError(f"In {source}, `{where}` is {shown}, but {cause}")


def _check_names(section: str, names: list[str]) -> None:
    for name in names:
        if not re.fullmatch(r"\w([\w .+&=$%#@()-]{0,78}[\w+$%#)])?", name):
            raise UserError(
                f"In the config, the name `{name}` under `{section}` cannot name a file. Use up to "
                "80 letters, digits, `_`, `-` and `.`, and begin and end with a letter or a digit."
            )
    if len({name.casefold() for name in names}) < len(names):
        raise UserError(f"In the config, two names under `{section}` differ only in letter case.")


def _grids(
    raw: object, datasets: list[str], where: str
) -> tuple[Options, list[dict[str, list[object]]]]:
    """An experiment's options, and for each of its `points` the values along every axis."""

    given = _checked_axes(raw, [*GridPoint.keys(), *Options.keys(), "points"], where)
    for_options = set(Options.keys())
    options = validated(Options, {k: v for k, v in given.items() if k in for_options}, where)
    base = {key: value for key, value in given.items() if key not in {*for_options, "points"}}
    parts = []
    for item in as_list(given.get("points", {})):
        own = _checked_axes(item, GridPoint.keys(), f"{where}.points")
        parts.append({k: as_list(v) for k, v in {"dataset": datasets, **base, **own}.items()})
    return options, parts


def _blend(raw: object, grids: dict[str, Experiment], where: str) -> Experiment:
    """By default it has the datasets and the resamples that all its members have."""
    given = _checked_axes(raw, [*GridPoint.keys(), *Options.keys(), "points"], where)
    for key in given:
        if key not in _BLEND_KEYS:
            raise UserError(
                f"In the config, `{where}` is a blend, which fits no terms of its own. Give "
                f"`{key}` to the experiments that it blends."
            )
    options = validated(Options, {k: v for k, v in given.items() if k != "dataset"}, where)
    names = tuple(dict.fromkeys(options.blend or ()))
    for name in names:
        if name not in grids:
            raise UserError(
                f"In the config, `{where}.blend` names `{name}`, but the experiments that can be "
                f"blended are {', '.join(grids) or 'missing'}.{suggestion(name, grids)}"
            )
    if len(names) < 2:
        raise UserError(f"In the config, `{where}.blend` needs two experiments or more.")
    trained = [[point.dataset for point in grids[name].points] for name in names]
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
    return Experiment([BlendPoint(dataset=name, blend=names) for name in datasets], options)


def _checked_axes(raw: object, known: list[str], where: str) -> dict[str, object]:
    try:
        axes = Section.check_keys(raw, known)
    except ValueError as error:
        raise UserError(f"In the config, at `{where}`: {error}") from None
    for key, values in axes.items():
        if isinstance(values, list) and not values:
            raise UserError(f"In the config, `{where}.{key}` is an empty list.")
    return axes


def _check_against_datasets(
    experiment: Experiment, datasets: dict[str, Dataset], where: str
) -> None:
    for name in [
        *(point.dataset for point in experiment.points),
        *(experiment.options.test_on or []),
    ]:
        if name not in datasets:
            raise UserError(
                f"In the config, `{where}` names the dataset `{name}`, but the datasets are "
                f"{', '.join(datasets)}.{suggestion(name, datasets)}"
            )
    for point in experiment.points:
        split = datasets[point.dataset].split
        if experiment.options.resamples > 1 and (split.column or split.time):
            raise UserError(
                f"In the config, `{where}.resamples` needs random splits, but the split of "
                f"`{point.dataset}` is fixed by `{'column' if split.column else 'time'}`."
            )
        if (needs := point.needs_validation) and not split.validates:
            raise UserError(
                f"In the config, `{needs}` in `{where}` needs validation rows, but "
                f"`datasets.{point.dataset}.split.validation` is 0."
            )
