"""Naming grid points, and picking the best.

A point is a dict with its `settings`, its `runs` (one for each resample), and their `mean`.
"""

from collections.abc import Iterable, Sequence
from pathlib import PurePath
from typing import Any

from reviewfit.files import Json


def varying(settings: Sequence[Json]) -> list[str]:
    """The keys whose values differ."""
    return [key for key in settings[0] if any(one[key] != settings[0][key] for one in settings)]


def shown(key: str, value: Any) -> str:
    """A setting as people read it."""
    if value is None:
        return "default"
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, float):
        return f"{value:.6g}".replace("e-0", "e-")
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
    terms = ["words", "words and word pairs", "n-grams of up to three words"][
        settings["ngrams"] - 1
    ]
    weights = [
        f"{key} {settings[key]}" for key in ("tf", "scaling", "row_norm") if settings[key] != "none"
    ]
    penalty = f"{settings['penalty']} penalty, lambda {run['lambda_value']:.3g}".replace(
        "e-0", "e-"
    )
    return (
        f"{model} on {run['n_features']:,} {terms} ({', '.join(weights)}), "
        f"{penalty if run['lambda_value'] else 'no penalty'}, solver {settings['solver']}"
    )


def merit(point: Json) -> tuple[bool, float]:
    """Validation AUC, or test AUC where there is none. A point that diverged comes last."""
    mean = point["mean"]
    auc = mean["auc"] if mean["val_auc"] is None else mean["val_auc"]
    return all(run["status"] != "diverged" for run in point["runs"]), -1 if auc is None else auc


def best_points(comparison: Json) -> dict[str, Json]:
    points = comparison["points"]
    return {name: points[dataset["best"]] for name, dataset in comparison["datasets"].items()}


def overall_best(comparisons: Sequence[Json], dataset: str) -> tuple[Json, Json]:
    """The best point of a dataset over several experiments, after the comparison that holds it."""
    bests = [(c, best_points(c)[dataset]) for c in comparisons if dataset in c["datasets"]]

    def on_first_split(best: tuple[Json, Json]) -> tuple[bool, float]:
        run = best[1]["runs"][0]  # the one split that all experiments share
        return merit({"runs": [run], "mean": {key: run.get(key) for key in ("auc", "val_auc")}})

    return max(bests, key=on_first_split)
