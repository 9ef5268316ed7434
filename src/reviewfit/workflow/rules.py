"""What the Snakefile's rules ask of the plan: their files, parameters and resources."""

import json
import os
import shlex
import sys
import time
from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from reviewfit.config.grid import read_study
from reviewfit.config.yaml_file import read_config
from reviewfit.errors import UserError
from reviewfit.files import read_log
from reviewfit.workflow import recovery, resources
from reviewfit.workflow.code import PACKAGE, code_digest
from reviewfit.workflow.dag import build_dag
from reviewfit.workflow.nodes import OUTPUTS, Node, log_pattern, pattern
from reviewfit.workflow.ownership import left_over, refuse_harm
from reviewfit.workflow.survey import survey

REPAIR = "REVIEWFIT_REPAIR"  # set by `reviewfit run`: delete truncated outputs instead of stopping
Wildcards = Mapping[str, str]


@contextmanager
def _plain_errors() -> Iterator[None]:
    """Leave with one sentence. Snakemake would wrap any exception, even SystemExit, in a trace."""
    try:
        yield
    except (UserError, OSError) as error:
        sys.stdout.flush()
        print(f"Error: {error}", file=sys.stderr, flush=True)
        os._exit(1)


class Rules:
    # Paths come from the environment: in the command, moving a checkout would rerun every job.
    command = (
        'printf %s {params.job:q} | PYTHONPATH="$REVIEWFIT_PYTHONPATH" "$REVIEWFIT_PYTHON" -P '
        "-m reviewfit.workflow.stages {threads} {log:q}"
    )

    def __init__(self, config: Mapping[str, Any], workflow: Any) -> None:
        self._workflow = workflow
        self._started = time.time()
        checkout = [str(PACKAGE.parent)] * (PACKAGE.parent.name == "src")
        search = filter(None, [*checkout, os.environ.get("PYTHONPATH")])
        os.environ["REVIEWFIT_PYTHONPATH"] = os.pathsep.join(search)
        os.environ["REVIEWFIT_PYTHON"] = sys.executable  # `python` may be another one
        with _plain_errors():
            for file in workflow.configfiles:
                read_config(Path(file))
            study = read_study(config)
            self.nodes = build_dag(study, survey(study))
            self._folder = self.nodes["report", ""].folder
            if workflow.is_main_process:
                refuse_harm(study, self.nodes.values())
                self._check_truncated()
        points = [point for experiment in study.experiments.values() for point in experiment.points]
        self._ngrams = any(point.ngrams > 1 or point.phrases for point in points)
        self._alike = Counter(rule for rule, _ in self.nodes)
        self._memory = self._limit_memory()

    @property
    def targets(self) -> list[str]:
        """Every node's outputs, so that a deleted one is made again."""
        return [path for node in self.nodes.values() for path in node.outputs.values()]

    def inputs(self, rule: str) -> Callable[[Wildcards], list[str]]:
        return lambda wildcards: list(dict.fromkeys(self._node(rule, wildcards).needs()))

    def outputs(self, rule: str) -> dict[str, str]:
        return {name: pattern(self._folder, rule, name) for name in OUTPUTS[rule]}

    def log(self, rule: str) -> str:
        return log_pattern(self._folder, rule)

    def job(self, rule: str) -> Callable[[Wildcards], str]:
        """All that a job needs. Snakemake reruns the job when this changes."""

        def describe(wildcards: Wildcards) -> str:
            node = self._node(rule, wildcards)
            job = {
                "rule": rule,
                "name": node.name,
                "folder": node.folder,
                "settings": node.settings,
            }
            files = {"inputs": node.inputs, "outputs": node.outputs}
            return json.dumps({**job, **files, "stamp": node.stamp + code_digest(rule)})

        return describe

    def threads(self, rule: str) -> Callable[[Wildcards], int]:
        return lambda wildcards: resources.threads(self._node(rule, wildcards), self._alike[rule])

    def resources(self, rule: str) -> dict[str, Callable[[Wildcards], int]]:
        def demand(name: str) -> Callable[[Wildcards], int]:
            return lambda wildcards: self._demands(self._node(rule, wildcards))[name]

        return {name: demand(name) for name in ("mem_mb", "disk_mb", "runtime")}

    def start(self) -> None:
        with _plain_errors():
            self._lock = recovery.claim(Path(self._folder))
            recovery.remove_scraps(Path(self._folder))

    def print_summary(self) -> None:
        summary = Path(self.nodes["summary", ""]["text"])
        if summary.is_file() and summary.stat().st_mtime >= self._started:
            print("\n" + summary.read_text(encoding="utf-8"), flush=True)
        if stale := left_over(self._folder, self.nodes):
            lines = [f"  {shlex.join(files)}" for files in stale.values()]
            heading = "These are left over from an earlier config. Delete them if you like:"
            print(heading, *lines, sep="\n", flush=True)

    def print_errors(self) -> None:
        """Repeat the failed jobs' sentences, which Snakemake's own account has pushed away."""
        logs = [node.log for node in self.nodes.values() if Path(node.log).is_file()]
        recent = [log for log in logs if Path(log).stat().st_mtime >= self._started]
        for error in dict.fromkeys(read_log(log).get("error") for log in recent):
            if error:
                print(f"\nError: {error}", file=sys.stderr, flush=True)

    def _node(self, rule: str, wildcards: Wildcards) -> Node:
        name = wildcards.get("node", "")
        if (rule, name) not in self.nodes:
            raise UserError(f"This study has no `{rule}` node named `{name}`.")
        return self.nodes[rule, name]

    def _demands(self, node: Node) -> dict[str, int]:
        demands = resources.demands(node, self._ngrams)
        return {**demands, "mem_mb": min(demands["mem_mb"], self._memory or demands["mem_mb"])}

    def _limit_memory(self) -> int | None:
        """On one machine, let Snakemake start only as many jobs as fit in memory."""
        workflow = self._workflow
        if not workflow.is_main_process or workflow.non_local_exec:
            return None
        if "mem_mb" not in workflow.global_resources:
            workflow.register_resource("mem_mb", resources.usable_megabytes())
        return int(workflow.global_resources["mem_mb"].value)

    def _check_truncated(self) -> None:
        files = recovery.truncated(self.nodes.values())
        if not files:
            return
        finding = "These files are shorter than when they were written."
        names = shlex.join(map(str, files))
        if not os.environ.get(REPAIR):
            raise UserError(f"{finding} Delete them and run again: {names}")
        if self._workflow.output_settings.dryrun:
            print(f"{finding} A run makes them again, and what follows them: {names}", flush=True)
        else:
            for file in files:
                file.unlink()


def shipped(name: str) -> Path:
    """A file of the workflow: inside an installed package, or at the top of a checkout."""
    inside = PACKAGE / "shipped" / name
    return inside if inside.exists() else PACKAGE.parents[1] / name
