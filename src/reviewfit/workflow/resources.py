"""What a node asks of the machine, from the megabytes of text that it works through."""

import math

from reviewfit.workflow.nodes import Node
from reviewfit.workflow.specs import TermsSpec

# Megabytes of memory and of disk, and seconds, for each megabyte of text. The text of a node that
# counts n-grams is counted n times.
_RATES = {
    "download": (0.0, 1.0, 2.0),
    "read": (0.2, 1.2, 0.3),
    "tokenize": (0.5, 1.0, 0.3),
    "copies": (1.5, 0.1, 0.2),
    "split": (1.0, 0.1, 0.1),
    "vocab": (0.1, 0.5, 0.2),
    "selection": (0.0, 0.3, 0.1),
    "count": (0.05, 1.0, 0.2),
    "fit": (1.2, 0.2, 10.0),  # with the counts that it maps, and reads at random
    "blend": (0.1, 0.4, 0.1),
    "external": (0.5, 0.1, 0.1),
    "splits": (0.2, 0.1, 0.1),
    "predictions": (0.2, 0.1, 0.1),
    "condition": (1.2, 0.0, 1.0),
    "evaluate": (0.1, 0.0, 0.1),
    "examples": (0.1, 0.0, 0.1),
    "transfer": (0.3, 0.0, 0.2),
    "sentences": (0.5, 0.1, 0.2),
    "draft": (0.5, 0.0, 0.1),
    "themes": (4.0, 0.1, 0.2),  # some 400 bytes for each review, which may be short
}
# The terms that recur, and those of one part of a vocabulary, grow about as the text's cube root.
# These are further megabytes of memory for each unit of that.
_FOR_TERMS = {
    **dict.fromkeys(("vocab", "fit", "condition", "terms", "examples", "transfer"), 110),
    **dict.fromkeys(("selection", "count", "sentences", "draft"), 70),
    "blend": 190,
}
_EVERY_NGRAM = 2.0  # further megabytes for each of text, where even an n-gram seen once is ranked
_BASE_MEGABYTES, _BASE_MINUTES = 600, 10
_THREADED = {"vocab", "fit", "condition"}
_THREADS_FROM_MEGABYTES, _MOST_THREADS = 20, 8
CLUSTER_CORES = 32  # that a rule's jobs share on a cluster, whose size Snakemake does not know
_GROWING = ("mem_mb", "runtime")  # a cluster kills the job that exceeds one of these


def demands(node: Node, every_ngram: bool, threads: int = 1) -> dict[str, int]:
    memory, disk, seconds = _RATES.get(node.rule, (0.0, 0.0, 0.05))
    if every_ngram and node.rule in ("selection", "count", "fit"):
        memory += _EVERY_NGRAM
    in_parts = isinstance(node.spec, TermsSpec) and node.spec.vocab.order > 1
    parts = threads if in_parts else 1
    terms = parts * _FOR_TERMS.get(node.rule, 0) * math.cbrt(node.megabytes)
    return {
        "mem_mb": math.ceil(_BASE_MEGABYTES + terms + memory * node.megabytes),
        "disk_mb": math.ceil(100 + disk * node.megabytes),
        "runtime": math.ceil(_BASE_MINUTES + seconds * node.megabytes / 60),
    }


def on_attempt(demands: dict[str, int], attempt: int) -> dict[str, int]:
    """Snakemake does not tell why a job failed, so each further try asks for twice as much."""
    return demands | {name: demands[name] * 2 ** (attempt - 1) for name in _GROWING}


def threads(node: Node, alike: int, cores: int) -> int:
    """Jobs side by side use cores best, so a job gets threads only if it has few jobs `alike`."""
    if node.rule not in _THREADED or node.megabytes < _THREADS_FROM_MEGABYTES:
        return 1
    return max(1, min(_MOST_THREADS, cores // alike))
