"""Compare an experiment's points with its best point and with its baseline."""

import math
import statistics
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import zip_longest

from reviewfit.config.points import ExternalPoint, Point
from reviewfit.corpus.partition import SplitReport
from reviewfit.record import Record
from reviewfit.scoring.evaluation import Evaluation
from reviewfit.scoring.names import Candidate, best_index, deciding_metric
from reviewfit.scoring.paired import (
    Difference,
    difference_over_splits,
    holm,
    interval_over_splits,
    paired_difference,
)
from reviewfit.solvers.spectrum import Condition
from reviewfit.training.fit_report import FitReport

_FIT_NUMBERS = ("n_train", "iterations", "n_features", "n_nonzero", "lambda_value", "weight_norm")


@dataclass(frozen=True)
class Run:
    """One point on one split."""

    resample: int
    node: str  # of its fit, blend or external scores
    model: str | None  # a path relative to the output folder
    fit: FitReport
    evaluation: Evaluation
    unpenalised_weight_norm: float | None = None
    condition: Condition | None = None
    # The differences from the best point on the same split, and from the baseline.
    auc_gap: Difference | None = None
    metric_gap: Difference | None = None
    contrast: Difference | None = None
    tied_with_best: bool | None = None  # None without a bootstrap

    @property
    def test(self) -> dict[str, float]:
        return self.evaluation.test.values

    @property
    def candidate(self) -> Candidate:
        return self.fit.candidate(self.evaluation)

    @cached_property
    def numbers(self) -> dict[str, float | None]:
        """Return the numbers that tables average over the splits, by column name."""
        return {
            **self.test,
            **{f"val_{metric}": value for metric, value in self.evaluation.validation.items()},
            **{name: getattr(self.fit, name) for name in _FIT_NUMBERS},
            "unpenalised_weight_norm": self.unpenalised_weight_norm,
            "condition_number": self.condition.number if self.condition else None,
        }


@dataclass(frozen=True)
class PointResult:
    settings: Point
    runs: list[Run]  # one for each resample
    number: int = 0  # within its experiment: the column `point` of summary.csv
    name: str | None = None
    baseline: int | None = None  # the number of the point that it is compared with
    best: bool = False  # of its dataset, in its experiment
    contrast: Difference | None = None  # over all its runs
    folds: int = 0  # with folds, each series of this many runs tests every row once
    intervals: dict[str, tuple[float, float]] = field(default_factory=dict)  # over all its runs

    @property
    def external(self) -> bool:
        """Return True for external scores, which have no model and so are never the best."""
        return isinstance(self.settings, ExternalPoint)

    @property
    def is_sparse(self) -> bool:
        """Return True if the point's penalty sets weights to 0."""
        return self.settings.values().get("penalty") in ("l1", "elasticnet")

    @property
    def first(self) -> Run:
        return self.runs[0]

    @property
    def tied_with_best(self) -> bool:
        """Return True if the point ties with the best on at least half of the splits."""
        return 2 * sum(bool(run.tied_with_best) for run in self.runs) >= len(self.runs)

    @property
    def status(self) -> str:
        return "; ".join(dict.fromkeys(run.fit.status for run in self.runs if run.fit.status))

    @property
    def candidates(self) -> list[Candidate]:
        return [run.candidate for run in self.runs]

    def on_first_split(self) -> "PointResult":
        return replace(self, runs=[self.first], intervals=self.first.evaluation.test.intervals)

    def values(self, column: str) -> list[float]:
        """Return one of the runs' `numbers`, for each split in which it is finite."""
        by_split = (run.numbers.get(column) for run in self.runs)
        return [value for value in by_split if value is not None and math.isfinite(value)]

    def mean(self, column: str) -> float | None:
        """Return the mean over the splits. For lambda, which varies widely, return the median."""
        average = statistics.median_low if column == "lambda_value" else statistics.mean
        return average(values) if (values := self.values(column)) else None

    def sd(self, column: str) -> float | None:
        return statistics.stdev(values) if len(values := self.values(column)) > 1 else None


@dataclass(frozen=True)
class Comparison(Record):
    experiment: str
    metric: str  # the one that the study asks for
    ranked_by: str  # `metric`, or AUC if no point has a value for it
    points: list[PointResult]  # in config order
    splits: dict[str, SplitReport]  # each dataset's first split
    columns: list[str] | None = None  # of its tables, if the config names them
    dataset_columns: bool = False

    @property
    def is_multiclass(self) -> bool:
        return bool(self.points[0].first.fit.classes.names)

    @property
    def baseline(self) -> str | None:
        """Return the baseline's name, if there is one."""
        number = self.points[0].baseline
        return None if number is None else self.points[number].name

    def points_of(self, dataset: str) -> list[PointResult]:
        return [point for point in self.points if point.settings.dataset == dataset]

    @property
    def best_points(self) -> dict[str, PointResult]:
        return {name: next(p for p in self.points_of(name) if p.best) for name in self.splits}

    @property
    def term_points(self) -> dict[str, PointResult]:
        """Return each dataset's best point that has terms, or its best point if none has any."""
        points = self.best_points
        for name in self.splits:
            if rivals := [p for p in self.points_of(name) if p.first.fit.terms_available]:
                points[name] = rivals[best_index([p.candidates for p in rivals], self.metric)]
        return points


StudyPoint = tuple[Comparison, PointResult]  # a point with the comparison that contains it


def compare(
    experiment: str, points: Sequence[PointResult], splits: dict[str, SplitReport], metric: str
) -> Comparison:
    modelled = [point for point in points if not point.external]
    ranked_by = deciding_metric(metric, (run.test for point in modelled for run in point.runs))
    best = {}
    for dataset in splits:
        rivals = [point for point in modelled if point.settings.dataset == dataset]
        best[dataset] = rivals[best_index([point.candidates for point in rivals], metric)]
    if points[0].baseline is not None:
        points = _with_contrasts(points, splits, ranked_by)
    results = [
        _with_gaps(point, best[point.settings.dataset], splits[point.settings.dataset], ranked_by)
        for point in points
    ]
    return Comparison(experiment, metric, ranked_by, results, splits)


def _differences(point: PointResult, other: PointResult, metric: str) -> list[Difference | None]:
    """Return the point's test metric minus the other point's, in each split."""
    pairs = zip(point.runs, other.runs, strict=True)
    return [paired_difference(a.evaluation.test, b.evaluation.test, metric) for a, b in pairs]


def _with_contrasts(
    points: Sequence[PointResult], splits: dict[str, SplitReport], metric: str
) -> list[PointResult]:
    """Return the points with their differences from the baseline, in each split and overall."""

    def corrected(family: Sequence[Difference | None]) -> dict[int, Difference]:
        """Apply Holm's correction to one difference of each point. Baselines are not tested."""
        by_point = {number: difference for number, difference in enumerate(family) if difference}
        tested = [n for n in by_point if by_point[n].freedom and n != points[n].baseline]
        for number, p in zip(tested, holm([by_point[n].p_value for n in tested]), strict=True):
            by_point[number] = replace(by_point[number], adjusted_p=p)
        return by_point

    def over_splits(point: PointResult, row: list[Difference | None]) -> Difference | None:
        defined, sizes = list(filter(None, row)), splits[point.settings.dataset].sizes
        return difference_over_splits(defined, sizes.test / sizes.train) if all(row) else None

    rows = [_differences(point, points[point.baseline or 0], metric) for point in points]
    by_split = [corrected(family) for family in zip_longest(*rows)]
    overall = corrected(list(map(over_splits, points, rows)))
    results = []
    for number, point in enumerate(points):
        runs = [replace(run, contrast=by_split[run.resample].get(number)) for run in point.runs]
        results.append(replace(point, runs=runs, contrast=overall.get(number)))
    return results


def _with_gaps(
    point: PointResult, best: PointResult, split: SplitReport, metric: str
) -> PointResult:
    """Return the point with its differences from the best point, and its intervals."""
    runs, is_best = [], point.number == best.number
    gaps = _differences(point, best, "auc"), _differences(point, best, metric)
    for run, auc_gap, gap in zip(point.runs, *gaps, strict=True):
        test = run.evaluation.test
        tied = (is_best or bool(gap and gap.may_be_zero)) if test.replicates else None
        slim = replace(run.evaluation, test=test.without_replicates())
        run = replace(run, evaluation=slim, tied_with_best=tied)
        runs.append(replace(run, auc_gap=auc_gap, metric_gap=gap))
    tests = [run.evaluation.test for run in runs]
    intervals = tests[0].intervals
    if tests[1:]:
        metrics = [name for name in tests[0].values if all(name in test.values for test in tests)]
        ratio = split.sizes.test / split.sizes.train
        intervals = {name: interval_over_splits(tests, name, ratio) for name in metrics}
    return replace(point, runs=runs, best=is_best, folds=split.rules.folds, intervals=intervals)


def _modelled_points(comparisons: Sequence[Comparison], dataset: str) -> list[StudyPoint]:
    return [(c, point) for c in comparisons for point in c.points_of(dataset) if not point.external]


def overall_best(
    rivals: Sequence[Comparison], dataset: str, prefer: Callable[[FitReport], object] | None = None
) -> StudyPoint:
    """Return the comparison that contains a dataset's best point of all, and that point.

    Only the first split decides: all experiments share it, and its test rows may be validation rows
    in the other splits. If `prefer` is true of some fits, only those compete.
    """
    pairs = _modelled_points(rivals, dataset)
    if prefer:
        pairs = [(source, point) for source, point in pairs if prefer(point.first.fit)] or pairs
    metric = pairs[0][0].metric  # all comparisons of a dataset have the same one
    return pairs[best_index([[point.first.candidate] for _, point in pairs], metric)]


def best_by_mean(comparisons: Sequence[Comparison], dataset: str) -> StudyPoint:
    """Return the best of the points that the tables mark, among those that have several splits."""
    pairs = [(c, p) for c, p in _modelled_points(comparisons, dataset) if p.best and p.runs[1:]]
    shared = min(len(point.runs) for _, point in pairs)
    return pairs[best_index([point.candidates[:shared] for _, point in pairs], pairs[0][0].metric)]


def best_with_terms(
    comparisons: Sequence[Comparison], dataset: str, experiment: str | None
) -> StudyPoint:
    """Return the best model that has terms, if any has. Prefer one of `experiment`."""
    pairs = _modelled_points(comparisons, dataset)
    named = [c for c, p in pairs if c.experiment == experiment and p.first.fit.terms_available]
    return overall_best(named[:1] or comparisons, dataset, lambda fit: fit.terms_available)
