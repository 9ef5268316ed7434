"""Running a plan's nodes in this process, without writing a file. `reviewfit.fit` does this."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import cast

from reviewfit.compiled import ALL_THREADS
from reviewfit.progress import printed
from reviewfit.store import BatchStream
from reviewfit.workflow.plan.nodes import NodeKey, Nodes
from reviewfit.workflow.plan.table import STAGES
from reviewfit.workflow.stages.job import Savable, Spec, Step, Value

Outputs = dict[str, object]  # of one node, by name

# An input is the parents' output of the same name, except for these.
_OUTPUT_OF_INPUT = {"reports": "report", "dictionaries": "dictionary", "earlier": "scores"}


@dataclass(frozen=True, kw_only=True)
class _MemoryStep(Step[Spec]):
    parents: list[Outputs]
    outputs: Outputs = field(default_factory=dict)

    def load_all(self, name: str, load: Callable[[Path], Value]) -> list[Value]:
        output = _OUTPUT_OF_INPUT.get(name, name)
        return [cast(Value, parent[output]) for parent in self.parents if output in parent]

    def save(self, name: str, value: Savable) -> None:
        self.outputs[name] = value.collect() if isinstance(value, BatchStream) else value


def run_in_memory(nodes: Nodes, finished: Mapping[NodeKey, Outputs]) -> dict[NodeKey, Outputs]:
    """Run the nodes that are not yet `finished`, and return the outputs of all nodes."""
    results = dict(finished)
    for key, node in nodes.items():
        if key not in results:
            parents = [results[rule, n] for rule, names in node.parents.items() for n in names]
            step = _MemoryStep(rule=node.rule, spec=node.spec, parents=parents)
            if node.rule == "embed":  # the one step that is slow even for a few reviews
                step = replace(step, threads=ALL_THREADS, progress=printed("encoding"))
            step.run(STAGES[node.rule].module)
            results[key] = step.outputs
    return results
