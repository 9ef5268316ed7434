"""Sending the plan and the receipts through Snakemake's remote storage.

A job without a shared file system cannot see the user's data, and so cannot make the plan. Its log
is also lost with its folder. Without `--default-storage-provider`, this module does nothing.
"""

import hashlib
import os
import pickle
import tempfile
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from reviewfit.errors import UserError
from reviewfit.workflow.engine.internals import WorkflowState
from reviewfit.workflow.plan.nodes import DIGEST_LENGTH, Nodes
from reviewfit.workflow.plan.survey import Survey

_PARALLEL_REQUESTS = 8


class Storage:
    def __init__(self, workflow: WorkflowState, folder: Path) -> None:
        self._workflow, self._folder = workflow, folder
        # A job finds the SHA-256 of its plan in this variable. Each study has one of its own.
        self._variable = f"REVIEWFIT_PLAN_{_sha256(os.fsencode(folder))[:DIGEST_LENGTH].upper()}"

    def send_plan(self, infos: Survey, nodes: Nodes) -> None:
        if self._workflow.has_remote_storage:
            content = pickle.dumps((infos, nodes))
            with tempfile.NamedTemporaryFile() as file:
                copy, path = Path(file.name), self._plan_path(_sha256(content))
                copy.write_bytes(content)
                self._workflow.storage_object(path, copy).store_object()
            self._workflow.export_to_jobs(self._variable, _sha256(content))

    def receive_plan(self) -> tuple[Survey, Nodes] | None:
        """In a Snakemake that was started for one job, return the plan of the run behind it."""
        sha256 = os.environ.get(self._variable)
        if not (self._workflow.has_remote_storage and sha256) or self._workflow.is_main_process:
            return None
        with tempfile.TemporaryDirectory() as scratch:
            copy = Path(scratch, "plan")
            stored = self._workflow.storage_object(self._plan_path(sha256), copy)
            if stored.exists():
                stored.retrieve_object()
            if not copy.exists() or _sha256(content := copy.read_bytes()) != sha256:
                raise UserError(f"The plan in {stored.print_query} is gone or changed. Run again.")
        plan: tuple[Survey, Nodes] = pickle.loads(content)
        return plan

    def send_receipt(self, log: str) -> None:
        if self._workflow.has_remote_storage:
            self._workflow.storage_object(log, Path(log)).store_object()

    def fetch_receipts(self, logs: Iterable[str]) -> None:
        """Copy receipts to the local folder. They keep their times, which tell new from old."""

        def fetch(log: str) -> None:
            if (stored := self._workflow.storage_object(log, Path(log))).exists():
                Path(log).parent.mkdir(parents=True, exist_ok=True)
                stored.retrieve_object()
                os.utime(log, (stored.mtime(),) * 2)

        if self._workflow.has_remote_storage:
            with ThreadPoolExecutor(_PARALLEL_REQUESTS) as threads:
                list(threads.map(fetch, logs))

    def _plan_path(self, sha256: str) -> str:
        return str(self._folder / "nodes" / "plan" / f"{sha256[:DIGEST_LENGTH]}.pickle")


def _sha256(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()
