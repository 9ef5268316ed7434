"""A study's plan during one Snakemake run, and which of its nodes must run.

A study with a URL or generated reviews is planned twice. The first plan uses the hashes from the
previous run, if there are any. The final one is made after the checkpoint `hash_data`.

A job without a shared file system cannot see the user's data, and so cannot make the plan. Its log
is also lost with its folder. Both therefore travel through Snakemake's remote storage.
"""

import os
import pickle
import tempfile
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import cached_property, partial
from hashlib import sha256
from pathlib import Path

from snakemake.logging import logger

from reviewfit.config.grid import StudyConfig
from reviewfit.errors import UserError, suggestion
from reviewfit.files import DigestCache
from reviewfit.workflow.engine.internals import DeclaredRules, WorkflowState
from reviewfit.workflow.engine.invocation import Invocation
from reviewfit.workflow.engine.workers import WORKERS
from reviewfit.workflow.folder import reruns
from reviewfit.workflow.folder.paths import Plan
from reviewfit.workflow.folder.reruns import Facts, Receipt, read_receipt
from reviewfit.workflow.plan import machine
from reviewfit.workflow.plan.code import code_versions
from reviewfit.workflow.plan.dag import build_dag
from reviewfit.workflow.plan.nodes import DIGEST_LENGTH, Node, NodeKey, Nodes, digest
from reviewfit.workflow.plan.specs import DownloadSpec
from reviewfit.workflow.plan.survey import find_folds, late_locations, survey

READERS = ("read", "external")  # the rules that read the user's data
# The values of `--rerun-triggers` under which each part of a fingerprint is compared.
_TRIGGERS = {"data": {"mtime"}, "settings": {"params", "input"}, "code": {"code", "software_env"}}
_PARALLEL_REQUESTS = 8


class Schedule:
    def __init__(
        self,
        study: StudyConfig,
        workflow: WorkflowState,
        rules: DeclaredRules,
        await_hashes: Callable[[], object],
    ) -> None:
        self.study, self.workflow, self.rules = study, workflow, rules
        self.secrets = study.secrets | Invocation.current.secrets
        self._await_hashes = await_hashes
        self._cache = DigestCache()
        self._versions = code_versions(self._cache)
        self._running: set[NodeKey] | None = None
        self._is_prepared = False
        # A Snakemake that was started for one job comes after the checkpoint, or is its job.
        self.is_final = not (workflow.is_main_process and late_locations(study))
        # Such a job finds the SHA-256 of its plan in this variable. Each study has one of its own.
        self._variable = f"REVIEWFIT_PLAN_{digest(str(Path(study.output))).upper()}"
        is_remote_job = workflow.has_remote_storage and not workflow.is_main_process
        self._is_received = is_remote_job and self._variable in os.environ
        if self._is_received:
            self._receive_plan(os.environ[self._variable])
        else:
            self._make_plan()

    def _make_plan(self) -> None:
        self._late_hashes: Facts = {}
        if late_locations(self.study):
            self.workflow.download(log := self.rules.default_paths.log("hash_data", ""))
            self._late_hashes = (read_receipt(log) or Receipt()).facts
        self.infos = survey(self.study, self._cache, self._late_hashes, self.is_final)
        read_folds = partial(WORKERS.call, "reviewfit.io.reading:folds_in")
        folds = find_folds(self.study, self.infos, self._cache, self._versions["read"], read_folds)
        self.nodes = build_dag(self.study, self.infos, folds)
        self._cache.save()

    def final_nodes(self) -> Nodes:
        """Return the study's nodes. Snakemake calls this through the rules as it builds its DAG.

        If the plan needs hashes from the checkpoint, this raises the exception that makes
        Snakemake run the checkpoint and then ask again.
        """
        self.running()
        if not self._is_settled():
            self._await_hashes()
            self.is_final, self._running = True, None
            vars(self).pop("fingerprints", None)
            self._make_plan()
            Invocation.current.plan = self.plan
            self.running()
        return self.nodes

    def _is_settled(self) -> bool:
        """Before the data exists, a dry run or `--dag` shows all jobs under provisional names."""
        runs_jobs = self.workflow.mode.executes and not self.workflow.mode.is_dry_run
        has_hashes = all(self.infos[location].sha256 for location in late_locations(self.study))
        return self.is_final or not (runs_jobs or has_hashes)

    def node(self, rule: str, name: str) -> Node:
        self.running()
        node = self.nodes.get((rule, name))
        if node is None or self._awaits_hashes(node):
            node = self.final_nodes().get((rule, name))
        if node is None:
            names = [other.name for other in self.nodes.values() if other.rule == rule]
            raise UserError(f"This study has no `{rule}` node `{name}`.{suggestion(name, names)}")
        return node

    @property
    def plan(self) -> Plan:
        return Plan(self.study, self.nodes, self.rules.paths)

    @cached_property
    def fingerprints(self) -> dict[NodeKey, reruns.Fingerprint]:
        return reruns.compute_fingerprints(self.nodes, self._versions)

    def data_has_changed(self) -> bool:
        """Return True if a local file is no longer the one that the nodes are named after."""
        if self._is_received:  # this process cannot see the files
            return False
        return survey(self.study, self._cache, self._late_hashes, self.is_final) != self.infos

    def running(self) -> set[NodeKey]:
        """Return the nodes that must run. The first call also tells Snakemake about them."""
        workflow = self.workflow
        if not self._is_prepared:
            self._is_prepared = True
            self.rules.take_over_until(self._is_settled)
            # On one machine, let Snakemake start only as many jobs as fit in memory.
            is_in_charge = workflow.is_main_process and not workflow.is_module
            if is_in_charge and not workflow.mode.on_cluster and workflow.memory_limit is None:
                workflow.limit_memory(machine.usable_megabytes())
        if self._running is None:
            self._running = self._decide() if workflow.is_main_process else set()
        return self._running

    def _decide(self) -> set[NodeKey]:
        self.fetch_receipts()
        if self.workflow.mode.on_cluster:
            self._send_plan()
            # Snakemake keeps a job on this machine if no other can see its input. But a glob is
            # not declared as an input.
            has_glob = any(i.measured and i.sha256 and not i.input for i in self.infos.values())
            if has_glob and not self.workflow.mode.shares_files:
                self.rules.run_locally(*READERS)
        requested = set(filter(self.rules.is_forced, self.nodes))
        settled = (key for key, node in self.nodes.items() if not self._awaits_hashes(node))
        due = set(filter(self._is_due, settled))
        self._cache.save()
        return reruns.nodes_to_run(self.nodes, due, requested)

    def _awaits_hashes(self, node: Node) -> bool:
        return not self.is_final and node.uses_unhashed_file and node.rule != "hash_data"

    def _is_due(self, key: NodeKey) -> bool:
        """Return True if the node is out of date. Force it if its outputs would hide that."""
        paths, spec = self.rules.paths, self.nodes[key].spec
        outputs, receipt = paths.of(*key), read_receipt(paths.log(*key)) or Receipt()
        if self.workflow.has_remote_storage:  # there, only Snakemake looks at the files
            exist, damaged = [bool(receipt.sizes) or not isinstance(spec, DownloadSpec)], []
        else:
            exist = list(map(os.path.exists, outputs.values()))
            damaged = reruns.damaged_files(receipt, outputs, self._cache)
        if not any(exist):
            return True
        for path in damaged:
            logger.warning(f"{path} is damaged, and must be made again.")
        if isinstance(spec, DownloadSpec):
            is_stale = self._url_has_changed(spec, receipt)
        else:
            triggers = self.workflow.mode.rerun_triggers
            parts = [part for part, names in _TRIGGERS.items() if names & triggers]
            is_stale = any(receipt.made_from.get(p) != self.fingerprints[key][p] for p in parts)
        if damaged or is_stale:
            self.rules.force(key)
        return bool(damaged) or is_stale or not all(exist)

    def _url_has_changed(self, spec: DownloadSpec, receipt: Receipt) -> bool:
        """Ask the server, before the checkpoint. Without an answer, keep the copy and say so."""
        from reviewfit.io.download import has_changed

        mode = self.workflow.mode
        if spec.sha256 or self.is_final or not mode.executes or mode.is_touch:
            return False
        try:
            url = self.secrets.get(spec.url, spec.url)
            return has_changed(url, receipt.facts.get(spec.url, {}))
        except UserError as error:
            logger.warning(f"{error} The copy that was downloaded earlier is used.")
            return False

    # Remote storage

    def fetch_receipts(self) -> None:
        if self.workflow.has_remote_storage:
            with ThreadPoolExecutor(_PARALLEL_REQUESTS) as threads:
                list(threads.map(self.workflow.download, self.plan.logs))

    def _send_plan(self) -> None:
        if self.workflow.has_remote_storage:
            content = pickle.dumps((self.infos, self.nodes))
            checksum = sha256(content).hexdigest()
            with tempfile.NamedTemporaryFile() as file:
                Path(file.name).write_bytes(content)
                self.workflow.upload(self._plan_path(checksum), Path(file.name))
            self.workflow.export_to_jobs(self._variable, checksum)

    def _receive_plan(self, checksum: str) -> None:
        with tempfile.TemporaryDirectory() as scratch:
            path, copy = self._plan_path(checksum), Path(scratch, "plan")
            self.workflow.download(path, copy)
            if not copy.exists() or sha256(content := copy.read_bytes()).hexdigest() != checksum:
                raise UserError(f"The plan {path} in the storage is gone or changed. Run again.")
        self.infos, self.nodes = pickle.loads(content)

    def _plan_path(self, checksum: str) -> str:
        return str(Path(self.study.output, "nodes", "plan", f"{checksum[:DIGEST_LENGTH]}.pickle"))
