"""One shard's texts as numbered tokens, and its dictionary."""

from reviewfit.store import Batches, write_batches
from reviewfit.text.dictionary import Dictionary
from reviewfit.text.tokens import TOKENS, tokenize_rows
from reviewfit.workflow.job import Job


def run(job: Job[None]) -> None:
    dictionary = Dictionary()
    tokens = tokenize_rows(Batches.load(job.input("rows")), dictionary, job.progress)
    write_batches(job.output("tokens"), TOKENS, tokens)
    dictionary.save(job.output("dictionary"))
