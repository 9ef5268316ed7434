"""The table of stages, and the resources that a job requests according to its row."""

import math
from dataclasses import dataclass, replace

from reviewfit.workflow.plan.nodes import Node
from reviewfit.workflow.plan.specs import TermsSpec


@dataclass(frozen=True)
class Cost:
    """What a job needs for each megabyte of text. For n-grams, the text is counted n times."""

    memory: float = 0.0  # in megabytes
    disk: float = 0.0  # in megabytes
    seconds: float = 0.05
    # The number of recurring terms grows about as the cube root of the text's size. This is the
    # memory for each unit of that cube root.
    terms: float = 0.0
    ngrams: float = 0.0  # further memory if `min_df` is 1, so that every n-gram is ranked
    fixed: float = 0.0  # further memory whatever the text's size, as for an encoder's weights


@dataclass(frozen=True)
class Stage:
    # The module of workflow/stages/ that has the function `run_RULE`. That module and everything
    # that it imports make up the stage's code version.
    module: str
    cost: Cost = Cost()
    # True for a slow stage that need not run again when the data is only moved. Its results must
    # not mention the data's paths.
    costly: bool = False
    threaded: bool = False
    threads_from: float = 20  # megabytes of text. A smaller job gets one thread
    progress_seconds: float = 10  # the time between two reports of a job's progress
    # If this names rules, the stage gets one node for each experiment, and needs no code in dag.py.
    # The node's parents are the experiment's nodes of those rules, such as `compare` or `fit`.
    per_experiment: tuple[str, ...] = ()


STAGES = {
    "download": Stage("sources", Cost(0.0, 1.0, 2.0)),
    "hash_data": Stage("sources"),
    "read": Stage("corpus", Cost(0.2, 1.2, 0.3)),
    "tokenize": Stage("corpus", Cost(0.5, 1.0, 0.3), costly=True),
    "copies": Stage("corpus", Cost(0.8, 0.1, 0.2), costly=True),
    "split": Stage("corpus", Cost(0.5, 0.1, 0.1)),
    "vocab": Stage("features", Cost(0.1, 0.5, 0.2, terms=110), costly=True, threaded=True),
    "selection": Stage("features", Cost(0.0, 0.3, 0.1, terms=70, ngrams=2), costly=True),
    "count": Stage("features", Cost(0.05, 1.0, 0.2, terms=70, ngrams=2), costly=True),
    "inner_fold": Stage("features", Cost(1.2, 1.0, 0.5, terms=110, ngrams=2), costly=True),
    "encoder": Stage("encoder", Cost(fixed=1000), costly=True),
    "embed": Stage(
        "encoder",
        Cost(0.5, 20.0, 300.0, fixed=1000),
        costly=True,
        threaded=True,
        threads_from=0,
        progress_seconds=3,
    ),
    # The memory of a fit includes the counts, which it maps and reads in every pass.
    "fit": Stage("fit", Cost(1.2, 0.2, 10.0, terms=110, ngrams=2), costly=True, threaded=True),
    "blend": Stage("fit", Cost(0.1, 0.4, 0.1, terms=190), costly=True),
    "external": Stage("fit", Cost(0.5, 0.1, 0.1)),
    "evaluate": Stage("fit", Cost(0.1, 0.0, 0.1), costly=True),
    "condition": Stage("fit", Cost(1.2, 0.0, 1.0, terms=110), costly=True, threaded=True),
    "sentences": Stage(
        "themes", Cost(0.5, 0.1, 0.2, fixed=1200), costly=True, threaded=True, threads_from=0
    ),
    "draft": Stage("themes", Cost(fixed=1200), threaded=True, threads_from=0),
    # This takes about 500 bytes for each review, and reviews may be short.
    "themes": Stage("themes", Cost(5.0, 2.0, 2.5, fixed=1200)),
    "compare": Stage("outputs"),
    "tables": Stage("outputs", per_experiment=("compare",)),
    "terms": Stage("outputs", Cost(terms=110)),
    "transfer": Stage("outputs", Cost(0.3, 0.0, 0.2, terms=110)),
    "figures": Stage("outputs"),
    "splits": Stage("outputs", Cost(0.2, 0.1, 0.1)),
    "predictions": Stage("outputs", Cost(0.2, 0.1, 0.1)),
    "profile": Stage("outputs"),
    "examples": Stage("outputs", Cost(0.1, 0.0, 0.1, terms=110)),
    "theme_table": Stage("outputs"),
    "study": Stage("study"),
    "checksum": Stage("study"),
    "summary": Stage("study"),
    "report": Stage("study"),
    "provenance": Stage("study"),
}

_BASE_MEMORY, _BASE_DISK, _BASE_MINUTES = 600, 100, 10
_MOST_THREADS = 8


def estimate_resources(
    node: Node, ranks_every_ngram: bool, threads: int = 1, attempt: int = 1, dask: bool = False
) -> dict[str, int]:
    """Return the node's Snakemake resources.

    Snakemake does not say why a job failed, so each further attempt doubles the memory and time.
    """
    cost, growth = STAGES[node.rule].cost, 2 ** (attempt - 1)
    if dask and node.rule == "fit" and "count" in node.parents:
        cost = replace(cost, memory=0.1)  # the workers have the counts
    # Each thread that counts n-grams has a part of the vocabulary in memory.
    counts_ngrams = isinstance(node.spec, TermsSpec) and node.spec.vocab.order > 1
    for_terms = (threads if counts_ngrams else 1) * cost.terms * math.cbrt(node.megabytes)
    for_text = (cost.memory + (cost.ngrams if ranks_every_ngram else 0)) * node.megabytes
    return {
        "mem_mb": growth * math.ceil(_BASE_MEMORY + cost.fixed + for_terms + for_text),
        "disk_mb": math.ceil(_BASE_DISK + cost.disk * node.megabytes),
        "runtime": growth * math.ceil(_BASE_MINUTES + cost.seconds * node.megabytes / 60),
    }


def choose_threads(node: Node, jobs_of_rule: int, cores: int) -> int:
    """Divide the cores among a rule's jobs, because parallel jobs use them better than threads."""
    if not STAGES[node.rule].threaded or node.megabytes < STAGES[node.rule].threads_from:
        return 1
    return max(1, min(_MOST_THREADS, cores // jobs_of_rule))
