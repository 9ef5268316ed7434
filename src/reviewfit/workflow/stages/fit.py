"""The stages of workflow/rules/fit.smk, which produce models, scores and metrics."""

from dataclasses import replace

from reviewfit.config.specs import COVARIATE, DesignSpec, ExternalSpec, FitSpec
from reviewfit.corpus.partition import Partition
from reviewfit.encoder.embedding import EncoderInfo
from reviewfit.features.selection import RankedCounts, RankedTerms
from reviewfit.features.vocabulary import Lexicon
from reviewfit.io.side_tables import read_scores
from reviewfit.model.blend import SingleModel
from reviewfit.model.loading import load
from reviewfit.scoring.evaluation import Evaluation
from reviewfit.scoring.names import Candidate, best_index
from reviewfit.solvers.solve import SOLVERS
from reviewfit.solvers.spectrum import condition_number
from reviewfit.store import Batches, read_table
from reviewfit.training.blending import Member, fit_blend
from reviewfit.training.external import external_result
from reviewfit.training.fit_report import FitResult
from reviewfit.training.fitting import refit, train
from reviewfit.training.matrices import EmbeddingMatrices, Matrices, TermMatrices
from reviewfit.workflow.plan.specs import BlendSpec
from reviewfit.workflow.stages.job import Job, Step


def run_fit(step: Step[FitSpec]) -> None:
    matrices = _matrices(step, step.spec.design)
    needs_row_access = SOLVERS[step.spec.solver].needs_row_access
    if isinstance(matrices, EmbeddingMatrices):
        return _fit(step, replace(matrices, needs_row_access=needs_row_access))
    terms = step.load("ranking", RankedTerms.load), step.load("words", Lexicon.load)
    fold_counts = step.load_all("fold_counts", RankedCounts.load)
    matrices = replace(matrices, terms=terms, fold_counts=fold_counts)
    if needs_row_access or not (isinstance(step, Job) and step.dask):
        return _fit(step, matrices)
    from reviewfit.cluster import connect  # Dask is optional

    files, n_ranked = step.files("counts"), matrices.counts.n_ranked
    with connect(step.dask, min(step.threads, len(files))) as cluster:
        counts = cluster.load(lambda f: RankedCounts(read_table(f).to_batches(), n_ranked), files)
        fold_counts = [cluster.load(RankedCounts.load, [f]) for f in step.files("fold_counts")]
        busy = f"busy Dask workers: {len(set(cluster.placement(len(files))))}"
        on_workers = replace(step, progress=lambda state: step.progress(f"{state}, {busy}"))
        sharded = replace(matrices, counts=counts, fold_counts=fold_counts, threads=1)
        return _fit(on_workers, sharded)


def _fit(step: Step[FitSpec], matrices: Matrices) -> None:
    # A refit builds on the point's first fit, and `lambda: auto` on its fit without a penalty.
    spec, earlier = step.spec, step.load_optional("earlier", FitResult.load)
    if earlier and spec.design.rows.with_validation:
        model, result = refit(matrices, spec, earlier, step.progress)
    else:
        model, result = train(matrices, spec, earlier.report if earlier else None, step.progress)
    step.save("model", model)
    step.save("scores", result)


def _matrices(step: Step[object], spec: DesignSpec) -> TermMatrices | EmbeddingMatrices:
    split, columns = step.load("parts", Partition.load), {}
    if spec.covariates:
        table = Batches.joined(step.load_all("rows", Batches.load)).table()
        roles = (role for role in table.column_names if role.startswith(COVARIATE))
        columns = {role.removeprefix(COVARIATE): table[role].combine_chunks() for role in roles}
    if encoder := step.load_optional("encoder", EncoderInfo.load):
        shards = step.load_all("embeddings", Batches.load)
        return EmbeddingMatrices(split, spec, columns, encoder=encoder, shards=shards)
    # Each shard is mapped into memory whole, so that all fits share one copy of the counts.
    shards = step.load_all("counts", lambda path: Batches.of(read_table(path)))
    n_ranked = step.load("ranking", RankedTerms.load).header.n_ranked
    counts = RankedCounts(list(Batches.joined(shards)), n_ranked)
    return TermMatrices(split, spec, columns, counts=counts, threads=step.threads)


def run_blend(job: Job[BlendSpec]) -> None:
    models, scores = job.by_node("models", "fit"), job.by_node("scores", "fit")
    results = job.by_node("results", "evaluate")

    def candidate(node: str) -> Candidate:
        return FitResult.load(scores[node]).report.candidate(Evaluation.load(results[node]))

    members = []
    for experiment, nodes in job.spec.members:
        best = nodes[best_index([[candidate(node)] for node in nodes], job.spec.metric)]
        model = load(models[best])
        assert isinstance(model, SingleModel)
        members.append(Member(experiment, best, model, FitResult.load(scores[best])))
    blend, result = fit_blend(members, job.load("parts", Partition.load), job.spec.weights)
    job.save("model", blend)
    job.save("scores", result)


def run_external(job: Job[ExternalSpec]) -> None:
    file, partition = read_scores(job.spec.path), job.load("parts", Partition.load)
    job.save("scores", external_result(file, partition, job.spec))


def run_evaluate(job: Job[None]) -> None:
    result, partition = job.load("scores", FitResult.load), job.load("parts", Partition.load)
    job.save("result", result.evaluate(partition))


def run_condition(job: Job[DesignSpec]) -> None:
    job.save("estimate", condition_number(_matrices(job, job.spec).training))
