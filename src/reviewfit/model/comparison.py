"""An experiment's points side by side: their results, the best, and which are as good as it."""

import math
import statistics
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from reviewfit.config.keys import Point
from reviewfit.corpus.partition import SplitReport
from reviewfit.model.fit_report import FitReport
from reviewfit.record import Record
from reviewfit.scoring.choice import (
    Candidate,
    Difference,
    best_index,
    deciding_metric,
    paired_difference,
    winning_shares,
)
from reviewfit.scoring.evaluation import Evaluation
from reviewfit.solvers.spectrum import Condition


@dataclass(frozen=True)
class Run:
    """One point on one split."""

    resample: int
    node: str  # of its fit or blend
    model: str  # the path, from the output folder
    fit: FitReport
    evaluation: Evaluation
    unpenalised_weight_norm: float | None = None
    condition: Condition | None = None
    # Against the best point on the same split. None where there is no bootstrap to compare.
    auc_gap: Difference | None = None
    metric_gap: Difference | None = None
    tied_with_best: bool | None = None

    @property
    def test(self) -> dict[str, float]:
        return self.evaluation.test.values

    @property
    def candidate(self) -> Candidate:
        return Candidate(self.fit.status == "diverged", self.evaluation.validation, self.test)


Quantity = Callable[[Run], float | None]


@dataclass(frozen=True)
class PointResult:
    settings: Point
    runs: list[Run]  # one for each resample
    best: bool = False  # of its dataset, in its experiment

    @property
    def first(self) -> Run:
        return self.runs[0]

    @property
    def tied_with_best(self) -> bool:
        """A tie must hold on half of the splits."""
        return 2 * sum(bool(run.tied_with_best) for run in self.runs) >= len(self.runs)

    @property
    def candidates(self) -> list[Candidate]:
        return [run.candidate for run in self.runs]

    def mean(self, quantity: Quantity) -> float | None:
        return mean_over(self.runs, quantity)

    def sd(self, quantity: Quantity) -> float | None:
        values = _finite(self.runs, quantity)
        return statistics.stdev(values) if len(values) > 1 else None


def mean_over(runs: Sequence[Run], quantity: Quantity) -> float | None:
    values = _finite(runs, quantity)
    return statistics.mean(values) if values else None


def _finite(runs: Sequence[Run], quantity: Quantity) -> list[float]:
    return [value for value in map(quantity, runs) if value is not None and math.isfinite(value)]


@dataclass(frozen=True)
class Comparison(Record):
    experiment: str
    metric: str  # the study's
    judged_by: str  # the same, or AUC if no point has it
    points: list[PointResult]  # in config order
    splits: dict[str, SplitReport]  # each dataset's first

    @property
    def resamples(self) -> int:
        return len(self.points[0].runs)

    def points_of(self, dataset: str) -> list[PointResult]:
        return [point for point in self.points if point.settings.dataset == dataset]

    @property
    def best_points(self) -> dict[str, PointResult]:
        return {name: next(p for p in self.points_of(name) if p.best) for name in self.splits}


def compare(
    experiment: str, points: Sequence[PointResult], splits: dict[str, SplitReport], metric: str
) -> Comparison:
    judged_by = deciding_metric(metric, (run.test for point in points for run in point.runs))
    best = {}
    for dataset in splits:
        rivals = [point for point in points if point.settings.dataset == dataset]
        best[dataset] = rivals[best_index([point.candidates for point in rivals], metric)]
    paired = [_paired(point, best[point.settings.dataset], judged_by) for point in points]
    return Comparison(experiment, metric, judged_by, paired, splits)


def _paired(point: PointResult, best: PointResult, metric: str) -> PointResult:
    """The point with its gaps to the best, and without the replicates that they came from."""
    runs = []
    for run, rival in zip(point.runs, best.runs, strict=True):
        ours, theirs = run.evaluation.test, rival.evaluation.test
        auc_gap, gap = (paired_difference(ours, theirs, name) for name in ("auc", metric))
        tied = point is best or (gap is not None and gap.may_be_zero)
        kept = (metric, "auc") if run is point.first else ()
        redrawn = {name: own for name, own in run.evaluation.redrawn.items() if name in kept}
        test = replace(ours, replicates={})
        runs.append(
            replace(
                run,
                evaluation=replace(run.evaluation, test=test, redrawn=redrawn),
                auc_gap=auc_gap,
                metric_gap=gap,
                tied_with_best=None if auc_gap is None else tied,
            )
        )
    return PointResult(point.settings, runs, point is best)


def overall_best(comparisons: Sequence[Comparison], dataset: str) -> tuple[Comparison, PointResult]:
    """A dataset's best point over several experiments, after the comparison that holds it.

    It is judged on the first split alone: all experiments share that one, and its test rows may
    validate in the others.
    """
    pairs = [(own, point) for own in comparisons for point in own.points_of(dataset)]
    return pairs[best_index([[point.first.candidate] for _, point in pairs], comparisons[0].metric)]


def luck_of_choice(comparisons: Sequence[Comparison], dataset: str) -> list[tuple[str, Run, float]]:
    """Each point's experiment and first run, and how often redrawn validation rows pick it.

    It is empty where those rows are many. A point that stands in several experiments counts once.
    """
    comparison, best = overall_best(comparisons, dataset)
    metric, rivals = deciding_metric(comparison.metric, [best.first.test]), {}
    for own in (comparison, *comparisons):
        for run in (point.first for point in own.points_of(dataset)):
            sound = run.fit.status != "diverged" and metric in run.evaluation.validation
            if sound and metric in run.evaluation.redrawn and run.node not in rivals:
                rivals[run.node] = own.experiment, run
    if len(rivals) < 2:
        return []
    shares = winning_shares([run.evaluation.redrawn[metric] for _, run in rivals.values()], metric)
    return [(*rival, share) for rival, share in zip(rivals.values(), shares, strict=True)]
