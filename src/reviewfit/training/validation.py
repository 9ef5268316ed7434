"""Judge fits on rows that they were not trained on, and choose lambda by that."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from reviewfit.arrays import Floats
from reviewfit.config.specs import FitSpec
from reviewfit.errors import UserError
from reviewfit.io.rows import VALIDATION
from reviewfit.model.calibration import Calibration
from reviewfit.progress import Progress
from reviewfit.scoring.metrics import Classified, Scored
from reviewfit.scoring.names import DECIDING, METRICS, RATING_METRICS
from reviewfit.sharded import gather
from reviewfit.solvers.losses import LOSSES
from reviewfit.solvers.objective import Data, Iterate, Problem
from reviewfit.solvers.path import RegularizationPath, tune
from reviewfit.training.calibration import learn_offsets, learn_rating_map
from reviewfit.training.matrices import Matrices

# This relative rise in the loss ends the search. A metric moves in steps, and can always recover.
_STOP_RISE = 0.01


@dataclass(frozen=True)
class Validation:
    """Sets of training and validation rows: one for each inner fold, or else the split's own.

    The methods take a fit for each set, and pool the validation rows of all sets.
    """

    folds: Sequence[Matrices]

    @classmethod
    def of(cls, matrices: Matrices) -> Self | None:
        report = matrices.partition.report
        if report.rules.inner_folds:
            folds = map(matrices.in_fold, range(report.rules.inner_folds))
            return cls([fold for fold in folds if fold.partition.report.sizes.validation])
        return cls([matrices]) if report.sizes.validation else None

    @cached_property
    def data(self) -> list[Data | None]:
        """The rows that the loss is taken over. For a binary loss, a fold may have none."""
        parts = (fold.data(VALIDATION) for fold in self.folds)
        return [data if data.n_samples else None for data in parts]

    @cached_property
    def _with_neutral(self) -> list[Data]:
        return [fold.data(VALIDATION, with_neutral=True) for fold in self.folds]

    def loss(self, points: Sequence[Iterate]) -> float:
        pairs = [(data, point) for data, point in zip(self.data, points, strict=True) if data]
        losses = [data.loss_at(point) for data, point in pairs]
        return float(np.average(losses, weights=[data.total_weight for data, _ in pairs]))

    def outputs(self, points: Sequence[Iterate]) -> Floats:
        """Return the scores, or a multinomial model's logits, in the order of the rows."""
        pairs = zip(self._with_neutral, points, strict=True)
        outputs = np.concatenate(
            [gather(np.asarray, d.scores(p.weights, p.intercept)) for d, p in pairs]
        )
        rows = [np.flatnonzero(fold.partition.part == VALIDATION) for fold in self.folds]
        return np.asarray(outputs[np.argsort(np.concatenate(rows))])

    def metric(self, points: Sequence[Iterate], name: str) -> float:
        """Return a metric. A new rating map is learned if the metric needs one."""
        first, outputs = self.folds[0], self.outputs(points)
        is_validation = np.any([fold.partition.part == VALIDATION for fold in self.folds], axis=0)
        y, classes = first.partition.y[is_validation], first.classes
        has_offsets = first.is_weighted and outputs.ndim > 1
        offsets = learn_offsets(outputs, classes.encode(y)) if has_offsets else None
        needs_map = outputs.ndim == 1 and name in RATING_METRICS
        rating_map = learn_rating_map(outputs, y, classes) if needs_map else None
        scores, ratings = Calibration(classes, rating_map, offsets=offsets).interpret(outputs)
        rated, log_odds = ratings and classes.rated(y, ratings), LOSSES[first.spec.loss].binary
        kind = Classified if classes.names else Scored
        values = kind(y, scores, first.partition.midpoint, log_odds, rated).metrics()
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
        if by_loss:  # relative to the null model's, so that the label's unit does not matter
            unit = -self.loss(
                [problem.at(np.zeros(problem.data.n_weights)) for problem in problems]
            )
        else:
            unit = DECIDING[criterion]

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
