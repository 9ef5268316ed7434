"""One shard of a dataset's files, as rows of text and label."""

from collections.abc import Iterator

import pyarrow as pa

from reviewfit.files import write_json
from reviewfit.io.reading import Reading
from reviewfit.io.rows import SCHEMA
from reviewfit.io.source import Source
from reviewfit.paths import split_members
from reviewfit.store import write_batches
from reviewfit.workflow.stages.job import Job


def run(job: Job) -> None:
    pa.set_cpu_count(job.threads)
    reading = Reading(_source(job), job.settings["shard"], job.settings["shards"])

    def batches() -> Iterator[pa.RecordBatch]:
        rows = 0
        for batch in reading:
            rows += len(batch)
            job.progress(f"{rows:,} rows")
            yield batch

    write_batches(job.output("rows"), SCHEMA, batches())
    write_json(job.output("facts"), reading.facts)


def _source(job: Job) -> Source:
    """The dataset's source, with each URL replaced by its download."""
    downloads = dict(zip(job.settings["urls"], job.inputs["downloads"], strict=True))

    def local(place: str) -> str:
        if place not in downloads:
            return place
        return "::".join(filter(None, [downloads[place], split_members(place)[1]]))

    source = job.settings["source"]
    join = source["join"] and {**source["join"], "path": local(source["join"]["path"])}
    return Source(**{**source, "path": [local(place) for place in source["path"]], "join": join})
