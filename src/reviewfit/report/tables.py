"""An experiment's table: exact records for CSV, and rounded cells for people."""

from collections.abc import Iterator
from string import ascii_lowercase

from reviewfit.files import Json
from reviewfit.report.cautions import NOTES, copies_sentence
from reviewfit.report.formats import Table
from reviewfit.report.points import compact, points_of, shown
from reviewfit.scoring.names import DECIDING, METRICS

_MAIN = ("auc", "rmse", "lift", "accuracy")
SYNTHETIC = "The reviews are synthetic: a small program wrote them."


def number(metric: str, value: float | None) -> str:
    if value is None:
        return ""
    if abs(value) >= 1e5:
        return f"{value:.2g}"
    return f"{value:.1f}" if metric.endswith("lift") else f"{value:.3f}"


def span(metric: str, run: Json) -> str:
    """A metric's 95% interval."""
    low, high = (number(metric, run.get(f"{metric}_{end}")) for end in ("low", "high"))
    return f"{low}–{high}" if low else ""


def experiment_records(comparison: Json) -> list[Json]:
    keys, resampled = comparison["varying"], comparison["resamples"] > 1
    records = []
    for name, dataset in comparison["datasets"].items():
        records.append({"predictor": "constant", "dataset": name, **dataset["baseline"]})
        for point in points_of(comparison, name):
            run, statuses = point["runs"][0], {run["status"]: None for run in point["runs"]}
            spread = {f"{metric}_sd": point["sd"][metric] for metric in METRICS}
            records.append(
                {"predictor": "model", **point["settings"], **({} if resampled else run)}
                | {**point["mean"], **spread, "status": "; ".join(statuses)}
                | {key: point[key] for key in ("best", "tied_with_best")}
                | {"notes": " ".join(NOTES[note].replace("`", "") for note in point["notes"])}
            )
    ends = ("", "_sd") if resampled else ("", "_low", "_high")
    columns = ["predictor", *keys, "n_features", "lambda_value"]
    columns += [metric + end for metric in METRICS for end in ends]
    columns += ["val_auc", "weight_norm", "unpenalised_weight_norm", "condition_number"]
    columns += ["status", "best", "tied_with_best", "notes", "val_accuracy", "val_rmse"]
    return [{name: record.get(name) for name in columns} for record in records]


def experiment_table(comparison: Json) -> Table:
    points = comparison["points"]
    used = dict.fromkeys(note for point in points for note in point["notes"])
    letters = dict(zip(used, ascii_lowercase, strict=False))
    keys = comparison["varying"] or ["features"]
    cells: list[dict[str, str]] = []
    strong = set()
    for name, dataset in comparison["datasets"].items():
        constant = {METRICS[m]: number(m, dataset["baseline"][m]) for m in _MAIN}
        first = next((key for key in keys if key != "dataset"), "notes")
        cells.append(
            {**({"dataset": name} if "dataset" in keys else {}), first: "constant", **constant}
        )
        for point in points_of(comparison, name):
            strong |= {len(cells)} if point["best"] else set()
            cells.append(_cells(point, keys, letters, comparison["judged_by"]))
    columns = dict.fromkeys(column for row in cells[1:] for column in row)
    header = [column for column in columns if any(row.get(column) for row in cells)]
    notes = [
        *_legend(comparison),
        *(f"({letter}) {NOTES[note]}" for note, letter in letters.items()),
    ]
    rows = [[row.get(column, "") for column in header] for row in cells]
    return Table(comparison["experiment"], header, rows, notes, frozenset(strong))


def _cells(point: Json, keys: list[str], letters: dict[str, str], judged_by: str) -> dict[str, str]:
    settings, mean, run = point["settings"], point["mean"], point["runs"][0]
    cells = {key: shown(key, settings[key]) for key in keys}
    everything = settings["features"] == "all" or "all_terms" in point["notes"]
    cells["terms"] = f"{round(mean['n_features']):,}" if everything else ""
    cells["lambda used"] = (
        _size(mean["lambda_value"]) if isinstance(settings["lambda"], str) else ""
    )
    for metric in _MAIN:
        spread = (
            f" ± {number(metric, point['sd'][metric])}" if point["sd"][metric] is not None else ""
        )
        cells[METRICS[metric]] = number(metric, mean[metric]) + spread
        if metric == judged_by:
            cells["95% interval"] = span(metric, run) if len(point["runs"]) == 1 else ""
    cells["‖w‖₂"] = _size(mean["weight_norm"])
    cells["‖w‖₂ at 0"] = _size(mean["unpenalised_weight_norm"])
    cells["condition"] = "≥" * (run.get("condition_is_exact") is False) + _size(
        mean["condition_number"]
    )
    verdict = ["best"] if point["best"] else ["≈ best"] * point["tied_with_best"]
    cells["notes"] = " ".join([*verdict, *sorted(f"({letters[note]})" for note in point["notes"])])
    return cells


def _size(value: float | None) -> str:
    if value is None:
        return ""
    return f"{value:,.0f}" if 100 <= value < 1e7 else compact(value)


def _legend(comparison: Json) -> Iterator[str]:
    datasets, resamples = comparison["datasets"], comparison["resamples"]
    over = f", as mean ± standard deviation over {resamples} splits" * (resamples > 1)
    validated = all(dataset["split"]["sizes"]["validation"] for dataset in datasets.values())
    title = METRICS[comparison["judged_by"]]
    extreme = "highest" if DECIDING[comparison["judged_by"]] > 0 else "lowest"
    yield (
        f"Scores are on the test rows{over}. Best: the {extreme} validation {title}"
        f"{'' if validated else f', or test {title} without validation rows'}."
    )
    if any(point["tied_with_best"] and not point["best"] for point in comparison["points"]):
        yield f"≈ best: a paired bootstrap cannot tell its test {title} from the best's."
    if any(point["mean"]["unpenalised_weight_norm"] is not None for point in comparison["points"]):
        yield "‖w‖₂ at 0: that of the same point with lambda 0."
    for name, dataset in datasets.items():
        split = dataset["split"]
        sentences = [SYNTHETIC] * split["accounting"]["synthetic"] + [copies_sentence(split)]
        yield f"{name}: {' '.join([*sentences, *dataset['cautions']])}"
