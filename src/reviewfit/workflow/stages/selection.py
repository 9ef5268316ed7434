"""A vocabulary's terms, filtered and ranked. Every feature count is a prefix of this one list."""

import numpy as np

from reviewfit.features.selection import rank_terms
from reviewfit.features.vocabulary import Vocabulary
from reviewfit.store import column, read_table, write_table
from reviewfit.text.lexicon import Wording
from reviewfit.workflow.stages.job import Job


def run(job: Job) -> None:
    settings = job.settings
    table, header = read_table(job.input("terms"))
    terms, uses, by_class = (column(table, name) for name in ("term", "uses", "by_class"))
    vocabulary = Vocabulary(terms, uses, by_class, np.array(header["class_sizes"]))
    wording = {key: settings[key] for key in ("ngrams", "phrases")}
    wording |= {key: header[key] for key in ("stopwords", "stem")}
    filters = (settings[key] for key in ("selection", "min_df", "max_df"))
    ranking = rank_terms(vocabulary, Wording(**wording), *filters)
    listed = np.concatenate([ranking.ranked, ranking.common])
    columns = {
        "term": terms.take(listed, axis=0),
        "reviews": vocabulary.document_frequency[listed],
    }
    facts = {"ranked": ranking.ranked.size, "words": header["words"], "wording": wording}
    write_table(job.output("ranking"), columns, facts)
