"""A node of the DAG: its name, its files, and the job that makes them."""

import hashlib
import json
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import PurePosixPath
from typing import Any

from reviewfit.files import Json


def _stored(rule: str, **suffixes: str) -> dict[str, str]:
    return {name: f"nodes/{rule}/{{node}}{suffix}" for name, suffix in suffixes.items()}


def _formats(stem: str, *suffixes: str) -> dict[str, str]:
    return {suffix: f"{stem}.{suffix}" for suffix in suffixes}


# Each rule's outputs, under the study's `output`. No job reads a table: people edit those.
OUTPUTS = {
    "download": _stored("download", file=".data"),
    "checksum": _stored("checksum", digests=".json"),
    "read": _stored("read", rows=".arrow", facts=".json"),
    "tokenize": _stored("tokenize", tokens=".arrow", dictionary=".dictionary"),
    "split": _stored("split", parts=".arrow", facts=".json"),
    "vocab": _stored("vocab", terms=".arrow", words=".words", maps=".maps", profile=".json"),
    "selection": _stored("selection", ranking=".arrow"),
    "count": _stored("count", counts=".arrow"),
    "fit": {"model": "models/{node}.arrow", **_stored("fit", scores=".arrow", facts=".json")},
    "evaluate": _stored("evaluate", result=".json"),
    "condition": _stored("condition", estimate=".json"),
    "compare": _stored("compare", comparison=".json"),
    "examples": _stored("examples", examples=".json"),
    "tables": _formats("tables/{node}", "csv", "md", "tex"),
    "figures": _formats("figures/{node}", "png", "svg"),
    "terms": {
        f"{sign}_{suffix}": f"terms/{{node}}-{sign}.{suffix}"
        for sign in ("positive", "negative")
        for suffix in ("csv", "md")
    }
    | _stored("terms", records=".json"),
    "transfer": _formats("transfer/{node}", "csv", "md", "tex")
    | _stored("transfer", records=".json"),
    "profile": _formats("profiles/{node}", "json", "md", "png", "svg"),
    "study": _stored("study", config=".json"),
    "summary": {"csv": "summary.csv", "text": "summary.txt"},
    "provenance": {"provenance": "provenance.json", "timings": "timings.csv"},
    "report": {"page": "report.html"},
}
FIGURE_KINDS = ("curves", "roc", "grid", "path", "resamples")


def is_stored(pattern: str) -> bool:
    """Whether an entry of `OUTPUTS` is for programs alone, so that nobody edits it."""
    return pattern.startswith(("nodes/", "models/"))


@dataclass(frozen=True)
class Node:
    rule: str
    name: str
    folder: str  # the study's `output`
    settings: Json
    inputs: dict[str, Any]  # a path, or a list of paths, for each name
    stamp: str = ""  # stands for the user's files that the node reads: their sizes and times
    watched: list[str] = field(default_factory=list)  # some of those files
    megabytes: float = 0.0  # of text that the node works through

    def __getitem__(self, output: str) -> str:
        return pattern(self.folder, self.rule, output).replace("{node}", self.name)

    @property
    def outputs(self) -> dict[str, str]:
        return {output: self[output] for output in OUTPUTS[self.rule]}

    @property
    def presented(self) -> list[str]:
        """The outputs for people."""
        return [self[name] for name, own in OUTPUTS[self.rule].items() if not is_stored(own)]

    @property
    def log(self) -> str:
        return log_pattern(self.folder, self.rule).replace("{node}", self.name)

    def needs(self) -> Iterator[str]:
        for paths in self.inputs.values():
            yield from [paths] if isinstance(paths, str) else paths
        yield from self.watched


def pattern(folder: str, rule: str, output: str) -> str:
    return _under(folder) + OUTPUTS[rule][output]


def log_pattern(folder: str, rule: str) -> str:
    has_wildcard = "{node}" in next(iter(OUTPUTS[rule].values()))
    return f"{_under(folder)}logs/{rule}{'/{node}' if has_wildcard else ''}.log"


def _under(folder: str) -> str:
    return "" if folder == "." else f"{folder}/"


def digest(value: Any) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:12]


def node_name(label: str, settings: Json, inputs: dict[str, Any]) -> str:
    """A label for people, then a digest of all that the node depends on.

    A path thus fixes its settings, even after Snakemake's own records are deleted.
    """
    parents = {
        name: [PurePosixPath(path).name for path in ([paths] if isinstance(paths, str) else paths)]
        for name, paths in inputs.items()
    }
    readable = re.sub(r"[^A-Za-z0-9.]+", "-", label).strip("-.")[:80]
    return f"{readable or 'node'}-{digest([settings, parents])}"
