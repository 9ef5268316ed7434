"""For a dataset's best model: passages that hold its strongest terms, and its worst errors."""

from collections.abc import Iterator

import pyarrow as pa

from reviewfit.analysis.comparison import Comparison, overall_best
from reviewfit.analysis.examples import find_examples
from reviewfit.corpus.partition import Partition
from reviewfit.model.loading import load
from reviewfit.store import Batches
from reviewfit.training.fit_report import FitResult
from reviewfit.workflow.job import Job
from reviewfit.workflow.specs import ExamplesSpec


def run(job: Job[ExamplesSpec]) -> None:
    comparisons = list(map(Comparison.load, job.each("comparisons")))
    best = overall_best(comparisons, job.spec.dataset)[1].first
    partition, counts = Partition.load(job.input("parts")), job.by_node("counts", "count")

    def counts_of(fit: str) -> Iterator[pa.RecordBatch]:
        return (batch for shard in job.spec.counts[fit] for batch in Batches.load(counts[shard]))

    find_examples(
        job.spec.dataset,
        load(job.by_node("models", "fit", "blend")[best.node]),
        partition,
        Batches.load(*job.each("rows")),
        list(map(counts_of, best.fit.members or [best.node])),
        FitResult.load(job.by_node("scores", "fit", "blend")[best.node]).scores_by_row(partition),
        job.spec.min_reviews,
    ).save(job.output("examples"))
