"""Train one grid point: choose its lambda, fit and calibrate its model, and report on the fit."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
import pyarrow as pa

from reviewfit.arrays import Floats
from reviewfit.config.specs import FitSpec
from reviewfit.errors import UserError
from reviewfit.features.design import Design, RowAccess
from reviewfit.features.training_terms import Lexicon
from reviewfit.io.rows import TEST, TRAIN, VALIDATION
from reviewfit.model.calibration import Calibration
from reviewfit.model.file import Training, stemmer_version
from reviewfit.model.linear import RARE, LinearModel, known_uses
from reviewfit.model.multinomial import MultinomialModel
from reviewfit.progress import Progress, silent
from reviewfit.scoring.metrics import Ratings, Scored
from reviewfit.scoring.names import DECIDING, METRICS, RATING_METRICS
from reviewfit.solvers.losses import softmax
from reviewfit.solvers.monitor import Solution, is_separable
from reviewfit.solvers.objective import Data, Iterate, Problem
from reviewfit.solvers.path import RegularizationPath, tune
from reviewfit.solvers.penalties import PENALTIES, norm
from reviewfit.solvers.solve import solve
from reviewfit.solvers.spectrum import has_many_solutions
from reviewfit.text.lexicon import spell
from reviewfit.training.calibration import learn_calibration, learn_platt, learn_rating_map
from reviewfit.training.fit_report import FitReport, FitResult, TuningPath
from reviewfit.training.matrices import Matrices

_INHERITED_FLAGS = ("path_edge", "auto_collapsed", "all_rows")  # a refit keeps these
# This relative rise in the loss ends the search. A metric moves in steps, and can always recover.
_STOP_RISE = 0.01


def train(
    matrices: Matrices,
    lexicon: Lexicon,
    spec: FitSpec,
    unpenalised: FitReport | None = None,
    progress: Progress = silent,
) -> tuple[LinearModel, FitResult]:
    """Fit a model. `lambda: auto` needs `unpenalised`, the same point's report at lambda 0."""
    partition, data = matrices.partition, matrices.data(TRAIN)
    validation = matrices.data(VALIDATION) if partition.report.sizes.validation else None
    if spec.lambda_ == "tune" or spec.solving.early_stopping:
        partition.require_validation("`lambda: tune` and `early_stopping` need")
    search, path, flags = None, None, []
    n_requested = spec.design.rows.size
    if isinstance(n_requested, int) and n_requested > partition.report.sizes.train:
        flags.append("all_rows")
    if validation and spec.lambda_ == "tune":
        search = choose_lambda(Problem(data, spec.penalty), spec, matrices, validation, progress)
        lambda_ = search.best
        if search.at_edge:
            flags.append("path_edge")
    elif unpenalised and spec.auto_factor:
        size = unpenalised.penalty_values[spec.penalty]
        lambda_ = spec.auto_factor * unpenalised.training_loss / size if 0 < size < np.inf else 0.0
        if {"interpolates", "separable"} & set(unpenalised.flags):
            flags.append("auto_collapsed")
    else:
        lambda_ = float(spec.lambda_)
    # A tuned lambda is fitted from zero too, so that naming its value gives the same model.
    problem = Problem(data, spec.penalty, lambda_)
    solution = solve(problem, spec.solver, spec.solving, validation, progress=progress)

    if search and validation:
        final_loss = validation.loss_at(solution.point)
        path = TuningPath(search.lambdas, spec.tune_on, search.scores, final_loss)

    model = _build_model(matrices, lexicon, solution, _coverage(matrices))
    held_out = model.assess_counts(*matrices.counts_of(partition.held_out))
    multinomial = data.loss_name == "multinomial"
    calibration = learn_calibration(partition, held_out.scores, with_map=not multinomial)
    platt = learn_platt(spec.design.loss, partition, held_out.scores, held_out.ratings)
    calibration = replace(calibration, platt=platt)
    if held_out.ratings:  # only a multinomial model has them before it is calibrated
        ratings: Ratings | None = calibration.correct_p_negative(held_out.ratings)
    else:
        ratings = calibration.ratings(held_out.scores)
    report = _report(matrices, solution, flags)
    report = replace(report, path=path, coverage=model.coverage, platt=platt)
    return replace(model, calibration=calibration), FitResult(held_out.scores, ratings, report)


def refit(
    matrices: Matrices,
    lexicon: Lexicon,
    spec: FitSpec,
    first: FitResult,
    progress: Progress = silent,
) -> tuple[LinearModel, FitResult]:
    """Fit the training and validation rows together, reusing what `first` learned by validating.

    That is its lambda, the iteration at which it stopped early, and its calibration.
    """
    split, previous = matrices.split, first.report
    stopped = previous.status == "stopped_early"
    limit = max(previous.iterations or 0, 1) if stopped else spec.solving.max_iterations
    # Without validation rows `early_stopping` stops nothing, but it keeps the first fit's method.
    solving = replace(spec.solving, max_iterations=limit)
    problem = Problem(matrices.data(TRAIN), spec.penalty, previous.lambda_value)
    solution = solve(problem, spec.solver, solving, progress=progress)
    if stopped and solution.status == "max_iterations":
        solution = replace(solution, status="stopped_early")

    first_partition = split.training_on(replace(spec.design.rows, with_validation=False))
    with_map = spec.design.loss != "multinomial"
    calibration = learn_calibration(first_partition, first.scores, with_map)
    model = _build_model(matrices, lexicon, solution, previous.coverage)
    model = replace(model, calibration=replace(calibration, platt=previous.platt))
    test = model.assess_counts(*matrices.counts_of(split.part == TEST))

    def with_new_test_values(held_out: Floats, test_values: Floats) -> Floats:
        merged = held_out.copy()
        merged[split.part[split.held_out] == TEST] = test_values
        return merged

    scores, ratings = with_new_test_values(first.scores, test.scores), None
    if first.ratings and test.ratings:
        ratings = Ratings(*map(with_new_test_values, first.ratings, test.ratings))
    flags = [flag for flag in previous.flags if flag in _INHERITED_FLAGS]
    report = replace(
        _report(matrices, solution, flags),
        constant_score=previous.constant_score,
        path=previous.path,
        coverage=previous.coverage,
        refitted=True,
    )
    return model, FitResult(scores, ratings, report)


def _report(matrices: Matrices, solution: Solution, flags: list[str]) -> FitReport:
    point = solution.point
    data, lambda_ = point.problem.data, point.problem.lambda_
    multinomial = data.loss_name == "multinomial"
    mean_label = float(np.dot(matrices.classes.shares, matrices.classes.values))
    return FitReport(
        loss=matrices.spec.loss,
        classes=matrices.classes,
        n_train=matrices.partition.report.sizes.train,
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
        constant_score=mean_label if multinomial else float(data.null_scores[0]),
        row_scale=_median_row_scale(data.design),
        empty_share=float(np.mean(data.design.row_sizes == 0)),
        curve=solution.curve,
        flags=flags if lambda_ else [*flags, *_unpenalised_flags(matrices, point)],
    )


def _median_row_scale(design: Design) -> float:
    has_terms = design.row_sizes > 0
    if isinstance(design, RowAccess) and has_terms.any():
        return float(np.median(design.row_scale[has_terms]))
    return 1.0


def _unpenalised_flags(matrices: Matrices, point: Iterate) -> list[str]:
    data, columns = point.problem.data, matrices.statistics
    classes = [columns.positive, columns.negative] if data.loss.binary else []
    if data.loss_name == "multinomial":
        classes = [data.y == number for number in range(len(matrices.classes))]
        data = Data(data.design, data.y, "squared")  # the same columns, each with one weight
    flags = {
        "many_solutions": has_many_solutions(data),
        "interpolates": data.varying.sum() >= 0.8 * data.y.size,
        "separable": is_separable(point),
    }
    if not flags["separable"]:
        absent = (columns.values.document_frequency(rows) == 0 for rows in classes)
        flags["unbounded_terms"] = any((terms & data.varying).any() for terms in absent)
    return [flag for flag, raised in flags.items() if raised]


def _build_model(
    matrices: Matrices, lexicon: Lexicon, solution: Solution, coverage: float
) -> LinearModel:
    ranking, split, point = matrices.ranking, matrices.partition.report, solution.point
    listed = slice(None) if matrices.binned else slice(matrices.n_features)
    terms = spell(lexicon.words, ranking.terms[listed])
    spellings = spell(lexicon.spellings, ranking.terms[listed])
    reviews, families = ranking.reviews[listed], ranking.families[listed]
    if matrices.binned:
        rare = pa.array([RARE], terms.type)
        terms, spellings = pa.concat_arrays([rare, terms]), pa.concat_arrays([rare, spellings])
        reviews = np.r_[int(matrices.statistics.document_frequency[0]), reviews]
        families = np.r_[reviews[0], families]  # the bin is never listed
    model = LinearModel(
        terms=terms,
        spellings=spellings,
        reviews=reviews,
        families=families.astype(np.uint32),
        weights=point.weights,
        intercept=float(np.ravel(point.intercept)[0]),
        wording=ranking.header.wording,
        binned=matrices.binned,
        weighting=matrices.weighting,
        loss=matrices.spec.loss,
        rating_scale=split.scale,
        label_kind=split.label_kind,
        coverage=coverage,
        stemmer=stemmer_version(ranking.header.wording),
        training=Training(point.problem.data.y.size, point.problem.lambda_, solution.status),
        calibration=Calibration(matrices.classes),
        mask=split.masked,
        text_columns=split.text_columns,
    )
    if model.loss == "multinomial":
        return MultinomialModel.from_linear(model, point.weights, np.asarray(point.intercept))
    return model


def _coverage(matrices: Matrices) -> float:
    """Return the uses of features per token of the validation rows, or else of other rows."""
    parts = (matrices.partition.part == part for part in (VALIDATION, TEST, TRAIN))
    blocks, lengths = matrices.counts_of(next(rows for rows in parts if rows.any()))
    uses = known_uses(blocks, lengths, matrices.n_features, matrices.binned).sum()
    return float(uses / max(lengths.sum(), 1))


def choose_lambda(
    problem: Problem, spec: FitSpec, matrices: Matrices, validation: Data, progress: Progress
) -> RegularizationPath:
    """Return the path, with the values of `spec.tune_on` as its scores. The loss breaks ties."""
    criterion = spec.tune_on
    if criterion == "loss":
        # Relative to the null model's loss, so that the search does not depend on the label's unit.
        measure, unit = None, -validation.loss_at(problem.at(np.zeros(problem.data.n_weights)))
    else:
        measure, unit = _validation_metric(matrices, criterion), DECIDING[criterion]

    def evaluate(point: Iterate) -> tuple[float, float]:
        loss, state = validation.loss_at(point), f"lambda {point.problem.lambda_:.3g}, validation"
        if measure is None:
            progress(f"{state} loss {loss:.5g}")
            return loss / unit, 0.0
        value = measure(point)
        progress(f"{state} {METRICS[criterion]} {value:.4f}")
        return value / unit, -loss

    path = tune(problem, spec.solver, spec.solving, evaluate, None if measure else _STOP_RISE)
    return replace(path, scores=[score * unit for score in path.scores])


def _validation_metric(matrices: Matrices, metric: str) -> Callable[[Iterate], float]:
    """Return a function that computes the metric, with a new rating map if the metric needs it."""
    partition, classes = matrices.partition, matrices.classes
    data = matrices.data(VALIDATION, with_neutral=True)
    y = partition.y[partition.part == VALIDATION]

    def measure(point: Iterate) -> float:
        scores, ratings = data.products(point.weights) + point.intercept, None
        if data.loss_name == "multinomial":
            ratings = classes.ratings(softmax(scores))
            scores = ratings.expected_rating
        elif metric in RATING_METRICS:
            ratings = classes.ratings(learn_rating_map(scores, y, classes).probabilities(scores))
        rated = classes.rated(y, ratings) if ratings else None
        values = Scored(y, scores, partition.midpoint, data.loss.binary, rated).metrics()
        if metric not in values:
            raise UserError(
                f"`lambda: tune` cannot use `metric: {metric}`, which is undefined on the "
                "validation rows. Choose another `metric`, or give `lambda` a number."
            )
        return values[metric]

    return measure
