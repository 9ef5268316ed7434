"""Blend the best fits of several experiments: save one model, and its scores with its report."""

from reviewfit.corpus.partition import Partition
from reviewfit.model.loading import load
from reviewfit.scoring.choice import Candidate, best_index
from reviewfit.scoring.evaluation import Evaluation
from reviewfit.training.blending import Member, fit_blend
from reviewfit.training.fit_report import FitResult
from reviewfit.workflow.job import Job
from reviewfit.workflow.specs import BlendSpec


def run(job: Job[BlendSpec]) -> None:
    models, scores = job.by_node("models", "fit"), job.by_node("scores", "fit")
    results = job.by_node("results", "evaluate")

    def candidate(node: str) -> list[Candidate]:
        return [FitResult.load(scores[node]).report.candidate(Evaluation.load(results[node]))]

    members = []
    for experiment, nodes in job.spec.members:
        best = nodes[best_index(list(map(candidate, nodes)), job.spec.metric)]
        (model,) = load(models[best]).members
        members.append(Member(experiment, best, model, FitResult.load(scores[best])))
    blend, result = fit_blend(members, Partition.load(job.input("parts")))
    blend.save(job.output("model"))
    result.save(job.output("scores"))
