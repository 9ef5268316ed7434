"""An experiment's points side by side: their means, the best, and which are as good as it."""

import statistics
from collections.abc import Sequence

import numpy as np

from reviewfit.files import Json
from reviewfit.report.cautions import dataset_cautions, edge_cautions, point_notes
from reviewfit.report.points import merit, varying
from reviewfit.scoring.intervals import interval
from reviewfit.scoring.names import METRICS

_AVERAGED = (
    *METRICS,
    *(f"val_{name}" for name in METRICS),
    *("n_features", "lambda_value", "weight_norm", "unpenalised_weight_norm", "condition_number"),
)


def compare(experiment: str, runs: Sequence[Json], splits: dict[str, Json], metric: str) -> Json:
    """`runs` are in config order, with each point's resamples together.

    `metric` is the study's. An experiment in which no point has it is judged by AUC.
    """
    judged_by = metric if any(run.get(metric) is not None for run in runs) else "auc"
    resamples = max(run["resample"] for run in runs) + 1
    points = [_point(runs[first : first + resamples]) for first in range(0, len(runs), resamples)]
    datasets = {}
    for name, split in splits.items():
        own = [point for point in points if point["settings"]["dataset"] == name]
        best = max(own, key=lambda point: merit(point["runs"], metric))
        for point in own:
            _pair(point, best, judged_by)
        baselines = [run["baseline"] for point in own for run in point["runs"]]
        datasets[name] = {
            "best": next(number for number, point in enumerate(points) if point is best),
            "split": split,
            "baseline": {key: _spread(baselines, key)[0] for key in METRICS},
            "cautions": [
                *dataset_cautions(split, best["runs"][0], metric),
                *edge_cautions(best, own),
            ],
        }
    for point in points:
        for run in point["runs"]:
            run.pop("replicates", None)
    keys = varying([point["settings"] for point in points])
    header = {"experiment": experiment, "resamples": resamples, "varying": keys}
    header |= {"metric": metric, "judged_by": judged_by}
    return {**header, "datasets": datasets, "points": points}


def _point(runs: Sequence[Json]) -> Json:
    spreads = {name: _spread(runs, name) for name in _AVERAGED}
    settings = runs[0]["point"]
    return {
        "settings": settings,
        "runs": [{key: value for key, value in run.items() if key != "point"} for run in runs],
        "mean": {name: mean for name, (mean, _) in spreads.items()},
        "sd": {name: sd for name, (_, sd) in spreads.items()},
        "notes": list(dict.fromkeys(note for run in runs for note in point_notes(settings, run))),
    }


def _spread(runs: Sequence[Json], name: str) -> tuple[float | None, float | None]:
    values = [run[name] for run in runs if run.get(name) is not None and np.isfinite(run[name])]
    mean = statistics.mean(values) if values else None
    return mean, statistics.stdev(values) if len(values) > 1 else None


def _pair(point: Json, best: Json, metric: str) -> None:
    """Compare test scores on the same bootstrap draws. A tie must hold on half of the splits."""
    for run, rival in zip(point["runs"], best["runs"], strict=True):
        run["best"] = point is best
        shared = run.get("replicates", {}).keys() & rival.get("replicates", {}).keys()
        for column, name in (("auc_gap", "auc"), ("metric_gap", metric)):
            if name in shared:
                gaps = np.subtract(run["replicates"][name], rival["replicates"][name])
                run[column] = run[name] - rival[name]
                run[f"{column}_low"], run[f"{column}_high"] = interval(gaps) or (0.0, 0.0)
        if shared:
            tied = metric in shared and run["metric_gap_low"] <= 0 <= run["metric_gap_high"]
            run["tied_with_best"] = tied or point is best
    ties = sum(run.get("tied_with_best", False) for run in point["runs"])
    point |= {"best": point is best, "tied_with_best": 2 * ties >= len(point["runs"])}
