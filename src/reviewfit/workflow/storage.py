"""What travels through Snakemake's default storage beside the rules' own files.

A job without a shared file system cannot see the user's data, from which the plan is made, and its
log is lost with its folder. So the plan goes to the jobs this way, and their receipts come back.
"""

import hashlib
import os
import pickle
import tempfile
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import TYPE_CHECKING

from snakemake.workflow import Workflow

from reviewfit.errors import UserError
from reviewfit.workflow.nodes import DIGEST_LENGTH, Nodes
from reviewfit.workflow.survey import Found

if TYPE_CHECKING:
    from snakemake_interface_storage_plugins.storage_object import StorageObjectBase

Planned = tuple[dict[str, Found], Nodes]

_PLAN = "REVIEWFIT_PLAN"  # in a job's environment, for each study: the SHA-256 of its plan
_REQUESTS_AT_ONCE = 8


class Storage:
    """Without `--default-storage-provider`, nothing travels."""

    def __init__(self, workflow: Workflow, folder: Path) -> None:
        self._workflow, self._folder = workflow, folder
        self._provider = workflow.storage_registry.default_storage_provider
        self._variable = f"{_PLAN}_{_sha256(os.fsencode(folder))[:DIGEST_LENGTH].upper()}"

    def send_plan(self, planned: Planned) -> None:
        """Every executor passes a registered variable on to its jobs."""
        if self._provider:
            content = pickle.dumps(planned)
            with tempfile.NamedTemporaryFile() as file:
                Path(file.name).write_bytes(content)
                self._object(self._plan_path(_sha256(content)), Path(file.name)).store_object()
            os.environ[self._variable] = _sha256(content)
            self._workflow.register_envvars(self._variable)

    def received_plan(self) -> Planned | None:
        """In a Snakemake that was started for one job, the plan of the run that started it."""
        sha256 = os.environ.get(self._variable)
        if not (self._provider and sha256) or self._workflow.is_main_process:
            return None
        with tempfile.TemporaryDirectory() as scratch:
            copy = Path(scratch, "plan")
            stored = self._object(self._plan_path(sha256), copy)
            if stored.exists():
                stored.retrieve_object()
            if not copy.exists() or _sha256(content := copy.read_bytes()) != sha256:
                raise UserError(f"The plan in {stored.print_query} is gone or changed. Run again.")
        planned: Planned = pickle.loads(content)
        return planned

    def send_receipt(self, log: str) -> None:
        if self._provider:
            self._object(log, Path(log)).store_object()

    def fetch_receipts(self, logs: Iterable[str]) -> None:
        """Each keeps its time, which tells those of this run from older ones."""

        def fetch(log: str) -> None:
            if (stored := self._object(log, Path(log))).exists():
                Path(log).parent.mkdir(parents=True, exist_ok=True)
                stored.retrieve_object()
                os.utime(log, (stored.mtime(),) * 2)

        if self._provider:
            with ThreadPoolExecutor(_REQUESTS_AT_ONCE) as pool:
                list(pool.map(fetch, logs))

    def _plan_path(self, sha256: str) -> str:
        return str(self._folder / "nodes" / "plan" / f"{sha256[:DIGEST_LENGTH]}.pickle")

    def _object(self, path: str, copy: Path) -> "StorageObjectBase":
        """Where Snakemake would keep an output of this path."""
        prefix = self._workflow.storage_settings.default_storage_prefix
        prefix += "/" if prefix and not prefix.endswith("/") else ""
        stored = self._provider.object(prefix + os.path.normpath(path))
        stored.set_local_path(copy)
        return stored


def _sha256(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()
