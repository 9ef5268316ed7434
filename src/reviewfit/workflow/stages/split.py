"""A dataset's labels, its copies, and each row's part."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from reviewfit.arrays import Floats, Ints
from reviewfit.corpus.duplicates import WordLists, find_copies
from reviewfit.corpus.giveaways import giveaway_share
from reviewfit.corpus.labels import Labels, resolve_labels
from reviewfit.corpus.splits import Reviews, Rules, Split, split_reviews
from reviewfit.files import Json, write_json
from reviewfit.io.rows import NO_PART, TEST, TRAIN, VALIDATION
from reviewfit.store import column, read_table, write_table
from reviewfit.text.tokens import NUMBER
from reviewfit.workflow.stages.job import Job
from reviewfit.workflow.stages.stored import take_rows

_SEARCHED_FOR_RATINGS = 2000
_MOST_BARS = 20


def run(job: Job) -> None:
    rules = Rules(**job.settings["rules"])
    shards = [read_table(path)[0] for path in job.each("rows")]
    labels = resolve_labels(
        list(zip(shards, job.documents("facts"), strict=True)), **job.settings["labels"]
    )
    rows = pa.concat_tables(shards)
    token_shards = [read_table(path)[0] for path in job.each("tokens")]
    tokens = pa.concat_tables(token_shards)
    words = [
        WordLists(batch["tokens"], keys, NUMBER)
        for shard, path in zip(token_shards, job.each("dictionaries"), strict=True)
        for keys in [column(read_table(path)[0], "key")]
        for batch in shard.to_batches()
    ]
    y = np.where(labels.kept, labels.y, 0.0)
    reviews = Reviews(
        y=y,
        side=np.sign(y - sum(labels.scale) / 2).astype(np.int8),
        key=column(tokens, "key"),
        length=column(tokens, "length"),
        group=_group_numbers(rows["group"]) if rules.by_group else np.full(y.size, -1),
        time=column(rows, "time"),
        supplied=column(rows, "part"),
    )
    similarity = None if rules.duplicates == "ignore" else rules.similarity
    split = split_reviews(
        reviews, labels.kept, rules, lambda some: find_copies(reviews.key, some, words, similarity)
    )
    facts = _facts(labels, reviews, split, rows) | {"rules": job.settings["rules"]}
    columns = {"part": split.part, "y": y, "group": split.group, "key": reviews.key}
    write_table(job.output("parts"), columns, {**facts, "shard_sizes": [*map(len, shards)]})
    write_json(job.output("facts"), facts)


def _group_numbers(names: pa.ChunkedArray) -> Ints:
    """Each name's alphabetical rank, which does not depend on the order of the rows."""
    encoded = pc.dictionary_encode(pc.if_else(pc.equal(names, ""), None, names).combine_chunks())
    ranks = pc.rank(encoded.dictionary).cast(pa.int64())
    return np.asarray(ranks.take(encoded.indices).fill_null(-1))


def _facts(labels: Labels, reviews: Reviews, split: Split, rows: pa.Table) -> Json:
    used = np.flatnonzero(split.part != NO_PART)
    dropped = labels.accounting["dropped"] | split.dropped
    accounting = labels.accounting | {"kept": used.size, "dropped": dropped}
    accounting["labels"] = _label_counts(reviews.y[used])
    # Runs of neighbours, spread over the corpus: single rows would each cost a read from disk.
    runs = np.arange(used.size) // 50
    searched = used[runs % (used.size // _SEARCHED_FOR_RATINGS + 1) == 0]
    texts = take_rows(rows.select(["text"]), searched)["text"]
    lengths = reviews.length[used]
    parts = {"train": TRAIN, "validation": VALIDATION, "test": TEST}
    return {
        **split.facts,
        "scale": labels.scale,
        "label_kind": labels.kind,
        "accounting": accounting,
        "sizes": {name: int((split.part == part).sum()) for name, part in parts.items()},
        "giveaway_share": giveaway_share(texts, reviews.y[searched]) * (labels.kind == "stars"),
        "median_length": float(np.median(lengths)),
        # Bin k holds lengths from 2^(k/2) up; reviews without tokens are in the first.
        "lengths": np.bincount((2 * np.log2(np.maximum(lengths, 1))).astype(int)).tolist(),
    }


def _label_counts(y: Floats) -> dict[str, int]:
    values, counts = np.unique(y, return_counts=True)
    if values.size <= _MOST_BARS:
        return {f"{value:g}": int(count) for value, count in zip(values, counts, strict=True)}
    counts, edges = np.histogram(y, _MOST_BARS // 2)
    return {f"{edge:.3g}+": int(count) for edge, count in zip(edges, counts, strict=False)}
