"""A Snakemake logger that shows progress: a bar on a terminal, or a line for each job."""

import json
import logging
import sys
from pathlib import Path
from typing import TextIO

from pydantic import TypeAdapter
from snakemake_interface_logger_plugins.base import LogHandlerBase
from snakemake_interface_logger_plugins.common import LogEvent
from tqdm import tqdm

from reviewfit.workflow.engine.invocation import Invocation
from reviewfit.workflow.plan.nodes import Node

_BAR = "{percentage:3.0f}%|{bar:20}| {n}/{total} {elapsed} {desc}"


class LogHandler(LogHandlerBase):  # type: ignore[misc]
    """Errors are not shown here, because the run ends with a message for each."""

    writes_to_stream = True
    writes_to_file = has_filter = has_formatter = needs_rulegraph = False

    def __post_init__(self) -> None:
        self._invocation = Invocation.current
        self._running: dict[int, Node] = {}  # by the job's id
        self._finished = ""
        self._described: set[str] = set()
        self._bar: tqdm[None] | None = None

    def emit(self, record: logging.LogRecord) -> None:
        event, fields = getattr(record, "event", None), vars(record)
        if record.levelno >= logging.ERROR or event == LogEvent.WORKFLOW_STARTED:
            return
        if self._invocation.full_log:
            if (text := self.format(record)) not in ("", "None"):
                print(text, file=sys.stdout if self.common_settings.stdout else sys.stderr)
        elif event == LogEvent.RUN_INFO and sys.stderr.isatty() and self._bar is None:
            self._bar = tqdm(total=fields["stats"]["total"], bar_format=_BAR, leave=False)
            self._invocation.erase_bar = self._bar.close
        elif event == LogEvent.JOB_INFO:
            plan = self._invocation.plan
            key = fields["rule_name"], fields["wildcards"].get("node", "")
            if node := plan and plan.nodes.get(key):  # the rule `all` has none
                self._running[fields["jobid"]] = node
            self._describe(", ".join(node.title for node in self._running.values()))
        elif event == LogEvent.JOB_FINISHED:
            node = self._running.pop(fields["job_id"], None)
            self._finished = node.title if node else ""
            if node and node.rule == "split" and self._invocation.describes_on:
                self._print_reading(node, getattr(sys, self._invocation.describes_on))
        elif event == LogEvent.PROGRESS:
            self._step(fields["done"], fields["total"])
        elif "job_progress" in fields and self._bar is not None:
            self._describe(record.getMessage().strip())
        elif "job_progress" in fields or record.levelno == logging.WARNING:
            tqdm.write(record.getMessage(), file=sys.stderr)

    def _print_reading(self, split: Node, stream: TextIO) -> None:
        """Print how a dataset was read, after the first of its splits."""
        from reviewfit.corpus.accounting import Account
        from reviewfit.report.prose.reading import opening_text

        assert self._invocation.plan is not None
        report = Path(self._invocation.plan.paths.of("split", split.name)["report"])
        if split.dataset not in self._described and report.is_file():  # it may be in remote storage
            self._described.add(split.dataset)
            # `SplitReport.load` would import numba, which takes a second.
            stored = json.loads(report.read_bytes())["accounting"]
            account = TypeAdapter(Account).validate_python(stored)
            tqdm.write(opening_text(split.dataset, account), file=stream)
            stream.flush()

    def _describe(self, text: str) -> None:
        if self._bar is not None:
            self._bar.set_description_str(text)

    def _step(self, done: int, total: int) -> None:
        if self._bar is not None:
            self._bar.total = total  # it grows after a checkpoint
            self._bar.update(done - self._bar.n)
            if done == total:
                self.close()
        elif step := self._finished or "done" * (done == total):
            print(f"[{done:>{len(str(total))}}/{total}] {step}", file=sys.stderr)

    def close(self) -> None:
        if self._bar is not None:
            self._bar.close()
        super().close()
