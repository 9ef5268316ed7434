"""Where a study's files are, as its rules declare them."""

import glob
from dataclasses import dataclass
from pathlib import PurePath

from reviewfit.config.grid import StudyConfig
from reviewfit.workflow.plan.nodes import Nodes

NODE = "{node}"
CONFIG = "config.yaml"  # in a working folder, and in the output folder of `reviewfit run FILE`
PROVENANCE = "provenance.json"
FRAMES = "frames"  # the folder under nodes/ for the DataFrames that `reviewfit.run` was given


@dataclass(frozen=True)
class OutputPaths:
    folder: str
    staged_folder: str  # where jobs find the folder. Under remote storage, that is a local copy
    outputs: dict[str, dict[str, str]]  # patterns that contain NODE, by rule and output name
    logs: dict[str, str]  # by rule

    def of(self, rule: str, node: str) -> dict[str, str]:
        """Return a node's outputs by name."""
        return {name: pattern.replace(NODE, node) for name, pattern in self.outputs[rule].items()}

    def log(self, rule: str, node: str) -> str:
        return self.logs[rule].replace(NODE, node)

    def is_internal(self, path: str) -> bool:
        """Return True for a file that only programs read, so that any change to it is damage."""
        folders = (PurePath(self.staged_folder, name) for name in ("nodes", "models"))
        return path.startswith(tuple(f"{folder}/" for folder in folders))

    def for_people(self, rule: str, node: str) -> list[str]:
        """Return the node's outputs that are not internal, such as tables and figures."""
        return [path for path in self.of(rule, node).values() if not self.is_internal(path)]


@dataclass(frozen=True)
class Plan:
    """A study's nodes, with the paths that the Snakefile gives them."""

    study: StudyConfig
    nodes: Nodes
    paths: OutputPaths

    @property
    def logs(self) -> list[str]:
        return [self.paths.log(*key) for key in self.nodes]

    @property
    def files(self) -> list[str]:
        """Every output and every log."""
        return [path for key in self.nodes for path in self.paths.of(*key).values()] + self.logs


def names_on_disk(pattern: str) -> list[str]:
    """Return the values of the pattern's wildcard for which a file exists."""
    before, wildcard, after = pattern.partition(NODE)
    paths = glob.glob(f"{glob.escape(before)}*{glob.escape(after)}") if wildcard else []
    return [path.removeprefix(before).removesuffix(after) for path in paths]
