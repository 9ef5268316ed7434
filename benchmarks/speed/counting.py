"""Time in-memory counting against CountVectorizer: python counting.py REVIEWS.jsonl."""

import sys

import numpy as np
import pyarrow as pa
import pyarrow.json
from meter import timed
from peer import count

from reviewfit.compiled import threaded_map
from reviewfit.features.vocabulary import count_vocabulary
from reviewfit.text.counts import TermCounter
from reviewfit.text.dictionary import Dictionary
from reviewfit.text.lexicon import Wording, merge_dictionaries
from reviewfit.text.tokens import tokenize
from reviewfit.text.word_table import WordTable


def our_count(chunks):
    """Do the work of the `tokenize`, `vocab` and `count` stages, as two shards on two threads."""

    def shard(texts):
        dictionary = Dictionary()
        return [tokenize(chunk, dictionary) for chunk in texts], dictionary.words

    tokens, dictionaries = zip(*threaded_map(shard, (chunks[::2], chunks[1::2]), 2), strict=True)
    words, maps = merge_dictionaries(dictionaries, Wording())
    tables, batches, first = list(map(WordTable, maps)), [], 0
    for number, shard_tokens in enumerate(tokens):
        for batch in shard_tokens:
            batches.append((number, batch, slice(first, first + len(batch))))
            first += len(batch)
    classes = np.zeros(sum(map(len, chunks)), np.int8)
    represents_family = np.ones(classes.size, bool)
    vocabulary = count_vocabulary(
        lambda: batches, tables, classes, represents_family, len(words), order=1, threads=2
    )
    terms = next(vocabulary).terms
    counter = TermCounter(terms, len(words), Wording(), binned=False)

    def count_batch(item):
        number, batch, _ = item
        return counter.count(batch, tables[number], np.ones(len(batch), bool))

    return list(threaded_map(count_batch, batches, 2))


def main(source):
    options = pyarrow.json.ReadOptions(block_size=1 << 23)
    texts = pyarrow.json.read_json(source, options)["text"].cast(pa.large_string())
    our_count([texts.chunk(0)] * 2)  # load the kernels
    seconds, counts = timed(our_count, texts.chunks)
    entries = sum(len(batch["columns"].values) for batch in counts)
    peer_seconds, matrix = timed(count, texts.to_pylist())
    speedup = peer_seconds / seconds
    print(f"text to counts: {seconds:.1f} s against {peer_seconds:.1f} s, {speedup:.1f}x")
    print(f"entries: {entries:,} against {matrix.nnz:,}")


if __name__ == "__main__":
    main(*sys.argv[1:])
