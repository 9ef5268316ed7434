"""What a stage is given."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Generic, TypeVar

from reviewfit.errors import UserError
from reviewfit.progress import Progress, silent

if TYPE_CHECKING:
    from reviewfit.workflow.outputs import OutputPaths

Spec = TypeVar("Spec")


@dataclass(frozen=True)
class Job(Generic[Spec]):
    rule: str
    title: str
    spec: Spec
    # The rule's own inputs and outputs, by their names.
    inputs: dict[str, list[Path]]
    outputs: dict[str, Path]
    parents: dict[str, list[str]]  # the nodes that the inputs come from, by rule
    paths: "OutputPaths"  # to name other jobs' files in text
    threads: int
    secrets: dict[str, str] = field(repr=False)
    progress: Progress = silent

    def input(self, name: str) -> Path:
        (path,) = self.each(name)
        return path

    def each(self, name: str) -> list[Path]:
        if name not in self.inputs:
            raise missing_name(self.rule, "input", name)
        return self.inputs[name]

    def output(self, name: str) -> Path:
        if name not in self.outputs:
            raise missing_name(self.rule, "output", name)
        return self.outputs[name]

    def by_node(self, name: str, *rules: str) -> dict[str, Path]:
        """The files of an input that has one for each parent of these rules."""
        nodes = [node for rule in rules for node in self.parents.get(rule, [])]
        return dict(zip(nodes, self.each(name), strict=True))


def missing_name(rule: str, directive: str, name: str) -> UserError:
    return UserError(
        f"The rule `{rule}` has no {directive} named `{name}`. An override of `{directive}:` must "
        "give every file under the name that the rule has for it."
    )
