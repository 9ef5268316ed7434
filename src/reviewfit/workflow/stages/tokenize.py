"""One shard's texts as numbered tokens, and its dictionary."""

from collections.abc import Iterator

import pyarrow as pa

from reviewfit.store import stream_batches, write_batches, write_table
from reviewfit.text.dictionary import Dictionary
from reviewfit.text.tokens import TOKENS, tokenize
from reviewfit.workflow.stages.job import Job


def run(job: Job) -> None:
    dictionary = Dictionary()

    def batches() -> Iterator[pa.RecordBatch]:
        done = 0
        for rows in stream_batches(job.input("rows")):
            yield tokenize(rows["text"], dictionary, rows["counted"].to_numpy(zero_copy_only=False))
            done += len(rows)
            job.progress(f"{done:,} rows, {dictionary.size:,} distinct words")

    write_batches(job.output("tokens"), TOKENS, batches())
    write_table(job.output("dictionary"), {"word": dictionary.words, "key": dictionary.keys})
