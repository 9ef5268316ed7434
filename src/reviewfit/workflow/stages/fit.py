"""The stages of workflow/rules/fit.smk, which produce models, scores and metrics."""

from reviewfit.config.specs import DesignSpec, ExternalSpec, FitSpec
from reviewfit.corpus.partition import Partition
from reviewfit.features.selection import RankedTerms
from reviewfit.features.training_terms import Lexicon
from reviewfit.io.rows import TRAIN
from reviewfit.io.score_file import read_scores
from reviewfit.model.linear import LinearModel
from reviewfit.model.loading import load
from reviewfit.scoring.choice import Candidate, best_index
from reviewfit.scoring.evaluation import Evaluation
from reviewfit.solvers.spectrum import condition_number
from reviewfit.store import Batches, read_table
from reviewfit.training.blending import Member, fit_blend
from reviewfit.training.external import external_result
from reviewfit.training.fit_report import FitResult
from reviewfit.training.fitting import refit, train
from reviewfit.training.matrices import Matrices
from reviewfit.workflow.plan.specs import BlendSpec
from reviewfit.workflow.stages.job import Job, Step


def run_fit(step: Step[FitSpec]) -> None:
    spec = step.spec
    matrices, lexicon = _matrices(step, spec.design), step.load("words", Lexicon.load)
    # A refit builds on the point's first fit, and `lambda: auto` on its fit without a penalty.
    earlier = step.load_optional("earlier", FitResult.load)
    if earlier and spec.design.rows.with_validation:
        model, result = refit(matrices, lexicon, spec, earlier, step.progress)
    else:
        unpenalised = earlier.report if earlier else None
        model, result = train(matrices, lexicon, spec, unpenalised, step.progress)
    step.save("model", model)
    step.save("scores", result)


def _matrices(step: Step[object], spec: DesignSpec) -> Matrices:
    # Each shard is mapped into memory whole, so that all fits share one copy of the counts.
    shards = step.load_all("counts", lambda path: Batches.of(read_table(path)))
    partition, ranking = step.load("parts", Partition.load), step.load("ranking", RankedTerms.load)
    return Matrices(partition, ranking, list(Batches.joined(shards)), spec, step.threads)


def run_blend(job: Job[BlendSpec]) -> None:
    models, scores = job.by_node("models", "fit"), job.by_node("scores", "fit")
    results = job.by_node("results", "evaluate")

    def candidate(node: str) -> Candidate:
        return FitResult.load(scores[node]).report.candidate(Evaluation.load(results[node]))

    members = []
    for experiment, nodes in job.spec.members:
        best = nodes[best_index([[candidate(node)] for node in nodes], job.spec.metric)]
        model = load(models[best])
        assert isinstance(model, LinearModel)
        members.append(Member(experiment, best, model, FitResult.load(scores[best])))
    blend, result = fit_blend(members, job.load("parts", Partition.load))
    job.save("model", blend)
    job.save("scores", result)


def run_external(job: Job[ExternalSpec]) -> None:
    file, partition = read_scores(job.spec.path), job.load("parts", Partition.load)
    job.save("scores", external_result(file, partition, job.spec))


def run_evaluate(job: Job[None]) -> None:
    result, partition = job.load("scores", FitResult.load), job.load("parts", Partition.load)
    job.save("result", result.evaluate(partition))


def run_condition(job: Job[DesignSpec]) -> None:
    job.save("estimate", condition_number(_matrices(job, job.spec).data(TRAIN)))
