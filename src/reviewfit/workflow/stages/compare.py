"""Gather an experiment's results, find its best points, and compare the others with them."""

import os

from reviewfit.corpus.partition import SplitReport
from reviewfit.model.comparison import PointResult, Run, compare
from reviewfit.model.fit_report import FitResult
from reviewfit.scoring.evaluation import Evaluation
from reviewfit.solvers.spectrum import Condition
from reviewfit.workflow.job import Job
from reviewfit.workflow.specs import CompareSpec, RunSpec


def run(job: Job[CompareSpec]) -> None:
    scores = job.by_node("scores", "fit", "blend")
    fits = {node: FitResult.load(path).report for node, path in scores.items()}
    results, conditions = job.by_node("results", "evaluate"), job.by_node("conditions", "condition")

    def load(resample: int, nodes: RunSpec) -> Run:
        model = job.paths.of("blend" if fits[nodes.fit].members else "fit", nodes.fit)["model"]
        unpenalised = fits[nodes.unpenalised].weight_norm if nodes.unpenalised else None
        return Run(
            resample=resample,
            node=nodes.fit,
            model=os.path.relpath(model, job.paths.staged_folder),
            fit=fits[nodes.fit],
            evaluation=Evaluation.load(results[nodes.fit]),
            unpenalised_weight_norm=unpenalised,
            condition=Condition.load(conditions[nodes.condition]) if nodes.condition else None,
        )

    spec, reports = job.spec, job.by_node("splits", "split")
    points = [
        PointResult(keys, [load(*run) for run in enumerate(runs)]) for keys, runs in spec.points
    ]
    splits = {dataset: SplitReport.load(reports[node]) for dataset, node in spec.splits.items()}
    compare(spec.experiment, points, splits, spec.metric).save(job.output("comparison"))
