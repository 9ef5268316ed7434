"""A node is one job of a study, with its settings and its parents."""

import hashlib
import json
import re
from dataclasses import dataclass

STUDY_ROC = "roc"  # the figure that shows every experiment. Others are named EXPERIMENT-KIND
MODEL_RULES = ("fit", "blend")  # the rules with the outputs `model` and `scores`
DIGEST_LENGTH = 12

NodeKey = tuple[str, str]  # a rule and a node's name


@dataclass(frozen=True)
class Node:
    rule: str
    name: str  # the value of the wildcard `node` in the rule's paths
    digest: str  # of the spec and the parents' digests, and so of everything that the node uses
    data_digest: str  # of the user's files alone, among everything that the node uses
    dataset: str  # empty if the node belongs to no single dataset
    title: str  # shown in progress and error messages
    spec: object
    parents: dict[str, list[str]]  # their names, by rule
    data: list[str]  # the user's files that the rule takes as inputs
    megabytes: float  # of text that the job processes
    uses_unhashed_file: bool  # the node or an ancestor reads a file that this run may still create

    @property
    def parent_keys(self) -> set[NodeKey]:
        return {(rule, name) for rule, names in self.parents.items() for name in names}


Nodes = dict[NodeKey, Node]  # every node comes after its parents


def digest(value: object) -> str:
    """Return a short hash of plain values, dataclasses and config sections."""
    text = json.dumps(value, sort_keys=True, default=vars)
    return hashlib.sha256(text.encode()).hexdigest()[:DIGEST_LENGTH]


def file_label(label: str) -> str:
    """Return the label in a form that is safe in a file's name."""
    return re.sub(r"[^A-Za-z0-9.]+", "-", label).strip("-.")[:80]
