"""What a stage is given: its spec, and a way to load its inputs and save its outputs."""

import importlib
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Generic, Protocol, TypeVar

from reviewfit.errors import UserError
from reviewfit.progress import Progress, silent

if TYPE_CHECKING:
    from reviewfit.workflow.folder.paths import OutputPaths
    from reviewfit.workflow.folder.reruns import Facts

Spec = TypeVar("Spec", covariant=True)
Value = TypeVar("Value")


class Savable(Protocol):
    def save(self, path: Path) -> None: ...


@dataclass(frozen=True, kw_only=True)
class Step(ABC, Generic[Spec]):
    """A stage that takes a Step uses no paths, and so runs in `reviewfit.fit` as in a study."""

    rule: str
    spec: Spec
    threads: int = 1
    progress: Progress = silent

    @abstractmethod
    def load_all(self, name: str, load: Callable[[Path], Value]) -> list[Value]:
        """Return the value of each file of the named input."""

    @abstractmethod
    def save(self, name: str, value: Savable) -> None:
        """Store the named output."""

    def load(self, name: str, load: Callable[[Path], Value]) -> Value:
        """Return the value of an input that has one file."""
        (value,) = self.load_all(name, load)
        return value

    def load_optional(self, name: str, load: Callable[[Path], Value]) -> Value | None:
        return next(iter(self.load_all(name, load)), None)

    def run(self, module: str) -> "Facts | None":
        """Call the rule's stage in a module of this package."""
        stages = importlib.import_module(f"{__package__}.{module}")
        facts: Facts | None = getattr(stages, f"run_{self.rule}")(self)
        return facts


@dataclass(frozen=True, kw_only=True)
class Job(Step[Spec]):
    """A step of a study, whose inputs and outputs are the files that its rule names."""

    title: str
    inputs: dict[str, list[Path]]
    outputs: dict[str, Path]
    parents: dict[str, list[str]]  # the names of the nodes that the inputs come from, by rule
    paths: "OutputPaths"  # for mentioning other jobs' files
    secrets: dict[str, str] = field(repr=False)  # complete URLs, by their concealed forms
    dask: str | None = None  # the config's key

    def files(self, name: str) -> list[Path]:
        if name not in self.inputs:
            raise missing_name_error(self.rule, "input", name)
        return self.inputs[name]

    def by_node(self, name: str, *rules: str) -> dict[str, Path]:
        """Return the files of an input that has one file for each parent from these rules."""
        nodes = [node for rule in rules for node in self.parents.get(rule, [])]
        return dict(zip(nodes, self.files(name), strict=True))

    def output(self, name: str) -> Path:
        if name not in self.outputs:
            raise missing_name_error(self.rule, "output", name)
        return self.outputs[name]

    def load_all(self, name: str, load: Callable[[Path], Value]) -> list[Value]:
        return list(map(load, self.files(name)))

    def save(self, name: str, value: Savable) -> None:
        value.save(self.output(name))


def missing_name_error(rule: str, directive: str, name: str) -> UserError:
    return UserError(
        f"The rule `{rule}` has no {directive} named `{name}`. An override of `{directive}:` must "
        "give every file under the name that the rule has for it."
    )
