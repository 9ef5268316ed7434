"""Each dataset's best model, tested on the test rows of other datasets."""

from pathlib import Path

import numpy as np

from reviewfit.files import Json, read_json, write_json, write_text
from reviewfit.io.rows import TEST, TRAIN
from reviewfit.model.file import load_model
from reviewfit.model.linear import Model
from reviewfit.report.formats import csv_text, latex, markdown
from reviewfit.report.points import best_points
from reviewfit.report.transfer import transfer_table
from reviewfit.scoring.intervals import bootstrap, interval
from reviewfit.scoring.metrics import Scored
from reviewfit.scoring.names import DECIDING, METRICS
from reviewfit.workflow.stages.job import Job
from reviewfit.workflow.stages.stored import Parts, read_parts, read_shards, take_rows

_ROWS_AT_ONCE = 50_000
_COLUMNS = (
    *("train", "test", *METRICS, "auc_low", "auc_high", "copies_in_training", "model"),
    *("accuracy_low", "accuracy_high", "rmse_low", "rmse_high"),
)


def run(job: Job) -> None:
    targets = job.settings["targets"]
    parts = {name: read_parts(Path(target["parts"])) for name, target in targets.items()}
    comparison, records = read_json(job.input("comparison")), []
    for train, point in best_points(comparison).items():
        path = point["runs"][0]["model"]
        model, seen = (
            load_model(Path(job.folder, path)),
            parts[train].key[parts[train].part == TRAIN],
        )
        for test, own in parts.items():
            metrics = _metrics(model, own, [Path(rows) for rows in targets[test]["rows"]])
            copies = int(np.isin(own.key[own.part == TEST], seen).sum())
            records.append(
                {
                    "train": train,
                    "test": test,
                    **metrics,
                    "copies_in_training": copies,
                    "model": path,
                }
            )
    transfer = {"experiment": job.name, "metric": comparison["judged_by"], "records": records}
    table = transfer_table(transfer)
    write_json(job.output("records"), transfer)
    write_text(job.output("csv"), csv_text(records, _COLUMNS))
    write_text(job.output("md"), markdown(table))
    write_text(job.output("tex"), latex(table))


def _metrics(model: Model, parts: Parts, shards: list[Path]) -> Json:
    rows, texts = (
        np.flatnonzero(parts.part == TEST),
        read_shards(shards).select(["text", "counted"]),
    )
    pieces = []
    for first in range(0, rows.size, _ROWS_AT_ONCE):
        batch = take_rows(texts, rows[first : first + _ROWS_AT_ONCE])
        counted = batch["counted"].to_numpy(zero_copy_only=False)
        pieces.append(model.score(*model.count(batch["text"], counted)))
    scores, logistic = np.concatenate(pieces), model.loss == "logistic"
    same_scale = list(model.rating_scale) == parts.facts["scale"]
    if not logistic and not same_scale:  # line the two midpoints up, for the accuracy
        scores += parts.midpoint - sum(model.rating_scale) / 2
    scored = Scored(parts.y[rows], scores, parts.midpoint, logistic)
    metrics: Json = scored.metrics() | ({} if same_scale else {"rmse": None})
    if np.unique(parts.group[rows]).size > 1:
        replicates = bootstrap(scored, parts.group[rows])
        for name in DECIDING:
            if metrics[name] is not None and (span := interval(replicates[name])):
                metrics[f"{name}_low"], metrics[f"{name}_high"] = span
    return metrics
