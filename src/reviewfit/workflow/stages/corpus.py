"""The stages of workflow/rules/corpus.smk, which lead from a dataset's files to its splits."""

from collections.abc import Iterator
from dataclasses import replace

import pyarrow as pa

from reviewfit.config.specs import LabelSpec, PoolSpec, Source, SplitSpec
from reviewfit.corpus.partition import partition_rows, pool_rows
from reviewfit.corpus.pool import ReviewPool
from reviewfit.io.reading import Reading
from reviewfit.io.rows import SCHEMA, WITHOUT_TEXT, ReadReport, RowShard
from reviewfit.paths import split_members
from reviewfit.store import Batches, BatchStream
from reviewfit.text.dictionary import Dictionary
from reviewfit.text.tokens import TOKENS, TokenShard, tokenize_rows
from reviewfit.workflow.plan.specs import ReadSpec, TokenSpec
from reviewfit.workflow.stages.job import Job, Step


def run_read(job: Job[ReadSpec]) -> None:
    pa.set_cpu_count(job.threads)
    reading = Reading(_local_source(job), job.spec.shard, job.spec.shards)
    source = job.spec.source
    if source.for_themes:
        fields = list(WITHOUT_TEXT)
    elif source.covariates:  # this pass reads nothing else
        fields = []
    else:
        fields = list(SCHEMA)
    schema = pa.schema([*((role, pa.large_string()) for role in source.extras), *fields])

    def batches() -> Iterator[pa.RecordBatch]:
        rows = 0
        for batch in reading:
            rows += len(batch)
            job.progress(f"{rows:,} rows")
            yield batch.select(schema.names)

    job.save("rows", BatchStream(schema, batches(), compression="zstd"))
    job.save("report", reading.report)


def _local_source(job: Job[ReadSpec]) -> Source:
    """Return the dataset's source, with the rule's input files in place of its paths and URLs."""
    spec, source = job.spec, job.spec.source
    files = dict(zip(spec.declared, job.files("data"), strict=True))
    files |= {url: job.by_node("downloads", "download")[n] for url, n in spec.downloads.items()}

    def local(location: str) -> str:
        if location not in files:
            return location
        return "::".join(filter(None, [str(files[location]), split_members(location)[1]]))

    join = source.join and source.join.model_copy(update={"path": local(source.join.path)})
    return replace(source, path=list(map(local, source.path)), join=join)


def run_tokenize(step: Step[TokenSpec]) -> None:
    rows = Batches.joined(step.load_all("rows", Batches.load)).only("text", "counted")
    share, dictionary = rows.share(step.spec.share, step.spec.shares), Dictionary()
    tokens = tokenize_rows(share, dictionary, step.spec.tokenizer, step.progress)
    step.save("tokens", BatchStream(TOKENS, tokens))
    entries = dictionary.entries()
    step.save("dictionary", BatchStream(entries.schema, [entries]))


def run_copies(step: Step[tuple[LabelSpec, PoolSpec]]) -> None:
    rows, tokens = row_shards(step), token_shards(step)
    step.save("pool", pool_rows(rows, tokens, *step.spec))


def run_split(step: Step[tuple[LabelSpec, SplitSpec]]) -> None:
    rows, tokens, pool = row_shards(step), token_shards(step), step.load("pool", ReviewPool.load)
    partition = partition_rows(rows, tokens, pool, *step.spec)
    step.save("parts", partition)
    step.save("report", partition.report)


def row_shards(step: Step[object]) -> list[RowShard]:
    reports = step.load_all("reports", ReadReport.load)
    return list(map(RowShard, step.load_all("rows", Batches.load), reports))


def token_shards(step: Step[object]) -> list[TokenShard]:
    dictionaries = step.load_all("dictionaries", Batches.load)
    return list(map(TokenShard.of, step.load_all("tokens", Batches.load), dictionaries))
