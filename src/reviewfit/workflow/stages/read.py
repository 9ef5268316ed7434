"""One shard of a dataset's files, as rows of text and label."""

from collections.abc import Iterator
from dataclasses import replace

import pyarrow as pa

from reviewfit.config.specs import Source
from reviewfit.io.reading import Reading
from reviewfit.io.rows import SCHEMA, WITHOUT_TEXT
from reviewfit.paths import split_members
from reviewfit.store import write_batches
from reviewfit.workflow.job import Job
from reviewfit.workflow.specs import ReadSpec


def run(job: Job[ReadSpec]) -> None:
    pa.set_cpu_count(job.threads)
    reading = Reading(_source(job), job.spec.shard, job.spec.shards)
    schema = WITHOUT_TEXT if job.spec.source.for_themes else SCHEMA

    def batches() -> Iterator[pa.RecordBatch]:
        rows = 0
        for batch in reading:
            rows += len(batch)
            job.progress(f"{rows:,} rows")
            yield batch.select(schema.names)

    write_batches(job.output("rows"), schema, batches(), compression="zstd")
    reading.report.save(job.output("report"))


def _source(job: Job[ReadSpec]) -> Source:
    """The dataset's source, with the rule's inputs in place of what they stand for."""
    spec, source = job.spec, job.spec.source
    files = dict(zip(spec.declared, job.each("data"), strict=True))
    files |= {url: job.by_node("downloads", "download")[n] for url, n in spec.downloads.items()}

    def local(location: str) -> str:
        if location not in files:
            return location
        return "::".join(filter(None, [str(files[location]), split_members(location)[1]]))

    join = source.join and source.join.model_copy(update={"path": local(source.join.path)})
    return replace(source, path=list(map(local, source.path)), join=join)
