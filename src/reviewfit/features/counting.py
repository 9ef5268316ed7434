"""Count the ranked terms in one shard. All fits share these counts."""

from collections.abc import Iterator

import pyarrow as pa

from reviewfit.arrays import Bools
from reviewfit.config.choices import Rare
from reviewfit.features.selection import RankedTerms
from reviewfit.progress import Progress, silent
from reviewfit.store import Batches
from reviewfit.text.counts import TermCounter
from reviewfit.text.word_table import WordTable


def count_terms(
    tokens: Batches,
    table: WordTable,
    used: Bools,
    ranking: RankedTerms,
    rare: Rare,
    progress: Progress = silent,
) -> Iterator[pa.RecordBatch]:
    """Yield a COUNTS row for each row of tokens, with ranks as columns. Unused rows are empty."""
    header = ranking.header
    counter = TermCounter(ranking.terms, header.n_words, header.wording, rare == "bin")
    done = 0
    for batch in tokens:
        yield counter.count(batch, table, used[done : done + len(batch)])
        done += len(batch)
        progress(f"{done:,} of {used.size:,} rows")
