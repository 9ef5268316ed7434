"""Naming grid points, and picking the best.

A point is a dict with its `settings`, its `runs` (one for each resample), and their `mean`.
"""

from collections.abc import Iterable, Sequence
from math import inf
from pathlib import PurePath
from statistics import fmean
from typing import Any

from reviewfit.files import Json
from reviewfit.scoring.names import DECIDING


def varying(settings: Sequence[Json]) -> list[str]:
    """The keys whose values differ."""
    return [key for key in settings[0] if any(one[key] != settings[0][key] for one in settings)]


def beside(key: str, settings: Json) -> Json:
    """The settings that must agree for points to lie on one line along `key`."""
    return {k: v for k, v in settings.items() if k not in (key, "tolerance")}


def compact(number: float, digits: int = 3) -> str:
    return f"{number:.{digits}g}".replace("e-0", "e-")


def shown(key: str, value: Any) -> str:
    """A setting as people read it."""
    if value is None:
        return "default"
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, float):
        return compact(value, 6)
    if isinstance(value, int):
        return f"{value:,}"
    return PurePath(value).name if key == "stopwords" else str(value)


def label(settings: Json, keys: Iterable[str]) -> str:
    """The given settings, in few words."""

    def one(key: str) -> str:
        value = shown(key, settings[key])
        if key in ("solver", "loss", "penalty", "dataset"):
            return value
        return f"{value} features" if key == "features" else f"{key} {value}"

    return ", ".join(one(key) for key in keys if key != "penalty" or settings["lambda"] != 0)


def description(point: Json) -> str:
    """A point in a phrase that stands on its own."""
    settings, run = point["settings"], point["runs"][0]
    model = "Logistic regression" if settings["loss"] == "logistic" else "Linear regression"
    terms = ["unigrams", "unigrams and bigrams", "n-grams up to trigrams"][settings["ngrams"] - 1]
    weights = [
        f"{key} {settings[key]}" for key in ("tf", "scaling", "row_norm") if settings[key] != "none"
    ]
    penalty = f"{settings['penalty']} penalty, lambda {compact(run['lambda_value'])}"
    return (
        f"{model} on {run['n_features']:,} {terms} ({', '.join(weights)}), "
        f"{penalty if run['lambda_value'] else 'no penalty'}, solver {settings['solver']}"
    )


def merit(runs: Sequence[Json], metric: str) -> tuple[float, ...]:
    """The mean of `metric` on validation rows, or on test rows where there are none.

    AUC settles a tie, then accuracy. A point that lacks the metric comes after those that have it,
    and one that diverged comes last.
    """
    part = "val_" if "val_auc" in runs[0] else ""

    def mean(name: str) -> float:
        values = [run.get(part + name) for run in runs]
        return fmean(-inf if value is None else DECIDING[name] * value for value in values)

    sound = all(run["status"] != "diverged" for run in runs)
    return sound, mean(metric), mean("auc"), mean("accuracy")


def points_of(comparison: Json, dataset: str) -> list[Json]:
    return [point for point in comparison["points"] if point["settings"]["dataset"] == dataset]


def best_points(comparison: Json) -> dict[str, Json]:
    points = comparison["points"]
    return {name: points[dataset["best"]] for name, dataset in comparison["datasets"].items()}


def overall_best(comparisons: Sequence[Json], dataset: str) -> tuple[Json, Json]:
    """A dataset's best point over several experiments, after the comparison that holds it.

    It is judged on the first split alone: all experiments share that one, and its test rows may
    validate in the others.
    """
    pairs = [(own, point) for own in comparisons for point in points_of(own, dataset)]
    return max(pairs, key=lambda pair: merit(pair[1]["runs"][:1], pair[0]["metric"]))
