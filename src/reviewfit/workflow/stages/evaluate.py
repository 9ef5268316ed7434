"""A fit's metrics on the validation and test rows, with intervals for the latter."""

from dataclasses import replace

import numpy as np

from reviewfit.files import Json, read_json, write_json
from reviewfit.io.rows import TEST, VALIDATION
from reviewfit.scoring.intervals import bootstrap, interval
from reviewfit.scoring.metrics import Scored
from reviewfit.scoring.names import DECIDING
from reviewfit.store import column, read_table
from reviewfit.workflow.stages.job import Job
from reviewfit.workflow.stages.stored import read_parts


def run(job: Job) -> None:
    facts, parts = read_json(job.input("facts")), read_parts(job.input("parts"))
    held_out = (parts.part == VALIDATION) | (parts.part == TEST)
    scores = np.full(held_out.size, np.nan)
    scores[held_out] = column(read_table(job.input("scores"))[0], "score")

    def scored(part: int) -> Scored:
        rows = parts.part == part
        return Scored(parts.y[rows], scores[rows], parts.midpoint, facts["loss"] == "logistic")

    test, validation = scored(TEST), scored(VALIDATION)
    groups = parts.group[parts.part == TEST]
    result: Json = {
        "test_groups": np.unique(groups).size,
        "baseline": replace(test, scores=np.full(test.y.size, facts["constant_score"])).metrics(),
        "test_positives": int((test.y > parts.midpoint).sum()),
        "test_negatives": int((test.y < parts.midpoint).sum()),
    }
    if np.isfinite(scores[held_out]).all():  # a fit that blew up keeps its row, without numbers
        result |= test.metrics()
        if validation.y.size:
            result |= {f"val_{name}": value for name, value in validation.metrics().items()}
        if result["test_groups"] > 1:
            replicates = bootstrap(test, groups)
            for name, values in replicates.items():
                result[f"{name}_low"], result[f"{name}_high"] = interval(values) or (None, None)
            defined = [name for name in DECIDING if result[name] is not None]
            result["replicates"] = {name: replicates[name].tolist() for name in defined}
        result["roc"] = [rates.round(5).tolist() for rates in test.curve()]
    write_json(job.output("result"), facts | result)
