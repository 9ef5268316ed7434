"""What `lambda: tune` looks at: the validation loss, or a validation metric."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from reviewfit.config.specs import FitSpec
from reviewfit.io.rows import VALIDATION
from reviewfit.model.rating_map import RatingMap
from reviewfit.progress import Progress
from reviewfit.scoring.metrics import Scored
from reviewfit.scoring.names import DECIDING, METRICS, RATING_METRICS
from reviewfit.solvers.losses import softmax
from reviewfit.solvers.objective import Data, Iterate, Problem
from reviewfit.solvers.path import RegularizationPath, tune
from reviewfit.training.matrices import Matrices

_CLEAR_RISE = 0.01  # of the loss. A metric moves in steps, and may recover from any fall


def choose_lambda(
    problem: Problem, spec: FitSpec, matrices: Matrices, validation: Data, progress: Progress
) -> RegularizationPath:
    """The path, with the values of `spec.tune_on` as its scores. The loss settles their ties."""
    criterion = spec.tune_on
    if criterion == "loss":
        # As a share of the constant's loss, so that the search ends alike in any unit of the label.
        measure, unit = None, -validation.loss_at(problem.at(np.zeros(problem.data.n_weights)))
    else:
        measure, unit = _validation_metric(matrices, criterion), DECIDING[criterion]

    def judge(point: Iterate) -> tuple[float, float]:
        loss, state = validation.loss_at(point), f"lambda {point.problem.lambda_:.3g}, validation"
        if measure is None:
            progress(f"{state} loss {loss:.5g}")
            return loss / unit, 0.0
        value = measure(point)
        progress(f"{state} {METRICS[criterion]} {value:.4f}")
        return value / unit, -loss

    path = tune(problem, spec.solver, spec.solving, judge, None if measure else _CLEAR_RISE)
    return replace(path, scores=[score * unit for score in path.scores])


def _validation_metric(matrices: Matrices, metric: str) -> Callable[[Iterate], float]:
    """For a rating metric, each lambda gets the rating map that its model would have."""
    partition, classes = matrices.partition, matrices.classes
    rows, y = (
        matrices.data(VALIDATION, with_neutral=True),
        partition.y[partition.part == VALIDATION],
    )

    def measure(point: Iterate) -> float:
        scores, ratings = rows.products(point.weights) + point.intercept, None
        if rows.loss_name == "multinomial":
            ratings = classes.ratings(softmax(scores))
            scores = ratings.expected_rating
        elif metric in RATING_METRICS:
            ratings = classes.ratings(RatingMap.learn(scores, y, classes).chances(scores))
        rated = classes.rated(y, ratings) if ratings else None
        return Scored(y, scores, partition.midpoint, rows.loss.binary, rated).metrics()[metric]

    return measure
