"""Training one grid point: its lambda, its weights, and what to say about them."""

import numpy as np
import pyarrow as pa

from reviewfit.config.specs import FitSpec
from reviewfit.errors import UserError
from reviewfit.features.training_terms import Lexicon
from reviewfit.io.rows import TRAIN, VALIDATION
from reviewfit.model.file import Training, stemmer_version
from reviewfit.model.fit_report import FitReport, FitResult, TuningPath
from reviewfit.model.linear import Model, known_uses
from reviewfit.model.matrices import Matrices
from reviewfit.model.tuning import choose_lambda
from reviewfit.progress import Progress, silent
from reviewfit.solvers.monitor import Solution, separates
from reviewfit.solvers.objective import Iterate, Problem
from reviewfit.solvers.penalties import PENALTIES, norm
from reviewfit.solvers.solve import solve
from reviewfit.solvers.spectrum import has_many_solutions
from reviewfit.text.lexicon import spell

RARE = "<rare>"


def train(
    matrices: Matrices,
    lexicon: Lexicon,
    spec: FitSpec,
    unpenalised: FitReport | None = None,
    progress: Progress = silent,
) -> tuple[Model, FitResult]:
    """`lambda: auto` needs `unpenalised`, the report of the same point with lambda 0."""
    partition, data = matrices.partition, matrices.data(TRAIN)
    validation = matrices.data(VALIDATION) if partition.report.sizes.validation else None
    if validation is None and (spec.lambda_ == "tune" or spec.solving.early_stopping):
        raise UserError(
            "`lambda: tune` and `early_stopping` need validation rows, and this split has none. "
            f"Raise `{partition.report.rules.validation_key}`."
        )
    path, flags = None, []
    if validation and spec.lambda_ == "tune":
        problem = Problem(data, spec.penalty)
        found = choose_lambda(problem, spec, validation, partition.midpoint, progress)
        lambda_, path = found.best, TuningPath(found.lambdas, spec.tune_on, found.scores)
        if found.at_edge:
            flags.append("path_edge")
    elif unpenalised and spec.auto_factor:
        size = unpenalised.penalty_values[spec.penalty]
        lambda_ = spec.auto_factor * unpenalised.training_loss / size if 0 < size < np.inf else 0.0
        if {"interpolates", "separable"} & set(unpenalised.flags):
            flags.append("auto_collapsed")
    else:
        lambda_ = float(spec.lambda_)
    # A tuned lambda is fitted from zero too, so its model equals that of the same number named.
    problem = Problem(data, spec.penalty, lambda_)
    solution = solve(problem, spec.solver, spec.solving, validation, progress=progress)

    model, point = _model(matrices, lexicon, solution), solution.point
    report = FitReport(
        log_odds=data.loss.binary,
        n_features=matrices.n_features,
        terms_available=matrices.ranking.header.n_ranked,
        lambda_value=lambda_,
        status=solution.status,
        iterations=solution.iterations,
        objective=point.objective,
        optimality=point.optimality,
        training_loss=point.loss,
        weight_norm=norm(point.weights),
        penalty_values={name: kind.value(point.weights) for name, kind in PENALTIES.items()},
        constant_score=float(data.null_scores[0]),
        empty_share=float(np.mean(data.design.row_sizes == 0)),
        curve=solution.curve,
        path=path,
        flags=flags if lambda_ else [*flags, *_unpenalised_flags(matrices, point)],
    )
    return model, FitResult(model.score(*matrices.sliced(partition.held_out)), report)


def _unpenalised_flags(matrices: Matrices, point: Iterate) -> list[str]:
    data = point.problem.data
    flags = {
        "many_solutions": has_many_solutions(data),
        "interpolates": data.varying.sum() >= 0.8 * data.y.size,
        "separable": separates(point),
    }
    if data.loss.binary and not flags["separable"]:
        columns = matrices.statistics
        one_class = columns.holding(columns.positive) * columns.holding(columns.negative) == 0
        flags["unbounded_terms"] = bool((one_class & data.varying).any())
    return [flag for flag, raised in flags.items() if raised]


def _model(matrices: Matrices, lexicon: Lexicon, solution: Solution) -> Model:
    ranking, split, point = matrices.ranking, matrices.partition.report, solution.point
    listed = slice(None) if matrices.binned else slice(matrices.n_features)
    terms = spell(lexicon.words, ranking.terms[listed])
    spellings, reviews = spell(lexicon.spellings, ranking.terms[listed]), ranking.reviews[listed]
    if matrices.binned:
        rare = pa.array([RARE], terms.type)
        terms, spellings = pa.concat_arrays([rare, terms]), pa.concat_arrays([rare, spellings])
        reviews = np.r_[int(matrices.statistics.document_frequency[0]), reviews]
    return Model(
        terms=terms,
        spellings=spellings,
        reviews=reviews,
        weights=point.weights,
        intercept=point.intercept,
        wording=ranking.header.wording,
        binned=matrices.binned,
        weighting=matrices.weighting,
        loss=matrices.spec.loss,
        rating_scale=split.scale,
        label_kind=split.label_kind,
        coverage=_coverage(matrices),
        stemmer=stemmer_version(ranking.header.wording),
        training=Training(point.problem.data.y.size, point.problem.lambda_, solution.status),
    )


def _coverage(matrices: Matrices) -> float:
    """Uses of features for each token of the held-out rows, or of the training rows if none is."""
    rows = matrices.partition.held_out
    blocks, lengths = matrices.sliced(rows if rows.any() else matrices.partition.part == TRAIN)
    uses = known_uses(blocks, lengths, matrices.n_features, matrices.binned).sum()
    return float(uses / max(lengths.sum(), 1))
