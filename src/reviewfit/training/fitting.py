"""Train one grid point: choose its lambda, fit and calibrate its model, and report on the fit."""

import statistics
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from reviewfit.arrays import Floats
from reviewfit.config.specs import FitSpec
from reviewfit.errors import UserError
from reviewfit.features.design import Design
from reviewfit.features.sparse_design import SparseDesign
from reviewfit.io.rows import TEST, TRAIN, VALIDATION
from reviewfit.model.blend import SingleModel
from reviewfit.model.calibration import Calibration
from reviewfit.progress import Progress, silent
from reviewfit.scoring.metrics import Classified, Scored
from reviewfit.scoring.names import DECIDING, METRICS, RATING_METRICS
from reviewfit.sharded import gather, total
from reviewfit.solvers.monitor import Solution, is_separable
from reviewfit.solvers.objective import Data, Iterate, Problem
from reviewfit.solvers.path import RegularizationPath, tune
from reviewfit.solvers.penalties import PENALTIES, norm
from reviewfit.solvers.solve import solve
from reviewfit.solvers.spectrum import has_many_solutions
from reviewfit.training.calibration import calibrate, learn_offsets, learn_rating_map
from reviewfit.training.fit_report import FitReport, FitResult, TuningPath, constant_score
from reviewfit.training.matrices import Matrices

_INHERITED_FLAGS = ("path_edge", "auto_collapsed", "all_rows")  # a refit keeps these
# This relative rise in the loss ends the search. A metric moves in steps, and can always recover.
_STOP_RISE = 0.01


@dataclass(frozen=True)
class Validation:
    """Sets of training and validation rows: one for each inner fold, or else the split's own.

    The methods take a fit for each set, and pool the validation rows of all sets.
    """

    matrices: Matrices

    @cached_property
    def folds(self) -> list[Matrices]:
        folds = map(self.matrices.in_fold, range(self.matrices.partition.report.rules.inner_folds))
        return [f for f in folds if f.partition.report.sizes.validation] or [self.matrices]

    @cached_property
    def data(self) -> list[Data | None]:
        """The rows that the loss is taken over. A set may have none, or only neutral ones."""
        return [f.data(VALIDATION) if f.rows(VALIDATION).any() else None for f in self.folds]

    @cached_property
    def _with_neutral(self) -> list[Data]:
        return [fold.data(VALIDATION, with_neutral=True) for fold in self.folds]

    def loss(self, points: Iterable[Iterate]) -> float:
        pairs = [(data, point) for data, point in zip(self.data, points, strict=True) if data]
        losses = [data.loss_at(point) for data, point in pairs]
        return float(np.average(losses, weights=[data.total_weight for data, _ in pairs]))

    def outputs(self, points: Sequence[Iterate]) -> Floats:
        """Return the scores, or a multinomial model's logits, in the order of the rows."""
        pairs = zip(self._with_neutral, points, strict=True)
        by_fold = [gather(np.asarray, data.scores(at.weights, at.intercept)) for data, at in pairs]
        outputs = np.concatenate(by_fold)
        rows = [np.flatnonzero(fold.partition.part == VALIDATION) for fold in self.folds]
        return np.asarray(outputs[np.argsort(np.concatenate(rows))])

    def metric(self, points: Sequence[Iterate], name: str) -> float:
        """Return a metric. A new rating map is learned if the metric needs one."""
        matrices, outputs = self.matrices, self.outputs(points)
        partition, classes = matrices.partition, matrices.classes
        y = partition.y[partition.validating]
        has_offsets = matrices.is_weighted and outputs.ndim > 1
        offsets = learn_offsets(outputs, classes.encode(y)) if has_offsets else None
        needs_map = outputs.ndim == 1 and name in RATING_METRICS
        rating_map = learn_rating_map(outputs, y, classes) if needs_map else None
        scores, ratings = Calibration(classes, rating_map, offsets=offsets).interpret(outputs)
        rated, log_odds = ratings and classes.rated(y, ratings), matrices.spec.loss == "logistic"
        kind = Classified if classes.names else Scored
        values = kind(y, scores, partition.midpoint, log_odds, rated).metrics()
        if name not in values:
            raise UserError(
                f"`lambda: tune` cannot use `metric: {name}`, which is undefined on the "
                "validation rows. Choose another `metric`, or give `lambda` a number."
            )
        return values[name]

    def choose_lambda(self, spec: FitSpec, progress: Progress) -> RegularizationPath:
        """Return the path, whose scores are the values of `spec.tune_on`. The loss breaks ties."""
        problems = [Problem(fold.training, spec.penalty, 0.0, spec.l1_ratio) for fold in self.folds]
        criterion, by_loss = spec.tune_on, spec.tune_on == "loss"
        null_fits = (problem.at(np.zeros(problem.data.n_weights)) for problem in problems)
        # The loss is relative to the null model's, so that the label's unit does not matter.
        unit = -self.loss(null_fits) if by_loss else DECIDING[criterion]

        def evaluate(*points: Iterate) -> tuple[float, float]:
            loss, state = self.loss(points), f"lambda {points[0].problem.lambda_:.3g}, validation"
            if by_loss:
                progress(f"{state} loss {loss:.5g}")
                return loss / unit, 0.0
            value = self.metric(points, criterion)
            progress(f"{state} {METRICS[criterion]} {value:.4f}")
            return value / unit, -loss

        path = tune(problems, spec.solver, spec.solving, evaluate, _STOP_RISE if by_loss else None)
        return replace(path, scores=[score * unit for score in path.scores])


def train(
    matrices: Matrices, spec: FitSpec, unpenalised: FitReport | None, progress: Progress
) -> tuple[SingleModel, FitResult]:
    """Fit a model. `lambda: auto` needs `unpenalised`, the same point's report at lambda 0."""
    partition, validation = matrices.partition, Validation(matrices)
    if spec.lambda_ == "tune" or spec.solving.early_stopping:
        partition.require_validation("`lambda: tune` and `early_stopping` need")
    search, path, flags = None, None, []
    n_requested = spec.design.rows.size
    if isinstance(n_requested, int) and n_requested > partition.report.sizes.train:
        flags.append("all_rows")
    if spec.lambda_ == "tune":
        search = validation.choose_lambda(spec, progress)
        lambda_ = search.best
        if search.at_edge:
            flags.append("path_edge")
    elif unpenalised and spec.auto_factor:
        sizes, ratio = unpenalised.penalty_values, spec.l1_ratio
        size = ratio * sizes["l1"] + (1 - ratio) * sizes["ridge"] if ratio else sizes[spec.penalty]
        lambda_ = spec.auto_factor * unpenalised.training_loss / size if 0 < size < np.inf else 0.0
        if {"interpolates", "separable"} & set(unpenalised.flags):
            flags.append("auto_collapsed")
    else:
        lambda_ = float(spec.lambda_)

    # A tuned lambda is fitted from zero too, so that naming its value gives the same model.
    folds, n_folds = validation.folds, partition.report.rules.inner_folds
    problems = (Problem(fold.training, spec.penalty, lambda_, spec.l1_ratio) for fold in folds)
    solutions = [
        solve(problem, spec.solver, spec.solving, part, progress=progress)
        for problem, part in zip(problems, validation.data, strict=True)
    ]
    points, coverage = [s.point for s in solutions], statistics.fmean(f.coverage() for f in folds)
    if search:
        loss = validation.loss(points)
        path = TuningPath(search.lambdas, spec.tune_on, search.scores, loss, search.nonzero)
    rows, solution = np.flatnonzero(partition.held_out), solutions[0]
    is_validation = partition.validating[rows]
    if len(folds) < n_folds:
        flags.append("fewer_folds")
    if n_folds:
        typical = sorted(solutions, key=lambda fit: fit.iterations)[len(solutions) // 2]
        solution = _solve_again(matrices.training, spec, lambda_, typical, progress)
    model = matrices.build_model(solution, coverage)
    outputs = matrices.outputs(model, partition.held_out)
    if n_folds:  # the model was trained on these rows
        outputs[is_validation] = validation.outputs(points)
    class_weights = matrices.class_weights if matrices.is_weighted else None
    calibration = calibrate(partition, outputs[is_validation], spec.design.loss, class_weights)
    model = replace(model, calibration=calibration)
    report = replace(_report(matrices, model, solution, flags), path=path)
    return model, FitResult(rows, outputs, report)


def refit(
    matrices: Matrices, spec: FitSpec, first: FitResult, progress: Progress = silent
) -> tuple[SingleModel, FitResult]:
    """Fit the training and validation rows together, reusing what `first` learned by validating.

    That is its lambda, the iteration at which it stopped early, and its calibration.
    """
    previous, is_test = first.report, matrices.split.part == TEST
    solution = _solve_again(matrices.training, spec, previous.lambda_value, previous, progress)
    model = matrices.build_model(solution, previous.coverage)
    model = replace(model, calibration=previous.calibration)
    outputs = first.outputs.copy()
    outputs[is_test[first.rows]] = matrices.outputs(model, is_test)
    flags = [flag for flag in previous.flags if flag in _INHERITED_FLAGS]
    report = replace(_report(matrices, model, solution, flags), refitted=True)
    report = replace(report, constant_score=previous.constant_score, path=previous.path)
    return model, FitResult(first.rows, outputs, report)


def _solve_again(
    data: Data, spec: FitSpec, lambda_: float, like: Solution | FitReport, progress: Progress
) -> Solution:
    """Fit without validation rows. If the fit `like` stopped early, stop at the same iteration."""
    stops_early = like.status == "stopped_early"
    limit = (like.iterations or 1) if stops_early else spec.solving.max_iterations
    # Without validation rows `early_stopping` stops nothing, but it keeps the earlier fits' method.
    solving = replace(spec.solving, max_iterations=limit)
    problem = Problem(data, spec.penalty, lambda_, spec.l1_ratio)
    solution = solve(problem, spec.solver, solving, progress=progress)
    if stops_early and solution.status == "max_iterations":
        return replace(solution, status="stopped_early")
    return solution


def _report(matrices: Matrices, model: SingleModel, fit: Solution, flags: list[str]) -> FitReport:
    point = fit.point
    data, lambda_ = point.problem.data, point.problem.lambda_
    is_training = matrices.partition.part == TRAIN
    assert model.calibration
    text = matrices.text_design(is_training) if matrices.covariates else data.design
    row_scales, n_rows = gather(_row_scales, text), total(lambda x: x.n_samples, text)
    if any(len(covariate.categories) > data.n_samples / 2 for covariate in matrices.covariates):
        flags = [*flags, "many_categories"]
    return FitReport(
        loss=matrices.spec.loss,
        calibration=model.calibration,
        n_train=matrices.partition.report.sizes.train,
        train_size=matrices.spec.rows.size,
        n_features=len(model.weights),
        n_nonzero=int(np.count_nonzero(point.weights)),
        covariates={covariate.column: covariate.describe() for covariate in matrices.covariates},
        terms_available=matrices.n_terms,
        encoders=model.encoders,
        coverage=model.coverage,
        lambda_value=lambda_,
        status=fit.status,
        iterations=fit.iterations,
        objective=point.objective,
        optimality=point.optimality,
        training_loss=point.loss,
        weight_norm=norm(point.weights),
        penalty_values={name: kind.value(point.weights) for name, kind in PENALTIES.items()},
        constant_score=constant_score(matrices.spec.loss, matrices.partition),
        row_scale=float(np.median(row_scales)) if row_scales.size else 1.0,
        empty_share=(n_rows - row_scales.size) / n_rows,
        curve=fit.curve,
        flags=flags if lambda_ else [*flags, *_unpenalised_flags(matrices, point)],
    )


def _row_scales(design: Design) -> Floats:
    """Return the scale of each row that has a feature."""
    scales = design.row_scale if isinstance(design, SparseDesign) else np.ones(design.n_samples)
    return np.asarray(scales[design.row_sizes > 0])


def _unpenalised_flags(matrices: Matrices, point: Iterate) -> list[str]:
    data = point.problem.data
    if data.loss_name == "multinomial":
        data = Data(data.design, data.y, "squared")  # the same columns, each with one weight
    separable = is_separable(point)
    flags = {
        "many_solutions": has_many_solutions(data),
        "interpolates": data.varying.sum() >= 0.8 * data.n_samples,
        "separable": separable,
        "unbounded_terms": not separable and matrices.has_unbounded_terms(data.varying),
    }
    return [flag for flag, raised in flags.items() if raised]
