"""Choose lambda by the validation loss or a validation metric, for `lambda: tune`."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from reviewfit.config.specs import FitSpec
from reviewfit.io.rows import VALIDATION
from reviewfit.progress import Progress
from reviewfit.scoring.metrics import Scored
from reviewfit.scoring.names import DECIDING, METRICS, RATING_METRICS
from reviewfit.solvers.losses import softmax
from reviewfit.solvers.objective import Data, Iterate, Problem
from reviewfit.solvers.path import RegularizationPath, tune
from reviewfit.training.matrices import Matrices
from reviewfit.training.rating_map import learn_rating_map

# This relative rise in the loss ends the search. A metric moves in steps, and can always recover.
_STOP_RISE = 0.01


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
        return Scored(y, scores, partition.midpoint, data.loss.binary, rated).metrics()[metric]

    return measure
