"""Validate a whole config, and expand each experiment's grid."""

import re
from collections.abc import Mapping
from dataclasses import dataclass

from pydantic import Field, JsonValue

from reviewfit.config.choices import MULTICLASS_METRICS, MetricName
from reviewfit.config.experiments import (
    Experiment,
    blend_experiment,
    check_size,
    grid_experiment,
    rated_dataset,
)
from reviewfit.config.keys import Dataset, StudyKeys, TopLevel
from reviewfit.config.points import ExternalFile, GridPoint
from reviewfit.config.values import errors_at, validated
from reviewfit.credentials import conceal, hidden_urls
from reviewfit.errors import UserError
from reviewfit.record import Record


class StudyConfig(StudyKeys):
    """A checked config, with its experiments expanded into points."""

    experiments: dict[str, Experiment]
    # The full URLs, by the concealed forms that `datasets` contains.
    secrets: dict[str, str] = Field(default={}, repr=False)

    @property
    def points(self) -> list[GridPoint]:
        return [point for experiment in self.experiments.values() for point in experiment.grid]

    @property
    def used_datasets(self) -> list[str]:
        """Return the datasets that an experiment trains or tests on, or that have themes."""
        tested = [name for e in self.experiments.values() for name in e.options.test_on or []]
        used = {*(point.dataset for point in self.points), *tested, *self.themed}
        return [name for name in self.datasets if name in used]

    @property
    def themed(self) -> list[str]:
        return [name for name, dataset in self.datasets.items() if dataset.themes]

    @property
    def external_files(self) -> list[ExternalFile]:
        external = (experiment.options.external or {} for experiment in self.experiments.values())
        return list(dict.fromkeys(file for files in external for file in files.values()))

    def is_multiclass(self, experiment: str) -> bool:
        return self.datasets[self.experiments[experiment].datasets[0]].task == "multiclass"

    def metric_of(self, dataset: str) -> MetricName:
        """Return the metric that chooses the dataset's best points."""
        return self.metric or ("accuracy" if self.datasets[dataset].task == "multiclass" else "auc")

    def resolved(self) -> dict[str, JsonValue]:
        """Return a config for the same study, with every default written out."""
        experiments: JsonValue = {name: e.resolved() for name, e in self.experiments.items()}
        return StudyKeys.model_construct(**vars(self)).dump() | {"experiments": experiments}


@dataclass(frozen=True)
class ResolvedConfig(Record):
    """A study's config as it is stored, also under `config` in provenance.json."""

    config: dict[str, JsonValue]


def read_study(config: Mapping[str, object]) -> StudyConfig:
    """Check a config and expand its grids. A mistake raises a UserError that names the key."""
    settings = validated(TopLevel, _replace_data(dict(config)), "")
    with errors_at(""):
        _check_top_level(settings)
        experiments = _read_experiments(settings)
    overrides = {"sample": settings.sample} if settings.sample else {}
    datasets = {
        name: _without_secrets(dataset).model_copy(update=overrides)
        for name, dataset in settings.datasets.items()
    }
    secrets = hidden_urls(url for keys in settings.datasets.values() for url in keys.locations)
    expanded = {"datasets": datasets, "experiments": experiments, "secrets": secrets}
    return StudyConfig.model_construct(**vars(settings)).model_copy(update=expanded)


def _read_experiments(settings: TopLevel) -> dict[str, Experiment]:
    grids, blends, size = {}, {}, 0
    for name, raw in settings.experiments.items():
        if not isinstance(raw, dict) or raw.get("blend") is None:
            with errors_at(f"experiments.{name}"):
                grids[name] = grid = grid_experiment(raw or {}, settings.datasets)
                _check_against_datasets(grid, grid.grid, settings)
            folds = (settings.datasets[point.dataset].split.folds for point in grid.grid)
            size += grid.options.resamples * sum(n if isinstance(n, int) else 1 for n in folds)
            check_size(size)
    for name, raw in settings.experiments.items():
        if name not in grids:
            with errors_at(f"experiments.{name}"):
                blends[name] = blend = blend_experiment(name, raw, grids)
                fitted = [p for member in blend.options.blend or () for p in grids[member].grid]
                _check_against_datasets(blend, fitted, settings)
    return {name: grids.get(name) or blends[name] for name in settings.experiments}


def _without_secrets(dataset: Dataset) -> Dataset:
    join = dataset.join and dataset.join.model_copy(update={"path": conceal(dataset.join.path)})
    return dataset.model_copy(update={"path": list(map(conceal, dataset.path)), "join": join})


def _replace_data(config: dict[str, object]) -> dict[str, object]:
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
    if isinstance(dataset, dict | None):  # the checksum belongs to the replaced file
        dataset = {**(dataset or {}), "path": config["data"], "sha256": None}
    return {**config, "datasets": {name: dataset}}


def _check_top_level(settings: TopLevel) -> None:
    experiments, datasets = settings.experiments, settings.datasets
    for section, names in (("datasets", datasets), ("experiments", experiments)):
        for name in names:
            if not re.fullmatch(r"\w([\w .+&=$%#@()-]{0,78}[\w+$%#)])?", name):
                raise ValueError(
                    f"the name `{name}` under `{section}` cannot name a file. Use up to 80 "
                    "letters, digits, `_`, `-` and `.`, and begin and end with a letter or a digit."
                )
        if len({name.casefold() for name in names}) < len(names):
            raise ValueError(f"two names under `{section}` differ only in letter case.")
    themed = {name for name, dataset in datasets.items() if dataset.themes}
    for name in sorted(themed):
        if clash := {f"{name}-by", f"{name}-periods", f"{name}-emerging"} & themed:
            raise ValueError(
                f"the datasets `{name}` and `{min(clash)}` would both write "
                f"themes/{min(clash)}.csv. Rename one."
            )
    if not experiments and not themed:
        raise ValueError("it needs `experiments`, or a dataset with `themes`.")
    if experiments and all(dataset.unrated for dataset in datasets.values()):
        raise ValueError("its datasets are `unrated`, so remove its `experiments`.")
    named = {
        "terms_from": [settings.terms_from],
        "figures.experiments": settings.figures.experiments,
    }
    for key, listed in named.items():
        if unknown := [name for name in listed or [] if name and name not in experiments]:
            raise ValueError(
                f"`{key}` names `{unknown[0]}`, but the experiments are "
                f"{', '.join(experiments)}. Name one of those, or remove `{key}`."
            )


def _check_against_datasets(
    experiment: Experiment, fitted: list[GridPoint], settings: TopLevel
) -> None:
    """Refuse what the datasets do not allow. For a blend, `fitted` has its members' points."""
    options, datasets = experiment.options, settings.datasets
    used = [*experiment.datasets, *(options.test_on or ())]
    tasks = {rated_dataset(name, datasets).task for name in used}
    for key in ("test_on", "external"):
        if "multiclass" in tasks and getattr(options, key):
            raise ValueError(f"`{key}` cannot be combined with `task: multiclass`.")
    if len(tasks) > 1:
        raise ValueError(
            "it has datasets with and without `task: multiclass`, which have different metrics. "
            "List datasets of one kind under its key `dataset`."
        )
    check_metric(settings.metric, datasets[used[0]])
    if options.test_on and any(point.covariates for point in fitted):
        raise ValueError("`test_on` cannot be combined with `covariates`.")
    for point in experiment.points:
        split = datasets[point.dataset].split
        fixed = {"column": split.column, "time": split.time, "folds": split.fold_column}
        if options.resamples > 1 and any(fixed.values()):
            raise ValueError(
                f"`resamples` needs random splits, but the split of `{point.dataset}` is fixed by "
                f"`{next(filter(fixed.get, fixed))}`."
            )
        if point.needs_validation and not split.validates:
            raise ValueError(
                f"`{point.needs_validation}` needs validation rows, but "
                f"`datasets.{point.dataset}.split.validation` is 0. Raise it, or set `inner_folds`."
            )


def check_metric(metric: MetricName | None, dataset: Dataset) -> None:
    if dataset.task == "multiclass" and metric and metric not in MULTICLASS_METRICS:
        raise ValueError(
            f"`metric: {metric}` is not defined for `task: multiclass`. Use one of "
            f"{', '.join(MULTICLASS_METRICS)}."
        )
