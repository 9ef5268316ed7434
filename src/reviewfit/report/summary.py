"""The whole study at a glance: summary.csv, and the text that a run ends with."""

import textwrap
from collections.abc import Sequence
from pathlib import PurePath

from reviewfit.files import Json
from reviewfit.report.cautions import copies_sentence, warnings_for
from reviewfit.report.formats import plain_text
from reviewfit.report.points import description, overall_best
from reviewfit.report.tables import SYNTHETIC, experiment_table, number, span
from reviewfit.report.transfer import transfer_table
from reviewfit.scoring.names import METRICS

_RESULTS = (
    *("n_features", "lambda_value", "status", "iterations", "objective", "weight_norm"),
    *METRICS,
    *(f"val_{metric}" for metric in METRICS),
    *(f"{metric}_{end}" for metric in METRICS for end in ("low", "high")),
    *("best", "tied_with_best", "auc_gap", "auc_gap_low", "auc_gap_high"),
    *("optimality", "empty_share", "condition_number", "model"),
)
_METRIC_GAPS = ("metric_gap", "metric_gap_low", "metric_gap_high")
_MOST_PRINTED = 40  # rows of one table


def summary_records(comparisons: Sequence[Json]) -> list[Json]:
    return [
        {"experiment": comparison["experiment"], "resample": run["resample"], **point["settings"]}
        | {"resamples": comparison["resamples"]}
        | {name: run.get(name) for name in _RESULTS}
        | {"metric": comparison["judged_by"]}
        | {name: run.get(name) for name in _METRIC_GAPS}
        for comparison in comparisons
        for point in comparison["points"]
        for run in point["runs"]
    ]


def closing_text(comparisons: Sequence[Json], transfers: Sequence[Json], folder: str) -> str:
    blocks = []
    for comparison in comparisons:
        table = experiment_table(comparison)
        lines = plain_text(table).splitlines()
        rest = [f"... and {len(lines) - _MOST_PRINTED:,} more rows"] * (len(lines) > _MOST_PRINTED)
        notes = [_wrapped(note) for note in table.notes if note.startswith("(")]
        blocks.append("\n".join([f"== {table.title} ==", *lines[:_MOST_PRINTED], *rest, *notes]))
    for transfer in transfers:
        table, title = transfer_table(transfer), METRICS[transfer["metric"]]
        blocks.append(f"== {table.title} (test {title}) ==\n{plain_text(table)}")
    blocks.append(f"Tables, figures and terms are in {folder}/; every number is in summary.csv.")
    for dataset in dict.fromkeys(name for c in comparisons for name in c["datasets"]):
        blocks.append(_answer(*overall_best(comparisons, dataset), folder))
    blocks.append(f"Report: {PurePath(folder, 'report.html')}")
    return "\n\n".join(blocks) + "\n"


def _answer(comparison: Json, point: Json, folder: str) -> str:
    dataset, run = point["settings"]["dataset"], point["runs"][0]
    split = comparison["datasets"][dataset]["split"]
    account = split["accounting"]
    scores = [
        f"{METRICS[metric]} {number(metric, run[metric])} ({span(metric, run) or 'no interval'})"
        for metric in ("auc", "rmse", "accuracy")
        if run.get(metric) is not None
    ]
    dropped = ", ".join(f"{count:,} {reason}" for reason, count in account["dropped"].items())
    sentences = [
        f"Best model for {dataset}, from {comparison['experiment']}: {description(point)}.",
        f"Test {', '.join(scores) or 'scores are missing'}.",
        f"Kept {account['kept']:,} of {account['read']:,} rows"
        + (f" (dropped: {dropped}). " if dropped else ". ")
        + copies_sentence(split),
        *[SYNTHETIC] * account["synthetic"],
        *(f"Warning: {warning}" for warning in warnings_for(comparison, point)),
    ]
    return "\n".join([*map(_wrapped, sentences), f"Model: {PurePath(folder, run['model'])}"])


def _wrapped(sentence: str) -> str:
    return textwrap.fill(sentence, 100, subsequent_indent="    ")
