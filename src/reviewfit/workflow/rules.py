"""What the Snakefile's rules ask of the plan: a node's parents, spec and resources, and its job."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

from snakemake.common import Rules
from snakemake.io import _IOFile as IOFile
from snakemake.io import ancient, local
from snakemake.iocontainers import Namedlist, Wildcards
from snakemake.logging import logger
from snakemake.settings.types import SharedFSUsage
from snakemake.workflow import Workflow

from reviewfit.config.choices import FIGURE_FORMATS
from reviewfit.config.grid import read_study
from reviewfit.config.values import as_list
from reviewfit.errors import UserError, suggestion
from reviewfit.workflow import machine, resources
from reviewfit.workflow.code import code_versions
from reviewfit.workflow.dag import build_dag
from reviewfit.workflow.declared import DeclaredRules
from reviewfit.workflow.digests import DigestCache
from reviewfit.workflow.failures import job_error
from reviewfit.workflow.fold_names import fold_names
from reviewfit.workflow.given_config import spelled_as_given
from reviewfit.workflow.hooks import Hooks, as_workflow_error
from reviewfit.workflow.job import Job
from reviewfit.workflow.nodes import MODEL_RULES, Node, digest
from reviewfit.workflow.outputs import NODE, Plan
from reviewfit.workflow.ownership import refuse_harm
from reviewfit.workflow.pool import POOL
from reviewfit.workflow.receipts import Receipt
from reviewfit.workflow.reruns import Reruns
from reviewfit.workflow.session import current_session
from reviewfit.workflow.storage import Planned, Storage
from reviewfit.workflow.survey import survey

_READERS = ("read", "external")  # of the user's data
_DATA_CHANGED = (
    "The data changed while the study was reading it. Run again. If a rule makes the file, give "
    "its dataset `generated: true`."
)


@dataclass
class _Parents:
    """An input function: one output of each of a node's parents from some rules."""

    study: "StudyRules"
    outputs: Sequence[IOFile | Callable[[], IOFile]]
    single: bool
    consumer: str = ""  # the rule that it is an input of; `bind` sets it

    def __call__(self, wildcards: Wildcards) -> list[IOFile] | IOFile:
        node = self.study.node(self.consumer, wildcards)
        outputs = (output if isinstance(output, str) else output() for output in self.outputs)
        files = [file for output in outputs for file in self.study.parent_files(node, output)]
        return files[0] if self.single else files


class StudyRules:
    def __init__(self, config: Mapping[str, object], workflow: Workflow) -> None:
        self._workflow, self._session = workflow, current_session()
        with as_workflow_error():
            self.config = read_study(spelled_as_given(config, workflow))
            self._cache = DigestCache()
            self.folder = Path(self.config.output)
            self._storage = Storage(workflow, self.folder)
            self._versions = code_versions(self._cache)
            received = self._storage.received_plan()
            self._found, self.nodes = received or self._look_and_plan()
            self._cache.save()
        self._sees_data = received is None
        self._every_ngram = any(p.ngrams > 1 and p.min_df == 1 for p in self.config.points)
        self._alike = Counter(rule for rule, _ in self.nodes)
        self._alone = workflow.is_main_process and workflow.modifier.is_main_snakefile()

    def _look_and_plan(self) -> Planned:
        found = survey(self.config, self._cache)
        folds = fold_names(self.config, found, self._cache, self._versions["read"])
        return found, build_dag(self.config, found, folds)

    def bind(self, rules: Rules) -> None:
        """Call it after the last rule. It refuses a study that would harm a file."""
        self._rules = DeclaredRules(rules, self._workflow, str(self.folder))
        for rule, function in self._rules.input_functions():
            if isinstance(function, _Parents) and function.study is self:
                function.consumer = rule
        self.hooks = Hooks(self._workflow, self._plan, self._storage)
        if self._workflow.is_main_process:
            self._session.plan = Plan(self.config, self.nodes, self._rules.default_paths)
            with as_workflow_error():
                refuse_harm(self._session.plan)
                self._session.on_planned(self._session.plan)

    def _plan(self) -> Plan:
        return Plan(self.config, self.nodes, self._rules.paths)

    def node(self, rule: str, wildcards: Wildcards) -> Node:
        name = wildcards.get("node", "")
        if (rule, name) not in self.nodes:
            names = [own for of_rule, own in self.nodes if of_rule == rule]
            raise UserError(f"This study has no `{rule}` node `{name}`.{suggestion(name, names)}")
        return self.nodes[rule, name]

    # Inputs

    def parent(self, output: IOFile) -> _Parents:
        """The file `rules.RULE.output.NAME` of the node's one parent from that rule."""
        return _Parents(self, [output], single=True)

    def parents(self, *outputs: IOFile | Callable[[], IOFile]) -> _Parents:
        """The same for any number of parents. A lambda gives this or a later rule's output."""
        return _Parents(self, outputs, single=False)

    def parent_files(self, node: Node, output: IOFile) -> list[IOFile]:
        rule, name = self._rules.identify(output)
        files = [self._rules.file(rule, name, parent) for parent in node.parents.get(rule, [])]
        return ancient(files) if self._reruns.stands(node) else files

    def data_of(self, rule: str) -> Callable[[Wildcards], list[str]]:
        """The user's files. Their content is in the node's name, so their times do not count."""
        generated = {found.input for found in self._found.values() if found.open_ended}

        def data(wildcards: Wildcards) -> list[str]:
            node = self.node(rule, wildcards)
            self._reruns.force_if_out_of_date(node)
            return [path if path in generated else ancient(local(path)) for path in node.data]

        return data

    def targets(self, wildcards: Wildcards) -> list[IOFile]:
        """Every node's outputs, so that a deleted one is made again."""
        for node in self.nodes.values():
            self._reruns.force_if_out_of_date(node)
        outputs = self._rules.paths.outputs
        return [self._rules.file(rule, name, n) for rule, n in self.nodes for name in outputs[rule]]

    def models(self, wildcards: Wildcards) -> list[IOFile]:
        """The model of every row of summary.csv, as an input function for a rule of the user's."""
        models = [key for key in self.nodes if key[0] in MODEL_RULES]
        shown = [(rule, name) for rule, name in models if ("evaluate", name) in self.nodes]
        return [self._rules.file(rule, "model", name) for rule, name in shown]

    @cached_property
    def _reruns(self) -> Reruns:
        """Input functions use it, as nothing else of ours runs while the DAG is being built."""
        self._limit_memory()
        if self._workflow.is_main_process:
            self._storage.fetch_receipts(self._plan().logs)
            if self._on_cluster:
                self._storage.send_plan((self._found, self.nodes))
                self._keep_readers_here()
        return Reruns(self.nodes, self._rules, self._workflow, self._fingerprint)

    def _keep_readers_here(self) -> None:
        """Snakemake keeps a job here if no other machine sees its input. But a glob is no input."""
        shared = SharedFSUsage.INPUT_OUTPUT in self._workflow.storage_settings.shared_fs_usage
        if not shared and any(found.sha256 and not found.input for found in self._found.values()):
            self._workflow.localrules(*(self._rules.rule(name).name for name in _READERS))

    def _fingerprint(self, node: Node) -> str:
        return digest([node.digest, node.spec, self._versions[node.rule]])

    # Outputs

    def images(self, folder: str, flag: Callable[..., Path], **how: str) -> dict[str, Path]:
        """A figure's file in each format, the first of them flagged for Snakemake's own report.

        Our page needs an SVG, even if the user does not.
        """
        formats = sorted(self.config.figures.formats, key=FIGURE_FORMATS.index)
        files: dict[str, Path] = {
            format: self.folder / folder / f"{NODE}.{format}" for format in formats
        }
        files[formats[0]] = flag(files[formats[0]], **how)
        return {"svg": self.folder / "nodes" / folder / f"{NODE}.svg", **files}

    # Parameters and resources

    def spec_of(self, rule: str) -> Callable[[Wildcards], object]:
        return lambda wildcards: self.node(rule, wildcards).spec

    def code_of(self, rule: str) -> str:
        return self._versions[rule]

    def threads_of(self, rule: str) -> Callable[[Wildcards], int]:
        def threads(wildcards: Wildcards) -> int:
            return resources.threads(self.node(rule, wildcards), self._alike[rule], self._cores)

        return threads

    def resources_of(self, rule: str) -> dict[str, Callable[[Wildcards, int], int]]:
        def demand(name: str) -> Callable[[Wildcards, int], int]:
            return lambda wildcards, attempt: self._demands(rule, wildcards, attempt)[name]

        return {name: demand(name) for name in ("mem_mb", "disk_mb", "runtime")}

    def _demands(self, rule: str, wildcards: Wildcards, attempt: int) -> dict[str, int]:
        """An estimate above the limit on memory would keep the job from ever starting."""
        self._limit_memory()
        node, threads = self.node(rule, wildcards), self.threads_of(rule)(wildcards)
        estimate = resources.demands(node, self._every_ngram, threads)
        demands, limits = resources.on_attempt(estimate, attempt), self._workflow.global_resources
        if "mem_mb" in limits:
            demands["mem_mb"] = min(demands["mem_mb"], int(limits["mem_mb"].value))
        return demands

    def _limit_memory(self) -> None:
        """On one machine, let Snakemake start only as many jobs as fit in memory."""
        if self._alone and not self._on_cluster and "mem_mb" not in self._workflow.global_resources:
            self._workflow.register_resource("mem_mb", machine.usable_megabytes())

    @cached_property
    def _cores(self) -> int:
        """A cluster job works out its threads again, and must arrive at what was asked for it."""
        return resources.CLUSTER_CORES if self._on_cluster else machine.cores()

    @property
    def _on_cluster(self) -> bool:
        """Snakemake chooses its executor only after it has read the Snakefile."""
        return bool(self._workflow.non_local_exec or self._workflow.remote_exec)

    # Jobs

    def run(
        self,
        rule: str,
        wildcards: Wildcards,
        input: Namedlist,
        output: Namedlist,
        params: Namedlist,
        threads: int,
        log: Namedlist,
    ) -> None:
        """Run the rule's stage on exactly these files, in a worker, and log its receipt."""
        node = self.node(rule, wildcards)
        job = Job(
            rule=rule,
            title=node.title,
            spec=params.spec,
            inputs={name: [Path(str(f)) for f in as_list(files)] for name, files in input.items()},
            outputs={name: Path(path) for name, path in output.items()},
            parents=node.parents,
            paths=self._rules.paths,
            threads=threads,
            secrets=self.config.secrets | self._session.secrets,
        )

        def progress(state: str) -> None:
            logger.info(f"  {node.title}: {state}", extra={"job_progress": True})

        if rule == "provenance":
            self._storage.fetch_receipts(self._plan().logs)
        receipt = POOL.run(job, progress)
        if rule in _READERS and self._sees_data and survey(self.config, self._cache) != self._found:
            receipt = Receipt(error=_DATA_CHANGED)
        if not receipt.error:
            receipt = replace(receipt, fingerprint=self._fingerprint(node))
        try:
            receipt.save(Path(log[0]))
            self._storage.send_receipt(str(log[0]))
        except OSError as error:
            receipt = Receipt(error=receipt.error or job_error(error, job))
        if receipt.error:
            self.hooks.errors.append(receipt.error)
            raise UserError(receipt.error)
