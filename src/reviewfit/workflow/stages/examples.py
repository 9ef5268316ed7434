"""For a dataset's best model: passages that hold its strongest terms, and its worst errors."""

from pathlib import Path

import numpy as np
import pyarrow as pa

from reviewfit.arrays import Floats, Ints
from reviewfit.files import Json, write_json
from reviewfit.io.rows import TEST, TRAIN, VALIDATION
from reviewfit.model.file import load_model
from reviewfit.model.linear import Model
from reviewfit.model.passages import coloured, passages, rows_holding
from reviewfit.model.terms import SIGNS, strongest_terms
from reviewfit.report.points import overall_best
from reviewfit.store import column, read_table, stream_batches
from reviewfit.workflow.stages.job import Job
from reviewfit.workflow.stages.stored import Parts, read_parts, read_shards, take_rows

_ERRORS = 4  # of each class


def run(job: Job) -> None:
    dataset = job.settings["dataset"]
    _, point = overall_best(job.documents("comparisons"), dataset)
    path = Path(job.folder, point["runs"][0]["model"])
    model, parts = load_model(path), read_parts(job.input("parts"))
    rows = read_shards(job.each("rows"))
    readable = ~column(rows, "counted")  # `term:count` rows have no text to show
    texts = rows.select(["text"])

    terms = {name: strongest_terms(path, sign) for name, sign in SIGNS.items()}
    listed = [term for own in terms.values() for term in own]
    columns, place = [term["column"] for term in listed], job.each("models").index(path)
    counts = (
        batch for shard in job.settings["counts"][place] for batch in stream_batches(Path(shard))
    )
    holding = rows_holding(columns, counts, (parts.part == TRAIN) & readable)
    found = passages(model, columns, take_rows(texts, holding)["text"])
    for term in listed:
        term["passages"] = found[term["column"]]

    scores = np.zeros(readable.size)
    stored = read_table(job.each("scores")[place])[0]
    scores[(parts.part == VALIDATION) | (parts.part == TEST)] = column(stored, "score")
    test = np.flatnonzero((parts.part == TEST) & readable)
    errors = [e for sign in (-1, 1) for e in _worst(model, parts, texts, scores, test, sign)]
    write_json(job.output("examples"), {"dataset": dataset, "terms": terms, "errors": errors})


def _worst(
    model: Model, parts: Parts, texts: pa.Table, scores: Floats, rows: Ints, sign: int
) -> list[Json]:
    """The reviews of one class that the model calls wrong by the most, one of each group."""
    margins = sign * (scores[rows] - (0.0 if model.loss == "logistic" else parts.midpoint))
    wrong = (margins < 0) & (sign * (parts.y[rows] - parts.midpoint) > 0)
    ordered = rows[wrong][np.argsort(margins[wrong], kind="stable")]
    firsts = np.sort(np.unique(parts.group[ordered], return_index=True)[1])
    return [
        {
            "label": float(parts.y[row]),
            "positive": sign > 0,
            "score": float(scores[row]),
            "pieces": coloured(model, texts["text"][row].as_py()),
        }
        for row in ordered[firsts[:_ERRORS]].tolist()
    ]
