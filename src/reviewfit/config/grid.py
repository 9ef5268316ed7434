"""Validate a whole config, and expand each experiment's grid."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field

from pydantic import JsonValue

from reviewfit.config.choices import MULTICLASS_METRICS, MetricName, Quotes
from reviewfit.config.experiments import Experiment, Grid, blend_experiment
from reviewfit.config.keys import Dataset, FigureKeys, TopLevel
from reviewfit.config.points import ExternalFile, GridPoint
from reviewfit.config.section import validated
from reviewfit.config.specs import from_keys
from reviewfit.credentials import conceal, hidden_urls
from reviewfit.errors import UserError, suggestion
from reviewfit.record import Record

MOST_POINTS = 10_000


@dataclass(frozen=True)
class StudyConfig:
    output: str
    title: str | None
    seed: int
    metric: MetricName | None
    min_reviews: int
    figures: FigureKeys
    datasets: dict[str, Dataset]
    experiments: dict[str, Experiment]
    note: str | None = None
    terms_from: str | None = None
    quotes: Quotes = "masked"
    dask: str | None = None
    # The full URLs, by the concealed forms that `datasets` contains.
    secrets: dict[str, str] = field(default_factory=dict, repr=False, compare=False)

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
        return self.datasets[self.experiments[experiment].points[0].dataset].task == "multiclass"

    def metric_of(self, dataset: str) -> MetricName:
        """Return the metric that chooses the dataset's best points."""
        return self.metric or ("accuracy" if self.datasets[dataset].task == "multiclass" else "auc")

    def resolved(self) -> dict[str, JsonValue]:
        """Return a config for the same study, with every default written out."""
        return {
            "output": self.output,
            "title": self.title,
            "note": self.note,
            "seed": self.seed,
            "metric": self.metric,
            "min_reviews": self.min_reviews,
            "terms_from": self.terms_from,
            "quotes": self.quotes,
            "figures": self.figures.dump(),
            "dask": self.dask,
            "datasets": {name: dataset.dump() for name, dataset in self.datasets.items()},
            "experiments": {name: e.resolved() for name, e in self.experiments.items()},
        }


@dataclass(frozen=True)
class ResolvedConfig(Record):
    """A study's config as it is stored, also under `config` in provenance.json."""

    config: dict[str, JsonValue]


def read_study(config: Mapping[str, object]) -> StudyConfig:
    """Check a config and expand its grids. A mistake raises a UserError that names the key."""
    settings = validated(TopLevel, _replace_data(dict(config)), "")
    for section, names in (("datasets", settings.datasets), ("experiments", settings.experiments)):
        _check_names(section, list(names))
    _check_theme_files([name for name, dataset in settings.datasets.items() if dataset.themes])
    rated = [name for name, dataset in settings.datasets.items() if not dataset.unrated]
    if not settings.experiments and not any(keys.themes for keys in settings.datasets.values()):
        raise UserError("The config needs `experiments`, or a dataset with `themes`.")
    if settings.experiments and not rated:
        raise UserError("The config's datasets are `unrated`, so remove its `experiments`.")
    blends = {
        name: raw
        for name, raw in settings.experiments.items()
        if isinstance(raw, dict) and raw.get("blend") is not None
    }
    grids = {
        name: Grid.read(name, raw or {}, rated)
        for name, raw in settings.experiments.items()
        if name not in blends
    }
    size = sum(grid.size(settings.datasets) for grid in grids.values())
    if size > MOST_POINTS:
        raise UserError(
            f"The config has {size:,} grid points, and the limit is {MOST_POINTS:,}. Shorten its "
            "lists, or name single combinations under `points`."
        )
    experiments = {name: grid.expand(settings.datasets) for name, grid in grids.items()}
    experiments |= {name: blend_experiment(name, raw, experiments) for name, raw in blends.items()}
    experiments = {name: experiments[name] for name in settings.experiments}
    for name, experiment in experiments.items():
        _check_against_datasets(experiment, settings.datasets, f"experiments.{name}")
        _check_options(name, experiments, settings.datasets)
    for point in (point for experiment in experiments.values() for point in experiment.grid):
        check_metric(settings.metric, settings.datasets[point.dataset])
    if settings.terms_from and settings.terms_from not in experiments:
        raise UserError(
            f"In the config, `terms_from` is `{settings.terms_from}`, but the experiments are "
            f"{', '.join(experiments)}. Name one of those, or remove `terms_from`."
        )
    overrides = {"sample": settings.sample} if settings.sample else {}
    datasets = {
        name: _without_secrets(dataset).model_copy(update=overrides)
        for name, dataset in settings.datasets.items()
    }
    secrets = hidden_urls(url for keys in settings.datasets.values() for url in keys.locations)
    return from_keys(
        StudyConfig, settings, datasets=datasets, experiments=experiments, secrets=secrets
    )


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


def _check_names(section: str, names: list[str]) -> None:
    for name in names:
        if not re.fullmatch(r"\w([\w .+&=$%#@()-]{0,78}[\w+$%#)])?", name):
            raise UserError(
                f"In the config, the name `{name}` under `{section}` cannot name a file. Use up to "
                "80 letters, digits, `_`, `-` and `.`, and begin and end with a letter or a digit."
            )
    if len({name.casefold() for name in names}) < len(names):
        raise UserError(f"In the config, two names under `{section}` differ only in letter case.")


def _check_theme_files(datasets: list[str]) -> None:
    for name in datasets:
        if clash := {f"{name}-by", f"{name}-periods", f"{name}-emerging"}.intersection(datasets):
            raise UserError(
                f"In the config, the datasets `{name}` and `{min(clash)}` would both write "
                f"themes/{min(clash)}.csv. Rename one."
            )


def _check_against_datasets(
    experiment: Experiment, datasets: dict[str, Dataset], where: str
) -> None:
    trained_on = [point.dataset for point in experiment.points]
    for name in trained_on + (experiment.options.test_on or []):
        if name not in datasets:
            raise UserError(
                f"In the config, `{where}` names the dataset `{name}`, but the datasets are "
                f"{', '.join(datasets)}.{suggestion(name, datasets)}"
            )
        if datasets[name].unrated:
            raise UserError(f"In the config, `{where}` needs labels, and `{name}` is `unrated`.")
    for point in experiment.points:
        split = datasets[point.dataset].split
        fixed = {"column": split.column, "time": split.time, "folds": split.fold_column}
        if experiment.options.resamples > 1 and any(fixed.values()):
            raise UserError(
                f"In the config, `{where}.resamples` needs random splits, but the split of "
                f"`{point.dataset}` is fixed by `{next(filter(fixed.get, fixed))}`."
            )
        if (needs := point.needs_validation) and not split.validates:
            raise UserError(
                f"In the config, `{needs}` in `{where}` needs validation rows, but "
                f"`datasets.{point.dataset}.split.validation` is 0. Raise it, or set `inner_folds`."
            )


def _check_options(
    name: str, experiments: Mapping[str, Experiment], datasets: Mapping[str, Dataset]
) -> None:
    """Refuse the options that cannot work with unordered classes or with covariates."""
    experiment, where = experiments[name], f"In the config, `experiments.{name}"
    options = experiment.options
    used = [*(point.dataset for point in experiment.points), *(options.test_on or ())]
    tasks = {datasets[dataset].task for dataset in used}
    for key in ("test_on", "external"):
        if "multiclass" in tasks and getattr(options, key):
            raise UserError(f"{where}.{key}` cannot be combined with `task: multiclass`.")
    if len(tasks) > 1:
        raise UserError(
            f"{where}` has datasets with and without `task: multiclass`, which have different "
            "metrics. List datasets of one kind under its key `dataset`."
        )
    fitted = (point for member in options.blend or [name] for point in experiments[member].grid)
    if options.test_on and any(point.covariates for point in fitted):
        raise UserError(f"{where}.test_on` cannot be combined with `covariates`.")


def check_metric(metric: MetricName | None, dataset: Dataset) -> None:
    if dataset.task == "multiclass" and metric and metric not in MULTICLASS_METRICS:
        raise UserError(
            f"`metric: {metric}` is not defined for `task: multiclass`. Use one of "
            f"{', '.join(MULTICLASS_METRICS)}."
        )
