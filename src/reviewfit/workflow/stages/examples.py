"""For a dataset's best model: passages that hold its strongest terms, and its worst errors."""

import pyarrow as pa

from reviewfit.corpus.partition import Partition
from reviewfit.model.comparison import Comparison, overall_best
from reviewfit.model.examples import find_examples
from reviewfit.model.fit_report import FitResult
from reviewfit.model.linear import Model
from reviewfit.store import Batches, read_table
from reviewfit.workflow.job import Job
from reviewfit.workflow.specs import ExamplesSpec


def run(job: Job[ExamplesSpec]) -> None:
    comparisons = list(map(Comparison.load, job.each("comparisons")))
    best = overall_best(comparisons, job.spec.dataset)[1].first.node
    partition, counts = Partition.load(job.input("parts")), job.by_node("counts", "count")
    find_examples(
        job.spec.dataset,
        Model.load(job.by_node("models", "fit")[best]),
        partition,
        pa.concat_tables(map(read_table, job.each("rows"))),
        (batch for shard in job.spec.counts[best] for batch in Batches.load(counts[shard])),
        FitResult.load(job.by_node("scores", "fit")[best]).scores_by_row(partition),
    ).save(job.output("examples"))
