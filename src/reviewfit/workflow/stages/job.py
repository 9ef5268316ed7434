"""What a stage is given."""

import glob
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from reviewfit.files import Json, read_json
from reviewfit.progress import Progress


@dataclass(frozen=True)
class Job:
    rule: str
    name: str
    folder: str
    settings: Json
    inputs: Json
    outputs: dict[str, str]
    stamp: str  # of the code and the user's files; only Snakemake looks at it
    threads: int

    @property
    def title(self) -> str:
        return f"{self.rule} {self.name}".strip()

    @cached_property
    def progress(self) -> Progress:
        return Progress(self.title)

    def input(self, name: str) -> Path:
        return Path(self.inputs[name])

    def each(self, name: str) -> list[Path]:
        return [Path(path) for path in self.inputs[name]]

    def documents(self, name: str) -> list[Json]:
        return [read_json(path) for path in self.each(name)]

    def output(self, name: str) -> Path:
        return Path(self.outputs[name])

    def forget_other_versions(self, output: str) -> None:
        """Delete the files whose names differ from this output's only in their digest.

        Files with fixed names are made from this one. If an earlier config comes back, its version
        must be made anew, so that those files are seen to be older than it.
        """
        path = self.output(output)
        label = path.stem[: path.stem.rfind("-") + 1]
        pattern = glob.escape(label) + "[0-9a-f]" * (len(path.stem) - len(label)) + path.suffix
        for other in path.parent.glob(pattern):
            if other != path:
                other.unlink(missing_ok=True)
