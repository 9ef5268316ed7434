"""One shard's texts as numbered tokens, and its dictionary."""

from reviewfit.store import Batches, write_batches
from reviewfit.text.dictionary import Dictionary
from reviewfit.text.tokens import TOKENS, tokenize_rows
from reviewfit.workflow.job import Job
from reviewfit.workflow.specs import TokenSpec


def run(job: Job[TokenSpec]) -> None:
    rows, dictionary = Batches.load(job.input("rows")), Dictionary()
    tokens = tokenize_rows(rows, dictionary, job.spec.tokenizer, job.progress)
    write_batches(job.output("tokens"), TOKENS, tokens)
    dictionary.save(job.output("dictionary"))
