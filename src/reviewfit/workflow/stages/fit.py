"""Fit one grid point: save its model, and its scores for the held-out rows with its report."""

from reviewfit.config.specs import FitSpec
from reviewfit.features.training_terms import Lexicon
from reviewfit.training.fit_report import FitResult
from reviewfit.training.fitting import refit, train
from reviewfit.training.matrices import Matrices
from reviewfit.workflow.job import Job


def run(job: Job[FitSpec]) -> None:
    files = job.input("parts"), job.input("ranking"), job.each("counts")
    matrices = Matrices.load(*files, job.spec.design, job.threads)
    lexicon = Lexicon.load(job.input("words"))
    earlier = next(map(FitResult.load, job.each("earlier")), None)
    if earlier and job.spec.design.rows.with_validation:
        model, result = refit(matrices, lexicon, job.spec, earlier, job.progress)
    else:
        unpenalised = earlier.report if earlier else None
        model, result = train(matrices, lexicon, job.spec, unpenalised, job.progress)
    model.save(job.output("model"))
    result.save(job.output("scores"))
