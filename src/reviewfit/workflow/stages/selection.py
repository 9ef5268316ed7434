"""A vocabulary's terms, filtered and ranked."""

from reviewfit.config.specs import SelectionSpec
from reviewfit.features.selection import select_terms
from reviewfit.features.training_terms import TrainingTerms
from reviewfit.workflow.job import Job


def run(job: Job[SelectionSpec]) -> None:
    select_terms(TrainingTerms.load(job.input("terms")), job.spec).save(job.output("ranking"))
