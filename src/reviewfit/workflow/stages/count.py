"""One shard's counts of the ranked terms. Every fit maps this one file."""

from collections.abc import Iterator

import pyarrow as pa
import pyarrow.compute as pc

from reviewfit.io.rows import NO_PART
from reviewfit.store import column, read_table, stream_batches, write_batches
from reviewfit.text.counts import TermCounter, counts_schema
from reviewfit.text.lexicon import Wording
from reviewfit.workflow.stages.job import Job
from reviewfit.workflow.stages.stored import read_parts


def run(job: Job) -> None:
    shard, parts = job.settings["shard"], read_parts(job.input("parts"))
    ranking, header = read_table(job.input("ranking"))
    wording, binned = Wording(**header["wording"]), job.settings["rare"] == "bin"
    counter = TermCounter(column(ranking, "term"), header["words"], wording, binned)
    word_of = read_table(job.input("maps"))[0]["word_of"][shard].values.to_numpy()
    used = parts.part[sum(parts.facts["shard_sizes"][:shard]) :] != NO_PART
    sizes = pc.list_value_length(read_table(job.input("tokens"))[0]["tokens"])
    schema = counts_schema(pc.max(sizes).as_py() or 0)

    def batches() -> Iterator[pa.RecordBatch]:
        done = 0
        for tokens in stream_batches(job.input("tokens")):
            yield counter.count(tokens, word_of, used[done : done + len(tokens)], schema)
            done += len(tokens)
            job.progress(f"{done:,} of {len(sizes):,} rows")

    write_batches(job.output("counts"), schema, batches())
