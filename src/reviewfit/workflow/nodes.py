"""A node of the DAG: one job, with its spec and its parents."""

import hashlib
import json
import re
from collections.abc import Iterable
from dataclasses import dataclass

FIGURE_KINDS = (
    *("curves", "roc", "grid", "learning", "path", "resamples", "confusion", "calibration"),
    "transfer",
)
STUDY_ROC = "roc"  # the figure of every experiment's best. The others have a kind after a hyphen
MODEL_RULES = ("fit", "blend")  # each gives a `model` and its `scores`
DIGEST_LENGTH = 12


@dataclass(frozen=True)
class Node:
    rule: str
    name: str  # the wildcard `node` in its paths
    digest: str  # of its spec and its parents' digests, and so of all that it depends on
    title: str  # for people
    spec: object
    parents: dict[str, list[str]]  # their names, by rule
    data: list[str]  # the user's files that its rule takes as inputs
    megabytes: float  # of text that it works through
    # It descends from a URL or a generated file, whose content no digest covers.
    open_ended: bool

    @property
    def has_fixed_name(self) -> bool:
        """Its name stays when the config changes, as that of a table does."""
        return not ends_in_digest(self.name)


Nodes = dict[tuple[str, str], Node]  # by rule and name


def digest(value: object) -> str:
    """Of plain values, and of dataclasses and config sections that hold them."""
    text = json.dumps(value, sort_keys=True, default=vars)
    return hashlib.sha256(text.encode()).hexdigest()[:DIGEST_LENGTH]


def node_name(label: str, own_digest: str) -> str:
    return "-".join(filter(None, [readable(label), own_digest]))


def readable(label: str) -> str:
    """As part of a file's name."""
    return re.sub(r"[^A-Za-z0-9.]+", "-", label).strip("-.")[:80]


def ends_in_digest(name: str) -> bool:
    return bool(re.search(f"(^|-)[0-9a-f]{{{DIGEST_LENGTH}}}$", name))


def names_by_rule(nodes: Iterable[Node]) -> dict[str, list[str]]:
    names: dict[str, dict[str, None]] = {}
    for node in nodes:
        names.setdefault(node.rule, {})[node.name] = None
    return {rule: list(own) for rule, own in names.items()}
