"""Where a study's files are, as its rules declare them."""

from dataclasses import dataclass
from pathlib import PurePath

from reviewfit.config.grid import StudyConfig
from reviewfit.workflow.nodes import Nodes

NODE = "{node}"


@dataclass(frozen=True)
class OutputPaths:
    folder: str
    staged_folder: str  # where jobs find it: the same, or its local copy under a storage plugin
    outputs: dict[str, dict[str, str]]  # patterns, by rule and then by the output's name
    logs: dict[str, str]

    def of(self, rule: str, node: str) -> dict[str, str]:
        return {name: own.replace(NODE, node) for name, own in self.outputs[rule].items()}

    def log(self, rule: str, node: str) -> str:
        return self.logs[rule].replace(NODE, node)

    def is_stored(self, path: str) -> bool:
        """Whether a file is for programs alone, so that nobody edits it."""
        folders = (PurePath(self.staged_folder, name) for name in ("nodes", "models"))
        return path.startswith(tuple(f"{folder}/" for folder in folders))

    def presented(self, rule: str, node: str) -> list[str]:
        """A node's outputs for people."""
        return [path for path in self.of(rule, node).values() if not self.is_stored(path)]


@dataclass(frozen=True)
class Plan:
    """A study as the Snakefile has read it."""

    study: StudyConfig
    nodes: Nodes
    paths: OutputPaths

    @property
    def logs(self) -> list[str]:
        return [self.paths.log(*key) for key in self.nodes]

    @property
    def files(self) -> list[str]:
        """Every output and log."""
        paths = self.paths
        return [file for key in self.nodes for file in (*paths.of(*key).values(), paths.log(*key))]
