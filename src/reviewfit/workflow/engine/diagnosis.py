"""Explaining why a run failed, from the errors that Snakemake logged."""

import logging
import sys
from collections.abc import Iterator

from snakemake.exceptions import MissingRuleException
from snakemake_interface_logger_plugins.common import LogEvent

from reviewfit.errors import UserError, suggestion
from reviewfit.workflow.engine.failures import system_error
from reviewfit.workflow.folder.paths import Plan
from reviewfit.workflow.plan.table import STAGES


class ErrorLog(logging.Filter):
    """Collects errors. As a log filter, it runs while their exceptions are still being handled."""

    def __init__(self) -> None:
        super().__init__()
        self._explanations: list[str] = []
        self._failed_rules: list[str] = []
        self._messages: list[str] = []  # Snakemake's own
        self._rule_is_missing = False

    def filter(self, record: logging.LogRecord) -> bool:
        fields = vars(record)
        if "user_error" in fields:
            self._explanations.append(fields["user_error"])
        elif fields.get("event") == LogEvent.JOB_ERROR:
            self._failed_rules.append(fields["rule_name"])
        elif record.levelno >= logging.ERROR:
            self.add(record.getMessage(), sys.exception())
        return True

    def add(self, message: str, error: BaseException | None) -> None:
        self._messages.append(message)
        for cause in _causes(error):
            if isinstance(cause, UserError):
                self._explanations.append(str(cause))
                return
            if isinstance(cause, OSError) and (explanation := system_error(cause)):
                self._explanations.append(explanation)
                return
            self._rule_is_missing |= isinstance(cause, MissingRuleException)

    def explain(self, plan: Plan | None, targets: list[str]) -> str:
        """Return the message. `targets` are the rules and files that the command named."""
        if self._explanations:
            return "\nError: ".join(dict.fromkeys(self._explanations))
        known = ["all", *STAGES, *(plan.files if plan else [])]
        if self._rule_is_missing and (unknown := [t for t in targets if t not in known]):
            return f"`{unknown[0]}` is neither a rule nor a file of this study." + (
                suggestion(unknown[0], known) or " `--list-rules` and `--summary` show those."
            )
        first_error = self._messages[0].strip() if self._messages else "nothing"
        if self._failed_rules:
            return (
                f"A job of the rule `{self._failed_rules[0]}` ended without saying why. On a "
                "cluster that is most often its limit of memory or time: raise it with "
                f"`--set-resources`. The whole log is under .snakemake/log. "
                f"Snakemake says: {first_error}"
            )
        return f"Snakemake says: {first_error}"


def _causes(error: BaseException | None) -> Iterator[BaseException]:
    while error is not None:
        yield error
        if isinstance(error, BaseExceptionGroup):
            yield from _causes(error.exceptions[0])
        error = error.__cause__ or error.__context__
