"""Which jobs run again, where we know more than Snakemake can tell from the files' times."""

import os
from collections.abc import Callable

from snakemake.workflow import Workflow

from reviewfit.workflow.declared import DeclaredRules
from reviewfit.workflow.nodes import Node, Nodes
from reviewfit.workflow.receipts import read_receipt

_COSTLY = {
    *("tokenize", "copies", "vocab", "selection", "count"),
    *("fit", "blend", "evaluate", "condition", "sentences"),
}


class Reruns:
    """It works on Snakemake's DAG while that is being built."""

    def __init__(
        self,
        nodes: Nodes,
        rules: DeclaredRules,
        workflow: Workflow,
        fingerprint: Callable[[Node], str],
    ) -> None:
        self._nodes, self._rules, self._fingerprint = nodes, rules, fingerprint
        self._dag, self._decides = workflow.dag, workflow.is_main_process
        self._redone: dict[tuple[str, str], bool] = {}

    def stands(self, node: Node) -> bool:
        """Whether a node keeps its outputs though its inputs are newer, or are written again.

        Its name already fixes their content. It cannot stand below costly work that is done again:
        Snakemake overlooks a job that is due, if `ancient` inputs lie between it and one that runs.
        """
        return not self.force_if_out_of_date(node) and node.rule in _COSTLY and not node.open_ended

    def force_if_out_of_date(self, node: Node) -> bool:
        """Returns whether costly or forced work is done again, at this node or above it."""
        if not self._decides:  # this Snakemake was started for one job, as on a cluster
            return False
        key = node.rule, node.name
        if key not in self._redone:
            above = [
                self.force_if_out_of_date(self._nodes[rule, name])
                for rule, names in node.parents.items()
                for name in names
            ]
            products = self._rules.products(*key)
            asked = self._rules.rule(node.rule) in self._dag.forcerules
            asked |= not self._dag.forcefiles.isdisjoint(products)
            if out_of_date := self._is_out_of_date(node):
                self._dag.forcefiles.update(products)
            due = out_of_date or not all(map(os.path.exists, products))
            self._redone[key] = asked or any(above) or (due and node.rule in _COSTLY)
        return self._redone[key]

    def _is_out_of_date(self, node: Node) -> bool:
        """Snakemake's own records belong to a working folder, and may be deleted.

        The job's log stays with its outputs, and says what they were made from.
        """
        paths = self._rules.paths
        outputs = paths.of(node.rule, node.name)
        receipt = read_receipt(paths.log(node.rule, node.name))
        if receipt is None or not receipt.sizes:  # a digest in the name still vouches for it
            return node.has_fixed_name and any(map(os.path.exists, outputs.values()))
        stored = [(name, path) for name, path in outputs.items() if paths.is_stored(path)]
        truncated = any(receipt.finds_truncated(name, path) for name, path in stored)
        return truncated or receipt.fingerprint != self._fingerprint(node)
