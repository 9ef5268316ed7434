"""One shard's texts as numbered tokens, and its dictionary."""

from reviewfit.store import Batches, write_batches
from reviewfit.text.dictionary import Dictionary
from reviewfit.text.tokens import TOKENS, tokenize_rows
from reviewfit.workflow.job import Job
from reviewfit.workflow.specs import TokenSpec


def run(job: Job[TokenSpec]) -> None:
    rows, dictionary = Batches.load(*job.each("rows")).only("text", "counted"), Dictionary()
    own = rows.stretch(job.spec.stretch, job.spec.stretches)
    tokens = tokenize_rows(own, dictionary, job.spec.tokenizer, job.progress)
    write_batches(job.output("tokens"), TOKENS, tokens, compression="lz4")
    dictionary.save(job.output("dictionary"))
