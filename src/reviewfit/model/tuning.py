"""What `lambda: tune` looks at: the validation loss, or a validation metric."""

from dataclasses import replace

import numpy as np

from reviewfit.config.specs import FitSpec
from reviewfit.progress import Progress
from reviewfit.scoring.metrics import Scored
from reviewfit.scoring.names import METRICS
from reviewfit.solvers.objective import Data, Iterate, Problem
from reviewfit.solvers.path import RegularizationPath, tune


def choose_lambda(
    problem: Problem, spec: FitSpec, validation: Data, midpoint: float, progress: Progress
) -> RegularizationPath:
    """The path, with the criterion's values as its scores: `loss`, `auc` or `accuracy`.

    The loss settles a metric's ties. `midpoint` is that of the label's scale.
    """
    criterion = spec.tune_on
    y, logistic = validation.y, validation.loss.binary
    # As a share of the constant's loss, so that the search ends alike in any unit of the label.
    constant_loss = validation.loss.mean(y, np.full(y.size, problem.data.null_scores[0]))

    def judge(point: Iterate) -> tuple[float, float]:
        scores = validation.design.matvec(point.weights) + point.intercept
        loss = validation.loss.mean(y, scores)
        state = f"lambda {point.problem.lambda_:.3g}, validation"
        if criterion == "loss":
            progress(f"{state} loss {loss:.5g}")
            return -loss / constant_loss, 0.0
        scored = Scored(y, scores, 0.5 if logistic else midpoint, logistic)
        value = float(scored.weighted(np.ones((1, y.size)))[criterion][0])
        progress(f"{state} {METRICS[criterion]} {value:.4f}")
        return value, -loss

    path = tune(problem, spec.solver, spec.solving, judge)
    if criterion == "loss":
        return replace(path, scores=[-score * constant_loss for score in path.scores])
    return path
