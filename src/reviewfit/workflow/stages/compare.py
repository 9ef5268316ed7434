"""Gather an experiment's results, find its best points, and compare the others with them."""

import os
from itertools import starmap

from reviewfit.analysis.comparison import PointResult, Run, compare
from reviewfit.corpus.partition import SplitReport
from reviewfit.scoring.evaluation import Evaluation
from reviewfit.solvers.spectrum import Condition
from reviewfit.training.fit_report import FitResult
from reviewfit.workflow.job import Job
from reviewfit.workflow.specs import CompareSpec, RunSpec


def run(job: Job[CompareSpec]) -> None:
    scores = job.by_node("scores", "fit", "blend", "external")
    fits = {node: FitResult.load(path).report for node, path in scores.items()}
    results, conditions = job.by_node("results", "evaluate"), job.by_node("conditions", "condition")
    models = {
        node: os.path.relpath(job.paths.of(rule, node)["model"], job.paths.staged_folder)
        for rule in ("fit", "blend")
        for node in job.parents.get(rule, [])
    }

    def load(resample: int, nodes: RunSpec) -> Run:
        unpenalised = fits[nodes.unpenalised].weight_norm if nodes.unpenalised else None
        return Run(
            resample=resample,
            node=nodes.fit,
            model=models.get(nodes.fit),
            fit=fits[nodes.fit],
            evaluation=Evaluation.load(results[nodes.fit]),
            unpenalised_weight_norm=unpenalised,
            condition=Condition.load(conditions[nodes.condition]) if nodes.condition else None,
        )

    spec, reports = job.spec, job.by_node("splits", "split")
    points = [
        PointResult(own.settings, list(starmap(load, enumerate(own.runs))), own.name, own.baseline)
        for own in spec.points
    ]
    splits = {dataset: SplitReport.load(reports[node]) for dataset, node in spec.splits.items()}
    comparison = compare(spec.experiment, points, splits, spec.metric, spec.columns)
    comparison.save(job.output("comparison"))
