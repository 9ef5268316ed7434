"""One shard's counts of the ranked terms. Every fit maps this one file."""

from reviewfit.corpus.partition import Partition
from reviewfit.features.counting import count_terms
from reviewfit.features.selection import RankedTerms
from reviewfit.features.training_terms import Lexicon
from reviewfit.store import Batches, write_batches
from reviewfit.text.counts import COUNTS
from reviewfit.workflow.job import Job
from reviewfit.workflow.specs import CountSpec


def run(job: Job[CountSpec]) -> None:
    batches = count_terms(
        Batches.load(job.input("tokens")),
        Lexicon.load(job.input("words")).tables[job.spec.shard],
        Partition.load(job.input("parts")).training_on(job.spec.rows).used_rows(job.spec.shard),
        RankedTerms.load(job.input("ranking")),
        job.spec.rare,
        job.progress,
    )
    write_batches(job.output("counts"), COUNTS, batches)
