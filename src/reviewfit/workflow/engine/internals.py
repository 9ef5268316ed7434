"""Every use of a part of Snakemake that is not its public interface.

pyproject.toml allows only the minor version of Snakemake that this was tested with. When raising
that bound, run tests/workflow/test_internals.py, which names anything that has changed.
"""

import argparse
import os
from collections.abc import Callable, Iterable
from functools import cached_property
from pathlib import Path
from types import ModuleType
from typing import TYPE_CHECKING, NoReturn, TypeAlias, TypeVar

from snakemake.common import Rules, parse_key_value_arg, parse_uri
from snakemake.io import _IOFile, strip_wildcard_constraints
from snakemake.rules import Rule, RuleProxy
from snakemake.settings.types import SharedFSUsage
from snakemake.workflow import Workflow

from reviewfit.errors import UserError
from reviewfit.workflow.folder.paths import OutputPaths
from reviewfit.workflow.plan.nodes import NodeKey
from reviewfit.workflow.plan.table import STAGES
from reviewfit.workflow.stages.job import missing_name_error

if TYPE_CHECKING:
    from snakemake_interface_storage_plugins.storage_object import StorageObjectBase

IOFile: TypeAlias = _IOFile
Value = TypeVar("Value")


def parse_options(words: list[str]) -> argparse.Namespace:
    """Parse a command line with Snakemake's parser, which knows every spelling of its options."""
    from snakemake.cli import get_argument_parser

    def refuse(message: str) -> NoReturn:  # argparse would add pages of usage
        raise UserError(f"Snakemake says: {message}")

    parse_uri(".")  # Snakemake needs its slow imports later. Now, they overlap the fork server's
    parser = get_argument_parser()
    parser.error = refuse
    options: argparse.Namespace = parser.parse_args(words)
    return options


def config_entries(entries: Iterable[str] | None) -> dict[str, str]:
    """Return the `KEY=VALUE` entries of `--config`, with their values still as text."""
    return dict(parse_key_value_arg(entry, errmsg="") for entry in entries or [] if "=" in entry)


def run_snakemake(words: list[str], logger_plugin: ModuleType) -> bool:
    """Run a Snakemake command line in this process, and return True if it succeeded."""
    from snakemake import cli
    from snakemake_interface_logger_plugins.registry import LoggerPluginRegistry

    LoggerPluginRegistry().register_plugin("snakemake_logger_plugin_reviewfit", logger_plugin)
    parser, arguments = cli.parse_args(["--logger", "reviewfit", *words])
    return bool(cli.args_to_api(arguments, parser))


def kept_with(workflow: Workflow, key: str, create: Callable[[], Value]) -> Value:
    """Return the value that is stored with the workflow under a key, and create it if need be."""
    values: dict[str, Value] = vars(workflow).setdefault("reviewfit", {})
    return values[key] if key in values else values.setdefault(key, create())


class RunMode:
    """What Snakemake is going to do with the jobs."""

    def __init__(self, workflow: Workflow) -> None:
        # This is False for commands such as `--summary` and `--dag`, and True even for a dry run.
        self.executes = workflow.executor_plugin is not None
        self.is_dry_run = bool(workflow.dryrun)
        self.is_touch = bool(workflow.touch)
        self.on_cluster = bool(workflow.non_local_exec or workflow.remote_exec)
        self.shares_files = SharedFSUsage.INPUT_OUTPUT in workflow.storage_settings.shared_fs_usage
        self.rerun_triggers = {trigger.name.lower() for trigger in workflow.rerun_triggers}


class WorkflowState:
    """The object `workflow` of a Snakefile: how Snakemake was started, and its scheduler."""

    def __init__(self, workflow: Workflow) -> None:
        self._workflow = workflow
        self.is_main_process: bool = workflow.is_main_process  # False if started for a single job
        self.is_module: bool = not workflow.modifier.is_main_snakefile()
        self.configfiles = list(map(Path, workflow.configfiles))
        self.has_configfile_option = bool(workflow.config_settings.configfiles)
        self.cores: int | None = workflow.resource_settings.cores
        self.has_remote_storage = workflow.storage_registry.default_storage_provider is not None

    def config_option(self, key: str) -> tuple[str | None, object]:
        """Return a value of `--config` as it was typed, and as Snakemake parsed it."""
        settings = self._workflow.config_settings
        return config_entries(settings.config_args).get(key), settings.config.get(key)

    @cached_property
    def mode(self) -> RunMode:
        """Snakemake knows this only after it has read the Snakefile."""
        return RunMode(self._workflow)

    @property
    def memory_limit(self) -> int | None:
        limits = self._workflow.global_resources
        return int(limits["mem_mb"].value) if "mem_mb" in limits else None

    def limit_memory(self, megabytes: int) -> None:
        self._workflow.register_resource("mem_mb", megabytes)

    def run_jobs_in_threads(self) -> None:
        """Act as `--force-use-threads`. Otherwise each job spends 3 s starting a Snakemake."""
        for job in self._workflow.dag.needrun_jobs():
            self._workflow.scheduler.get_executor(job).use_threads = True
        if self._workflow.local_exec:
            # The limiter protects a cluster's queue, and its timers would delay the exit.
            self._workflow.scheduler.job_rate_limiter = None

    def export_to_jobs(self, variable: str, value: str) -> None:
        os.environ[variable] = value
        self._workflow.register_envvars(variable)

    def upload(self, path: str, local_copy: Path | None = None) -> None:
        """Copy a file to the remote storage, if there is one."""
        if self.has_remote_storage:
            self._stored(path, local_copy or Path(path)).store_object()

    def download(self, path: str, local_copy: Path | None = None) -> None:
        """Copy a file from the remote storage, if it is there. The copy keeps the file's time."""
        local_copy = local_copy or Path(path)
        if self.has_remote_storage and (stored := self._stored(path, local_copy)).exists():
            local_copy.parent.mkdir(parents=True, exist_ok=True)
            stored.retrieve_object()
            os.utime(local_copy, (stored.mtime(),) * 2)

    def _stored(self, path: str, local_copy: Path) -> "StorageObjectBase":
        """Return the object in which remote storage would keep an output with this path."""
        prefix = self._workflow.storage_settings.default_storage_prefix
        prefix += "/" if prefix and not prefix.endswith("/") else ""
        provider = self._workflow.storage_registry.default_storage_provider
        stored = provider.object(prefix + os.path.normpath(path))
        stored.set_local_path(local_copy)
        return stored


class DeclaredRules:
    """reviewfit's rules as the workflow finally has them, after any `use rule ... with:`.

    Rules go by their names in reviewfit's Snakefile, whatever a parent workflow calls them. An
    override comes after that file is read, so only `default_paths` may be used before Snakemake
    builds its DAG.
    """

    def __init__(self, rules: Rules, workflow: Workflow, folder: str) -> None:
        self._defaults: dict[str, RuleProxy] = {name: getattr(rules, name) for name in STAGES}
        self._workflow, self._folder = workflow, folder
        self._module = workflow.modifier.globals["__name__"]

    def inputs(self, rule: str) -> list[object]:
        return list(self._final[rule].rule.input)

    @cached_property
    def default_paths(self) -> OutputPaths:
        return self._paths(self._defaults)

    @cached_property
    def paths(self) -> OutputPaths:
        return self._paths(self._final)

    def identify(self, output: IOFile) -> tuple[str, str]:
        """Return RULE and NAME for `rules.RULE.output.NAME`."""
        position, outputs = _position(output.rule), RuleProxy(output.rule).output
        rule = next(name for name in self._final if _position(self._final[name].rule) == position)
        return rule, next(name for name, path in outputs.items() if str(path) == str(output))

    def file(self, rule: str, name: str, node: str) -> IOFile:
        """Return one output of a node, in the form that an input function must return."""
        pattern = self._final[rule].output.get(name)
        if pattern is None:
            raise missing_name_error(rule, "output", name)
        return pattern.apply_wildcards({"node": node})

    def run_locally(self, *rules: str) -> None:
        self._workflow.localrules(*(self._final[name].rule.name for name in rules))

    def is_forced(self, key: NodeKey) -> bool:
        """Return True if an option such as `--forcerun` names the node's rule or its files."""
        if self._final[key[0]].rule in self._workflow.dag.forcerules:
            return True
        return bool(self._forced_files) and not self._forced_files.isdisjoint(self._products(key))

    def force(self, key: NodeKey) -> None:
        """Make Snakemake run a node although its outputs exist, if the targets need them."""
        self._workflow.dag.forcefiles.update(self._products(key))

    def scheduled_nodes(self) -> list[NodeKey]:
        """Return the nodes that Snakemake has run in this process, or is going to run."""
        names = {proxy.rule: name for name, proxy in self._final.items()}
        jobs = self._workflow.dag.needrun_jobs(exclude_finished=False)
        return [(names[j.rule], j.wildcards.get("node", "")) for j in jobs if j.rule in names]

    def take_over_until(self, is_planned: Callable[[], bool]) -> None:
        """Apply `--until` in Snakemake's place, which has two faults for these rules.

        It never starts a job that depends on another job of a named rule, as a refit does. And it
        finds no jobs of rules whose nodes are only planned after a checkpoint.
        """
        dag = self._workflow.dag
        rules, files = set(dag.untilrules), set(dag.untilfiles)
        must_wait = any(proxy.rule.name in rules for proxy in self._final.values())

        def set_targets() -> None:
            if (rules or files) and (is_planned() or not must_wait):
                named = (job for job in dag.jobs if job.rule.name in rules)
                dag.targetjobs = {*named, *(job for job in dag.jobs if files & set(job.output))}
                dag.targetfiles.update(file for job in dag.targetjobs for file in job.output)

        dag.untilrules, dag.untilfiles, dag.set_until_jobs = set(), set(), set_targets

    @cached_property
    def _forced_files(self) -> frozenset[str]:
        """The files that the user forced. `is_forced` reads this before `force` adds to them."""
        return frozenset(self._workflow.dag.forcefiles)

    def _products(self, key: NodeKey) -> list[IOFile]:
        """Return a node's outputs as its job has them. Under remote storage, they are copies."""
        return [file.apply_wildcards({"node": key[1]}) for file in self._final[key[0]].rule.output]

    @cached_property
    def _final(self) -> dict[str, RuleProxy]:
        """Snakemake applies an override by reading the same lines of the same module again."""
        by_position: dict[tuple[str, int], Rule] = {}
        for rule in self._workflow.rules:
            if rule.module_globals["__name__"] == self._module:
                by_position.setdefault(_position(rule), rule)
        return {
            name: RuleProxy(by_position.get(_position(default.rule), default.rule))
            for name, default in self._defaults.items()
        }

    def _paths(self, rules: dict[str, RuleProxy]) -> OutputPaths:
        outputs = {
            rule: {name: str(path) for name, path in proxy.output.items()}
            for rule, proxy in rules.items()
        }
        logs = {
            rule: str(strip_wildcard_constraints(proxy.rule.log[0]))
            for rule, proxy in rules.items()
        }
        staged = os.path.dirname(self._defaults["summary"].output.csv) or "."
        return OutputPaths(self._folder, staged, outputs, logs)


def _position(rule: Rule) -> tuple[str, int]:
    """Return where a rule is written, which identifies it under any name."""
    return rule.snakefile, rule.lineno
