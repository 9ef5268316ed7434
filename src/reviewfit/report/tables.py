"""An experiment's table: exact rows for CSV, and rounded cells for people."""

from collections.abc import Iterator
from string import ascii_lowercase

from reviewfit.corpus.partition import SplitReport
from reviewfit.model.comparison import Comparison, PointResult, mean_over
from reviewfit.report.cautions import (
    NOTES,
    copies_sentence,
    counted_sentence,
    dataset_cautions,
    point_notes,
)
from reviewfit.report.columns import QUANTITIES, interval_columns, mean, sd
from reviewfit.report.formats import Row, Table
from reviewfit.report.points import compact, naming_key, shown, varying_in
from reviewfit.scoring.evaluation import Estimates
from reviewfit.scoring.names import DECIDING, METRICS, RATING_METRICS, SCORE_METRICS

_MAIN = ("auc", "rmse", "lift", "accuracy")


def synthetic_note(split: SplitReport) -> list[str]:
    """A sentence for synthetic reviews, and none for real ones."""
    if not split.accounting.synthetic:
        return []
    return ["The reviews are synthetic: a small program wrote them."]


def dataset_title(dataset: str, split: SplitReport) -> str:
    return f"{dataset} (synthetic reviews)" if split.accounting.synthetic else dataset


def number(metric: str, value: float | None) -> str:
    if value is None:
        return ""
    if abs(value) >= 1e5:
        return f"{value:.2g}"
    return f"{value:.1f}" if metric.endswith("lift") else f"{value:.3f}"


def span(metric: str, estimates: Estimates) -> str:
    """A metric's 95% interval."""
    return "–".join(number(metric, end) for end in estimates.intervals.get(metric, ()))


def _constant(comparison: Comparison, dataset: str, metric: str) -> float | None:
    runs = [run for point in comparison.points_of(dataset) for run in point.runs]
    return mean_over(runs, lambda run: run.evaluation.constant.get(metric))


def experiment_rows(comparison: Comparison) -> list[Row]:
    rows: list[Row] = []
    for dataset in comparison.splits:
        constant = {metric: _constant(comparison, dataset, metric) for metric in METRICS}
        rows.append({"predictor": "constant", "dataset": dataset, **constant})
        rows += map(_point_row, comparison.points_of(dataset))
    ends = ("", "_sd") if comparison.resamples > 1 else ("", "_low", "_high")
    columns = ["predictor", *varying_in(comparison), "n_features", "lambda_value"]
    columns += [metric + end for metric in SCORE_METRICS for end in ends]
    columns += ["val_auc", "weight_norm", "unpenalised_weight_norm", "condition_number"]
    columns += ["status", "best", "tied_with_best", "notes", "val_accuracy", "val_rmse"]
    columns += [metric + end for metric in RATING_METRICS for end in ends]
    columns += [f"val_{metric}" for metric in RATING_METRICS]
    return [{name: row.get(name) for name in columns} for row in rows]


def _point_row(point: PointResult) -> Row:
    return {
        "predictor": "model",
        **point.settings.values(),
        **interval_columns(point.first.evaluation.test),
        **{column: mean(point, column) for column in QUANTITIES},
        **{f"{metric}_sd": sd(point, metric) for metric in METRICS},
        "status": "; ".join(dict.fromkeys(run.fit.status for run in point.runs)),
        "best": point.best,
        "tied_with_best": point.tied_with_best,
        "notes": " ".join(NOTES[note].replace("`", "") for note in point_notes(point)),
    }


def experiment_table(comparison: Comparison) -> Table:
    letters, keys = _note_letters(comparison), varying_in(comparison) or [naming_key(comparison)]
    starred = any(split.label_kind == "stars" for split in comparison.splits.values())
    metrics = list(dict.fromkeys([*_MAIN, *["rating_rmse"] * starred, comparison.judged_by]))
    cells: list[dict[str, str]] = []
    strong = set()
    for dataset in comparison.splits:
        constant = {METRICS[m]: number(m, _constant(comparison, dataset, m)) for m in metrics}
        first = next((key for key in keys if key != "dataset"), "notes")
        cells.append({"dataset": dataset, first: "constant", **constant})
        for point in comparison.points_of(dataset):
            if point.best:
                strong.add(len(cells))
            cells.append(_cells(point, keys, metrics, letters, comparison.judged_by))
    columns = [column for column in cells[1] if any(row.get(column) for row in cells)]
    rows = [[row.get(column, "") for column in columns] for row in cells]
    notes = [*_legend(comparison), *footnotes(comparison)]
    return Table(comparison.experiment, columns, rows, notes, frozenset(strong))


def ratings_table(comparison: Comparison) -> Table | None:
    """The four rating metrics, if any point gives ratings."""
    if all(mean(point, "rating_rmse") is None for point in comparison.points):
        return None
    keys = varying_in(comparison)
    keys += [naming_key(comparison)] * (set(keys) <= {"dataset"})
    rows, strong = [], set()

    def cell(point: PointResult, metric: str) -> str:
        interval = "" if point.runs[1:] else span(metric, point.first.evaluation.test)
        return _with_spread(point, metric) + (f" ({interval})" if interval else "")

    for dataset in comparison.splits:
        names = {"dataset": dataset, next(key for key in keys if key != "dataset"): "constant"}
        constant = (number(m, _constant(comparison, dataset, m)) for m in RATING_METRICS)
        rows.append([*(names.get(key, "") for key in keys), *constant])
        for point in comparison.points_of(dataset):
            strong |= {len(rows)} if point.best else set()
            settings = (shown(key, point.settings.values()[key]) for key in keys)
            rows.append([*settings, *(cell(point, metric) for metric in RATING_METRICS)])
    spread = "± the standard deviation" if comparison.resamples > 1 else "with 95% intervals"
    note = (
        f"On all test rows, {spread}. RMSE is that of the expected rating; MAE, accuracy and F1 "
        "(the mean over the ratings) are those of the likely one."
    )
    header, title = [*keys, *RATING_METRICS.values()], f"{comparison.experiment}: ratings"
    return Table(title, header, rows, [note], frozenset(strong))


def _note_letters(comparison: Comparison) -> dict[str, str]:
    used = dict.fromkeys(note for point in comparison.points for note in point_notes(point))
    return dict(zip(used, ascii_lowercase, strict=False))


def footnotes(comparison: Comparison) -> list[str]:
    """What the letters in the table's last column stand for."""
    return [f"({letter}) {NOTES[note]}" for note, letter in _note_letters(comparison).items()]


def _cells(
    point: PointResult, keys: list[str], metrics: list[str], letters: dict[str, str], judged_by: str
) -> dict[str, str]:
    settings, run, notes = point.settings.values(), point.first, point_notes(point)
    cells = {key: shown(key, settings[key]) for key in keys}
    everything = settings.get("features", "all") == "all" or "all_terms" in notes
    cells["terms"] = f"{round(mean(point, 'n_features') or 0):,}" if everything else ""
    chosen = isinstance(settings.get("lambda"), str)
    cells["lambda used"] = _size(mean(point, "lambda_value")) if chosen else ""
    for metric in metrics:
        cells[METRICS[metric]] = _with_spread(point, metric)
        if metric == judged_by:
            cells["95% interval"] = "" if point.runs[1:] else span(metric, run.evaluation.test)
    cells["‖w‖₂"] = _size(mean(point, "weight_norm"))
    cells["‖w‖₂ at 0"] = _size(mean(point, "unpenalised_weight_norm"))
    bound = "≥" if run.condition and not run.condition.exact else ""
    cells["condition"] = bound + _size(mean(point, "condition_number"))
    verdict = "best" if point.best else "≈ best" if point.tied_with_best else ""
    cells["notes"] = " ".join([verdict, *sorted(f"({letters[note]})" for note in notes)]).strip()
    return cells


def _with_spread(point: PointResult, metric: str) -> str:
    values = (mean(point, metric), sd(point, metric))
    return " ± ".join(number(metric, value) for value in values if value is not None)


def _size(value: float | None) -> str:
    if value is None:
        return ""
    return f"{value:,.0f}" if 100 <= value < 1e7 else compact(value)


def _legend(comparison: Comparison) -> Iterator[str]:
    resamples, title = comparison.resamples, METRICS[comparison.judged_by]
    over = f", as mean ± standard deviation over {resamples} splits" if resamples > 1 else ""
    validated = all(split.sizes.validation for split in comparison.splits.values())
    extreme = "highest" if DECIDING[comparison.judged_by] > 0 else "lowest"
    yield (
        f"Scores are on the test rows{over}. Best: the {extreme} validation {title}"
        f"{'' if validated else f', or test {title} without validation rows'}."
    )
    if any(point.tied_with_best and not point.best for point in comparison.points):
        yield f"≈ best: a paired bootstrap cannot tell its test {title} from the best's."
    if any(mean(point, "unpenalised_weight_norm") is not None for point in comparison.points):
        yield "‖w‖₂ at 0: that of the same point with lambda 0."
    for dataset, split in comparison.splits.items():
        sentences = [*synthetic_note(split), copies_sentence(split)]
        sentences += counted_sentence(comparison.best_points[dataset].first, split)
        yield f"{dataset}: {' '.join([*sentences, *dataset_cautions(comparison, dataset)])}"
