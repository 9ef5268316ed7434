"""Why a run failed, in a sentence for each cause, from the errors that Snakemake logged."""

import logging
import sys
from collections.abc import Iterator

from snakemake.exceptions import MissingRuleException
from snakemake_interface_logger_plugins.common import LogEvent

from reviewfit.errors import UserError, suggestion
from reviewfit.workflow.code import RULES
from reviewfit.workflow.failures import system_error
from reviewfit.workflow.outputs import Plan


class ErrorLog(logging.Filter):
    """It lets every record pass. As a filter it runs while the exception is still being handled."""

    def __init__(self) -> None:
        super().__init__()
        self._sentences: list[str] = []
        self._failed_rules: list[str] = []
        self._messages: list[str] = []  # Snakemake's own
        self._rule_is_missing = False

    def filter(self, record: logging.LogRecord) -> bool:
        fields = vars(record)
        if "sentence" in fields:
            self._sentences.append(fields["sentence"])
        elif fields.get("event") == LogEvent.JOB_ERROR:
            self._failed_rules.append(fields["rule_name"])
        elif record.levelno >= logging.ERROR:
            self.add(record.getMessage(), sys.exception())
        return True

    def add(self, message: str, error: BaseException | None) -> None:
        self._messages.append(message)
        for cause in _causes(error):
            if isinstance(cause, UserError):
                self._sentences.append(str(cause))
                return
            if isinstance(cause, OSError) and (sentence := system_error(cause)):
                self._sentences.append(sentence)
                return
            self._rule_is_missing |= isinstance(cause, MissingRuleException)

    def explain(self, plan: Plan | None, targets: list[str]) -> str:
        """`targets` are the rules and files that the command named."""
        if self._sentences:
            return "\nError: ".join(dict.fromkeys(self._sentences))
        known = ["all", *RULES, *(plan.files if plan else [])]
        if self._rule_is_missing and (unknown := [t for t in targets if t not in known]):
            return f"`{unknown[0]}` is neither a rule nor a file of this study." + (
                suggestion(unknown[0], known) or " `--list-rules` and `--summary` show those."
            )
        said = self._messages[0].strip() if self._messages else "nothing"
        if self._failed_rules:
            return (
                f"A job of the rule `{self._failed_rules[0]}` ended without saying why. On a "
                "cluster that is most often its limit of memory or time: raise it with "
                f"`--set-resources`. The whole log is under .snakemake/log. "
                f"Snakemake says: {said}"
            )
        return f"Snakemake says: {said}"


def _causes(error: BaseException | None) -> Iterator[BaseException]:
    while error is not None:
        yield error
        if isinstance(error, BaseExceptionGroup):
            yield from _causes(error.exceptions[0])
        error = error.__cause__ or error.__context__
