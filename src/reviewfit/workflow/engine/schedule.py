"""A study's plan during one Snakemake run, and which of its nodes must run.

A study with a URL or generated reviews is planned twice. The first plan uses the hashes from the
previous run, if there are any. The final one is made after the checkpoint `hash_data`.
"""

import os
from functools import cached_property, partial

from snakemake.logging import logger

from reviewfit.config.grid import StudyConfig
from reviewfit.errors import UserError
from reviewfit.workflow.engine.context import current_context
from reviewfit.workflow.engine.internals import DeclaredRules, WorkflowState
from reviewfit.workflow.engine.storage import Storage
from reviewfit.workflow.engine.workers import WORKERS
from reviewfit.workflow.folder import reruns
from reviewfit.workflow.folder.paths import Plan
from reviewfit.workflow.folder.receipts import Facts, Receipt, read_receipt
from reviewfit.workflow.plan.code import code_versions
from reviewfit.workflow.plan.dag import build_dag
from reviewfit.workflow.plan.digests import DigestCache
from reviewfit.workflow.plan.nodes import Node, NodeKey
from reviewfit.workflow.plan.specs import DownloadSpec
from reviewfit.workflow.plan.survey import find_folds, late_locations, survey

READERS = ("read", "external")  # the rules that read the user's data
# The values of `--rerun-triggers` under which each part of a fingerprint is compared.
_TRIGGERS = {"data": {"mtime"}, "settings": {"params", "input"}, "code": {"code", "software_env"}}


class Schedule:
    def __init__(
        self, study: StudyConfig, workflow: WorkflowState, rules: DeclaredRules, storage: Storage
    ) -> None:
        self._study, self._workflow, self._rules, self._storage = study, workflow, rules, storage
        self._cache = DigestCache()
        self._versions = code_versions(self._cache)
        self._running: set[NodeKey] | None = None
        # A Snakemake that was started for one job comes after the checkpoint, or is its job.
        self.is_final = not (workflow.is_main_process and late_locations(study))
        self._is_received = False
        if received := storage.receive_plan():
            (self.infos, self.nodes), self._is_received = received, True
        else:
            self._make_plan()

    def _make_plan(self) -> None:
        self._late_hashes = self._read_late_hashes()
        self.infos = survey(self._study, self._cache, self._late_hashes, self.is_final)
        read_folds = partial(WORKERS.call, "reviewfit.io.reading:folds_in")
        folds = find_folds(self._study, self.infos, self._cache, self._versions["read"], read_folds)
        self.nodes = build_dag(self._study, self.infos, folds)
        self._cache.save()

    def _read_late_hashes(self) -> Facts:
        if not late_locations(self._study):
            return {}
        log = self._rules.default_paths.log("hash_data", "")
        self._storage.fetch_receipts([log])
        return (read_receipt(log) or Receipt()).facts

    def finalise(self) -> None:
        """Plan again, now that the checkpoint has hashed the data."""
        self.is_final, self._running = True, None
        vars(self).pop("fingerprints", None)
        self._make_plan()
        current_context().plan = self.plan

    @property
    def plan(self) -> Plan:
        return Plan(self._study, self.nodes, self._rules.paths)

    @property
    def has_all_hashes(self) -> bool:
        return all(self.infos[location].sha256 for location in late_locations(self._study))

    @cached_property
    def fingerprints(self) -> dict[NodeKey, reruns.Fingerprint]:
        return reruns.compute_fingerprints(self.nodes, self._versions)

    def data_has_changed(self) -> bool:
        """Return True if a local file is no longer the one that the nodes are named after."""
        if self._is_received:  # this process cannot see the files
            return False
        return survey(self._study, self._cache, self._late_hashes, self.is_final) != self.infos

    def running(self) -> set[NodeKey]:
        """Return the nodes that must run. The first call also tells Snakemake about them."""
        if self._running is None:
            self._running = self._decide() if self._workflow.is_main_process else set()
        return self._running

    def _decide(self) -> set[NodeKey]:
        self._storage.fetch_receipts(self.plan.logs)
        if self._workflow.on_cluster:
            self._storage.send_plan(self.infos, self.nodes)
            # Snakemake keeps a job on this machine if no other can see its input. But a glob is
            # not declared as an input.
            has_glob = any(i.measured and i.sha256 and not i.input for i in self.infos.values())
            if has_glob and not self._workflow.jobs_share_files:
                self._rules.run_locally(*READERS)
        requested = set(filter(self._rules.is_forced, self.nodes))
        settled = (key for key, node in self.nodes.items() if not self.awaits_hashes(node))
        due = set(filter(self._is_due, settled))
        self._cache.save()
        return reruns.nodes_to_run(self.nodes, due, requested)

    def awaits_hashes(self, node: Node) -> bool:
        return not self.is_final and node.uses_unhashed_file and node.rule != "hash_data"

    def _is_due(self, key: NodeKey) -> bool:
        """Return True if the node is out of date. Force it if its outputs would hide that."""
        paths, spec = self._rules.paths, self.nodes[key].spec
        outputs, receipt = paths.of(*key), read_receipt(paths.log(*key)) or Receipt()
        if self._workflow.has_remote_storage:  # there, only Snakemake looks at the files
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
            parts = [part for part, on in _TRIGGERS.items() if on & self._workflow.rerun_triggers]
            is_stale = any(receipt.made_from.get(p) != self.fingerprints[key][p] for p in parts)
        if damaged or is_stale:
            self._rules.force(key)
        return bool(damaged) or is_stale or not all(exist)

    def _url_has_changed(self, spec: DownloadSpec, receipt: Receipt) -> bool:
        """Ask the server, before the checkpoint. Without an answer, keep the copy and say so."""
        from reviewfit.io.download import has_changed

        if spec.sha256 or self.is_final or not self._workflow.executes or self._workflow.is_touch:
            return False
        url = (self._study.secrets | current_context().secrets).get(spec.url, spec.url)
        try:
            return has_changed(url, receipt.facts.get(spec.url, {}))
        except UserError as error:
            logger.warning(f"{error} The copy that was downloaded earlier is used.")
            return False
