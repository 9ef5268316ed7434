"""A Snakemake logger that shows progress: a bar on a terminal, and else a line for each step."""

import logging
import sys

from snakemake_interface_logger_plugins.base import LogHandlerBase
from snakemake_interface_logger_plugins.common import LogEvent
from tqdm import tqdm

from reviewfit.workflow.session import current_session

_BAR = "{percentage:3.0f}%|{bar:20}| {n}/{total} {elapsed} {desc}"


class LogHandler(LogHandlerBase):  # type: ignore[misc]
    """Errors are not shown here: the run ends with a sentence for each."""

    writes_to_stream = True
    writes_to_file = has_filter = has_formatter = needs_rulegraph = False

    def __post_init__(self) -> None:
        self._session = current_session()
        self._running: dict[int, str] = {}  # each job's title, by its id
        self._finished = ""
        self._bar: tqdm[None] | None = None

    def emit(self, record: logging.LogRecord) -> None:
        event, fields = getattr(record, "event", None), vars(record)
        if record.levelno >= logging.ERROR or event == LogEvent.WORKFLOW_STARTED:
            return
        if self._session.full_log:
            if (text := self.format(record)) not in ("", "None"):
                print(text, file=sys.stdout if self.common_settings.stdout else sys.stderr)
        elif event == LogEvent.RUN_INFO and sys.stderr.isatty():
            self._bar = tqdm(total=fields["stats"]["total"], bar_format=_BAR, leave=False)
        elif event == LogEvent.JOB_INFO:
            self._running[fields["jobid"]] = self._title(fields["rule_name"], fields["wildcards"])
            self._describe(", ".join(self._running.values()))
        elif event == LogEvent.JOB_FINISHED:
            self._finished = self._running.pop(fields["job_id"], "")
        elif event == LogEvent.PROGRESS:
            self._step(fields["done"], fields["total"])
        elif "job_progress" in fields and self._bar is not None:
            self._describe(record.getMessage().strip())
        elif "job_progress" in fields or record.levelno == logging.WARNING:
            tqdm.write(record.getMessage(), file=sys.stderr)

    def _title(self, rule: str, wildcards: dict[str, str]) -> str:
        """Empty for `all`, which is no step."""
        plan = self._session.plan
        node = plan and plan.nodes.get((rule, wildcards.get("node", "")))
        return node.title if node else ""

    def _describe(self, text: str) -> None:
        if self._bar is not None:
            self._bar.set_description_str(text)

    def _step(self, done: int, total: int) -> None:
        if self._bar is not None:
            self._bar.update(done - self._bar.n)
            if done == total:
                self.close()
        elif self._finished:
            print(f"[{done:>{len(str(total))}}/{total}] {self._finished}", file=sys.stderr)

    def close(self) -> None:
        if self._bar is not None:
            self._bar.close()
        super().close()
