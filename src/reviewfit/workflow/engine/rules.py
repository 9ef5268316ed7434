"""What the Snakefile calls: each node's inputs, resources and job, and the run's hooks."""

import os
import shlex
import time
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

from snakemake.exceptions import WorkflowError
from snakemake.io import ancient, local
from snakemake.iocontainers import Namedlist, Wildcards
from snakemake.logging import logger

from reviewfit.config.choices import FIGURE_FORMATS
from reviewfit.config.grid import read_study
from reviewfit.config.values import as_list
from reviewfit.config.yaml_file import as_written
from reviewfit.errors import UserError
from reviewfit.paths import is_url
from reviewfit.workflow.engine.failures import job_error, system_error
from reviewfit.workflow.engine.internals import DeclaredRules, IOFile, WorkflowState, kept_with
from reviewfit.workflow.engine.invocation import Invocation
from reviewfit.workflow.engine.schedule import READERS, Schedule
from reviewfit.workflow.engine.workers import WORKERS, compile_missing_kernels
from reviewfit.workflow.folder.ownership import left_over, locked, refuse_harm, remove_partial_files
from reviewfit.workflow.folder.paths import CONFIG, NODE, Plan
from reviewfit.workflow.folder.reruns import Receipt, read_receipt
from reviewfit.workflow.plan import machine
from reviewfit.workflow.plan.nodes import MODEL_RULES, Node
from reviewfit.workflow.plan.table import STAGES, choose_threads, estimate_resources
from reviewfit.workflow.stages.job import Job

InputFunction = Callable[[Wildcards], list[IOFile]]

_CLUSTER_CORES = 32  # shared by a rule's jobs on a cluster, whose size Snakemake does not know
_DATA_CHANGED = (
    "The data changed while the study was reading it. Run again. If a rule makes the file, give "
    "its dataset `generated: true`."
)


def default_configfile(config: Mapping[str, object], workflow: object, here: Path) -> str | None:
    """Return the config file to read, unless `--configfile` or a parent workflow gave a config."""
    state = WorkflowState(workflow)
    if state.has_configfile_option or "datasets" in config:
        return None
    if Path(CONFIG).exists():
        return CONFIG
    return None if state.is_module else str(here / CONFIG)


def study_rules(config: Mapping[str, object], workflow: object) -> "StudyRules":
    """Return the study. Snakemake reads the Snakefile again for each `use rule ... with:`."""
    return kept_with(workflow, repr(config), lambda: StudyRules(config, workflow))


@contextmanager
def _as_workflow_error() -> Iterator[None]:
    """Turn the user's errors into a WorkflowError, which Snakemake shows without a traceback."""
    try:
        yield
    except (UserError, OSError) as error:
        message = system_error(error) if isinstance(error, OSError) else None
        raise WorkflowError(f"Error: {message or error}") from error


@dataclass(eq=False)
class _ParentFiles:
    """An input function that returns one output of each of a node's parents from some rules."""

    study: "StudyRules"
    outputs: Sequence[IOFile | Callable[[], IOFile]]
    single: bool

    @cached_property
    def consumer(self) -> str:
        """The rule that has this input."""
        return next(rule for rule in STAGES if self in self.study.rules.inputs(rule))

    @cached_property
    def names(self) -> list[tuple[str, str]]:
        """The rule and the name of each of the outputs."""
        outputs = (output if isinstance(output, str) else output() for output in self.outputs)
        return list(map(self.study.rules.identify, outputs))

    def __call__(self, wildcards: Wildcards) -> list[IOFile] | IOFile:
        files = self.study.parent_files(self.study.node(self.consumer, wildcards), self.names)
        return files[0] if self.single else files


class StudyRules:
    def __init__(self, config: Mapping[str, object], workflow: object) -> None:
        self._snakemake_workflow, self._workflow = workflow, WorkflowState(workflow)
        with _as_workflow_error():
            self.config = read_study(self._as_typed(config))
        self.folder = Path(self.config.output)
        self._ranks_every_ngram = any(p.ngrams > 1 and p.min_df == 1 for p in self.config.points)
        self._errors: list[str] = []  # of the jobs that failed in this process
        self._started, self._lock = time.time(), ExitStack()
        WORKERS.preloads = self._workflow.is_main_process  # it would not pay for a single job

    def _as_typed(self, config: Mapping[str, object]) -> dict[str, object]:
        """Undo Snakemake's parsing, which turns `data=2024_01` into a number, for example."""
        spelled = as_written(config, self._workflow.configfiles)
        for key in ("data", "output"):
            typed, parsed = self._workflow.config_option(key)
            if typed and config.get(key) == parsed:
                spelled[key] = typed
        return spelled

    def bind(self, rules: object, await_hashes: Callable[[], object]) -> None:
        """Plan the study, after the last rule. `await_hashes` calls the checkpoint's `get`."""
        if hasattr(self, "rules"):  # the Snakefile is being read again
            return
        self.rules = DeclaredRules(rules, self._snakemake_workflow, str(self.folder))
        with _as_workflow_error():
            self._schedule = Schedule(self.config, self._workflow, self.rules, await_hashes)
            if self._workflow.is_main_process:
                plan = Plan(self.config, self._schedule.nodes, self.rules.default_paths)
                Invocation.current.plan = plan
                refuse_harm(plan)
                Invocation.current.on_planned()

    def node(self, rule: str, wildcards: Wildcards) -> Node:
        return self._schedule.node(rule, wildcards.get("node", ""))

    # Inputs and outputs

    def parent(self, output: IOFile) -> _ParentFiles:
        """Return an input: the file `rules.RULE.output.NAME` of the node's one parent from RULE."""
        return _ParentFiles(self, [output], single=True)

    def parents(self, *outputs: IOFile | Callable[[], IOFile]) -> _ParentFiles:
        """Return such an input for any number of parents. Put a later rule in a lambda."""
        return _ParentFiles(self, outputs, single=False)

    def other_parents(self, rule: str) -> InputFunction:
        """Return an input: one file of each parent that the rule's other inputs do not cover."""

        def files(wildcards: Wildcards) -> list[IOFile]:
            node, outputs = self.node(rule, wildcards), self.rules.paths.outputs
            declared = (item for item in self.rules.inputs(rule) if isinstance(item, _ParentFiles))
            covered = {parent_rule for item in declared for parent_rule, _ in item.names}
            names = [(other, min(outputs[other])) for other in node.parents if other not in covered]
            return self.parent_files(node, names)

        return files

    def parent_files(self, node: Node, names: list[tuple[str, str]]) -> list[IOFile]:
        outputs = ((rule, name, node.parents.get(rule, [])) for rule, name in names)
        files = [self.rules.file(rule, name, p) for rule, name, parents in outputs for p in parents]
        return self._as_inputs(node, files)

    def data_of(self, rule: str) -> InputFunction:
        """Return an input: the user's files that the node reads."""

        def files(wildcards: Wildcards) -> list[IOFile]:
            node = self.node(rule, wildcards)
            generated = {info.input for info in self._schedule.infos.values() if not info.measured}
            paths = [path if path in generated else ancient(local(path)) for path in node.data]
            return self._as_inputs(node, paths)

        return files

    def _as_inputs(self, node: Node, files: list[IOFile]) -> list[IOFile]:
        """Mark the inputs of an up-to-date node as ancient, so that Snakemake ignores their times.

        Only Snakemake knows whether a rule of the user's will rewrite a file that is not hashed.
        """
        may_run = node.uses_unhashed_file or (node.rule, node.name) in self._schedule.running()
        return files if may_run else ancient(files)

    def targets(self, wildcards: Wildcards) -> list[IOFile]:
        """Return every node's outputs, so that a deleted file is made again."""
        nodes, outputs = self._schedule.final_nodes(), self.rules.paths.outputs
        return [self.rules.file(rule, name, node) for rule, node in nodes for name in outputs[rule]]

    def models(self, wildcards: Wildcards) -> list[IOFile]:
        """Return the model of every row of summary.csv. This is an input for the user's rules."""
        nodes = self._schedule.final_nodes()
        shown = [key for key in nodes if key[0] in MODEL_RULES and ("evaluate", key[1]) in nodes]
        return [self.rules.file(rule, "model", name) for rule, name in shown]

    def images(self, folder: str, flag: Callable[..., Path], **options: str) -> dict[str, Path]:
        """Return a figure's outputs by format. The first is flagged for Snakemake's own report."""
        formats = sorted(self.config.figures.formats, key=FIGURE_FORMATS.index)
        files: dict[str, Path] = {name: self.folder / folder / f"{NODE}.{name}" for name in formats}
        files[formats[0]] = flag(files[formats[0]], **options)
        # report.html needs an SVG file, even if the user has not asked for one.
        return {"svg": self.folder / "nodes" / folder / f"{NODE}.svg", **files}

    # Resources

    def threads_of(self, rule: str) -> Callable[[Wildcards], int]:
        def threads(wildcards: Wildcards) -> int:
            node = self.node(rule, wildcards)
            if rule == "fit" and self.config.dask == "local":  # one thread for each Dask worker
                return min(len(node.parents.get("count", ())), self._cores) or 1
            return choose_threads(node, self._jobs_by_rule[rule] or 1, self._cores)

        return threads

    def resources_of(self, rule: str) -> dict[str, Callable[[Wildcards, int], int]]:
        def resource(name: str) -> Callable[[Wildcards, int], int]:
            def amount(wildcards: Wildcards, attempt: int) -> int:
                node, threads = self.node(rule, wildcards), self.threads_of(rule)(wildcards)
                is_remote = self.config.dask not in (None, "local")
                every_ngram = self._ranks_every_ngram
                estimate = estimate_resources(node, every_ngram, threads, attempt, is_remote)[name]
                # A job that asks for more memory than the limit would never start.
                limit = self._workflow.memory_limit if name == "mem_mb" else None
                return min(estimate, limit or estimate)

            return amount

        return {name: resource(name) for name in ("mem_mb", "disk_mb", "runtime")}

    @cached_property
    def _jobs_by_rule(self) -> Counter[str]:
        """Count the jobs of this run. A cluster job sees only the plan, so there all count."""
        schedule = self._schedule
        is_known = schedule.is_final and not self._workflow.mode.on_cluster
        return Counter(rule for rule, _ in (schedule.running() if is_known else schedule.nodes))

    @cached_property
    def _cores(self) -> int:
        """A cluster job computes its threads again, and must get the number that was requested."""
        return _CLUSTER_CORES if self._workflow.mode.on_cluster else machine.cores()

    # Jobs

    def run(
        self,
        rule: str,
        wildcards: Wildcards,
        input: Namedlist,
        output: Namedlist,
        threads: int,
        log: Namedlist,
    ) -> None:
        """Run the rule's stage in a worker, on exactly these files, and write its receipt."""
        schedule, key = self._schedule, (rule, wildcards.get("node", ""))
        node = schedule.nodes[key]
        job = Job(
            rule=rule,
            title=node.title,
            spec=node.spec,
            inputs={name: [Path(str(f)) for f in as_list(files)] for name, files in input.items()},
            outputs={name: Path(path) for name, path in output.items()},
            parents=node.parents,
            paths=self.rules.paths,
            threads=threads,
            secrets=schedule.secrets,
            dask=self.config.dask,
        )

        def progress(state: str) -> None:
            logger.info(f"  {node.title}: {state}", extra={"job_progress": True})

        if rule == "provenance":
            schedule.fetch_receipts()
        receipt = WORKERS.run(job, progress)
        if rule in READERS and schedule.data_has_changed():
            receipt = Receipt(error=_DATA_CHANGED)
        if not receipt.error:
            receipt = replace(receipt, made_from=schedule.fingerprints[key])
        try:
            receipt.save(Path(log[0]))
            self._workflow.upload(str(log[0]))
        except OSError as error:
            receipt = Receipt(error=receipt.error or job_error(error, job))
        if receipt.error:
            self._errors.append(receipt.error)
            raise UserError(receipt.error)

    # Hooks

    def start(self) -> None:
        plan = self._schedule.plan
        # Snakemake does not call `fail` after an error here, so the lock is kept only on success.
        with _as_workflow_error(), ExitStack() as lock:
            lock.enter_context(locked(Path(plan.paths.folder)))
            remove_partial_files(plan)
            self._workflow.run_jobs_in_threads()
            Invocation.current.on_start()
            if not self._workflow.mode.is_touch:
                compile_missing_kernels(self._workflow.cores)
                self._check_dates()
                if self.config.dask and "fit" in dict(self.rules.scheduled_nodes()):
                    WORKERS.call("reviewfit.cluster:check", self.config.dask)
            self._lock = lock.pop_all()

    def _check_dates(self) -> None:
        for dataset in (self.config.datasets[name] for name in self.config.used_datasets):
            exists_already = not dataset.generated and not any(map(is_url, dataset.locations))
            if exists_already and (dataset.date or dataset.split.time):
                WORKERS.call("reviewfit.workflow.stages.preview:check_dates", dataset)

    def succeed(self) -> None:
        plan = self._schedule.plan
        with self._lock:
            if self._workflow.mode.is_touch:
                self._mark_up_to_date()
        Invocation.current.erase_bar()  # the log's thread may be a few events behind
        summary = plan.paths.of("summary", "")["text"]
        if self._is_new(summary) and not self._workflow.mode.is_touch:
            print("\n" + Path(summary).read_text(encoding="utf-8"), flush=True)
        if stale := left_over(plan):
            lines = [f"  {shlex.join(files)}" for files in stale.values()]
            heading = "These are left over from an earlier config. `reviewfit clean` deletes them:"
            print(heading, *lines, sep="\n", flush=True)

    def _mark_up_to_date(self) -> None:
        """Give the touched nodes their current fingerprints. Their checksums stay as they were."""
        paths = self.rules.paths
        for key in self.rules.scheduled_nodes():
            receipt, log = read_receipt(paths.log(*key)), paths.log(*key)
            if receipt or all(map(os.path.exists, paths.of(*key).values())):
                fingerprint = self._schedule.fingerprints[key]
                replace(receipt or Receipt(), made_from=fingerprint).save(Path(log))
                self._workflow.upload(log)

    def fail(self) -> None:
        """Repeat the failed jobs' messages, which Snakemake's own log has pushed off the screen."""
        self._lock.close()
        self._schedule.fetch_receipts()
        receipts = map(read_receipt, filter(self._is_new, self._schedule.plan.logs))
        elsewhere = [receipt.error for receipt in receipts if receipt]
        for error in dict.fromkeys(filter(None, [*self._errors, *elsewhere])):
            Invocation.current.errors.append(error)
            logger.error(f"\nError: {error}")

    def _is_new(self, path: str) -> bool:
        return os.path.isfile(path) and os.path.getmtime(path) >= self._started
