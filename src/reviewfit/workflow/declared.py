"""The study's rules as the workflow finally has them, after any `use rule ... with:`."""

import os
from collections.abc import Iterator
from functools import cached_property

from snakemake.common import Rules
from snakemake.io import _IOFile as IOFile
from snakemake.io import strip_wildcard_constraints
from snakemake.rules import Rule, RuleProxy
from snakemake.workflow import Workflow

from reviewfit.workflow.code import RULES
from reviewfit.workflow.job import missing_name
from reviewfit.workflow.outputs import OutputPaths


class DeclaredRules:
    """Rules go by their names in our Snakefile, whatever a parent workflow calls them.

    An override comes after our Snakefile is read, so all but `default_paths` and `input_functions`
    must wait until Snakemake builds its DAG.
    """

    def __init__(self, rules: Rules, workflow: Workflow, folder: str) -> None:
        self._ours: dict[str, RuleProxy] = {name: getattr(rules, name) for name in RULES}
        self._workflow, self._folder = workflow, folder
        self._module = workflow.modifier.globals["__name__"]

    def input_functions(self) -> Iterator[tuple[str, object]]:
        for name, proxy in self._ours.items():
            yield from ((name, item) for item in proxy.rule.input if callable(item))

    @property
    def default_paths(self) -> OutputPaths:
        return self._paths(self._ours)

    @cached_property
    def paths(self) -> OutputPaths:
        return self._paths(self._final)

    def identify(self, output: IOFile) -> tuple[str, str]:
        """The rule and the name of `rules.RULE.output.NAME`."""
        return self._names[_lines_of(output.rule), str(output)]

    def file(self, rule: str, name: str, node: str) -> IOFile:
        """One output of a node, to be the input of another."""
        pattern = self._final[rule].output.get(name)
        if pattern is None:
            raise missing_name(rule, "output", name)
        return pattern.apply_wildcards({"node": node})

    def rule(self, name: str) -> Rule:
        return self._final[name].rule

    def products(self, rule: str, node: str) -> list[IOFile]:
        """A node's outputs as its job has them, which for remote storage are local copies."""
        return [file.apply_wildcards({"node": node}) for file in self.rule(rule).output]

    @cached_property
    def _names(self) -> dict[tuple[tuple[str, int], str], tuple[str, str]]:
        """A path alone does not tell: `fit` and `blend` both write to models/."""
        return {
            (_lines_of(self._ours[rule].rule), path): (rule, name)
            for rule, outputs in self.default_paths.outputs.items()
            for name, path in outputs.items()
        }

    @cached_property
    def _final(self) -> dict[str, RuleProxy]:
        """An override is the same lines of the same module, read again."""
        found: dict[tuple[str, int], Rule] = {}
        for rule in self._workflow.rules:
            if rule.module_globals["__name__"] == self._module:
                found.setdefault(_lines_of(rule), rule)
        return {
            name: RuleProxy(found.get(_lines_of(ours.rule), ours.rule))
            for name, ours in self._ours.items()
        }

    def _paths(self, rules: dict[str, RuleProxy]) -> OutputPaths:
        outputs = {
            rule: {name: str(path) for name, path in proxy.output.items()}
            for rule, proxy in rules.items()
        }
        logs = {
            rule: str(strip_wildcard_constraints(proxy.rule.log[0]))
            for rule, proxy in rules.items()
        }
        staged = os.path.dirname(self._ours["summary"].output.csv) or "."
        return OutputPaths(self._folder, staged, outputs, logs)


def _lines_of(rule: Rule) -> tuple[str, int]:
    """Where a rule is written, which holds under any name."""
    return rule.snakefile, rule.lineno
