"""Compare an experiment's points with its best point and with its baseline."""

import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

from reviewfit.config.points import ExternalPoint, GridPoint, Point
from reviewfit.corpus.partition import SplitReport
from reviewfit.record import Record
from reviewfit.scoring.choice import Candidate, best_index, deciding_metric, winning_shares
from reviewfit.scoring.evaluation import Estimates, Evaluation
from reviewfit.scoring.paired import (
    Difference,
    difference_over_splits,
    holm,
    interval_over_splits,
    paired_difference,
)
from reviewfit.solvers.spectrum import Condition
from reviewfit.training.fit_report import FitReport


@dataclass(frozen=True)
class Contrast:
    """The difference between a point and its experiment's baseline."""

    difference: Difference
    p_value: float | None = None  # after Holm's correction. The baseline itself has none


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
    # The differences from the best point on the same split. They are None without a bootstrap.
    auc_gap: Difference | None = None
    metric_gap: Difference | None = None
    tied_with_best: bool | None = None
    contrast: Contrast | None = None

    @property
    def test(self) -> dict[str, float]:
        return self.evaluation.test.values

    @property
    def candidate(self) -> Candidate:
        return self.fit.candidate(self.evaluation)


@dataclass(frozen=True)
class PointResult:
    settings: Point
    runs: list[Run]  # one for each resample
    name: str | None = None
    baseline: int | None = None  # the number of the point that it is compared with
    best: bool = False  # of its dataset, in its experiment
    is_baseline: bool = False
    contrast: Contrast | None = None  # over all its runs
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
    def candidates(self) -> list[Candidate]:
        return [run.candidate for run in self.runs]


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
    def resamples(self) -> int:
        """Return the largest number of splits that any dataset has."""
        return max(len(point.runs) for point in self.points)

    @property
    def baseline(self) -> str | None:
        """Return the baseline's name, if there is one."""
        number = self.points[0].baseline
        return None if number is None else self.points[number].name

    @cached_property
    def _numbers(self) -> dict[int, int]:
        return {id(point): number for number, point in enumerate(self.points)}

    def number_of(self, point: PointResult) -> int:
        """Return the value of the column `point` in summary.csv and in the predictions."""
        return self._numbers[id(point)]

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
    experiment: str,
    points: Sequence[PointResult],
    splits: dict[str, SplitReport],
    metric: str,
    columns: list[str] | None = None,
    dataset_columns: bool = False,
) -> Comparison:
    modelled = [point for point in points if not point.external]
    ranked_by = deciding_metric(metric, (run.test for point in modelled for run in point.runs))
    best = {}
    for dataset in splits:
        rivals = [point for point in modelled if point.settings.dataset == dataset]
        best[dataset] = rivals[best_index([point.candidates for point in rivals], metric)]
    paired = [_with_gaps(point, best[point.settings.dataset], ranked_by) for point in points]
    if points[0].baseline is not None:
        paired = _with_contrasts(paired, splits, ranked_by)
    slim = [_without_replicates(point, ranked_by) for point in paired]
    results = [_with_intervals(point, splits[point.settings.dataset]) for point in slim]
    return Comparison(experiment, metric, ranked_by, results, splits, columns, dataset_columns)


def _with_intervals(point: PointResult, split: SplitReport) -> PointResult:
    """Return the point with the interval of each metric's mean over its splits."""
    tests = [run.evaluation.test for run in point.runs]
    intervals = tests[0].intervals
    if tests[1:]:
        metrics = [name for name in tests[0].values if all(name in test.values for test in tests)]
        ratio = split.sizes.test / split.sizes.train
        intervals = {name: interval_over_splits(tests, name, ratio) for name in metrics}
    return replace(point, folds=split.rules.folds, intervals=intervals)


def _with_gaps(point: PointResult, best: PointResult, metric: str) -> PointResult:
    """Return the point with its differences from the best point."""
    runs = []
    for run, best_run in zip(point.runs, best.runs, strict=True):
        pair = run.evaluation.test, best_run.evaluation.test
        auc_gap, gap = (paired_difference(*pair, name) for name in ("auc", metric))
        tied = point is best or (gap is not None and gap.may_be_zero)
        is_tied = tied if auc_gap or gap else None
        runs.append(replace(run, auc_gap=auc_gap, metric_gap=gap, tied_with_best=is_tied))
    return replace(point, runs=runs, best=point is best)


def _with_contrasts(
    points: Sequence[PointResult], splits: dict[str, SplitReport], metric: str
) -> list[PointResult]:
    """Return the points with their differences from the baseline, in each split and overall."""
    by_resample = defaultdict[int, dict[int, Difference]](dict)
    overall = {}
    for number, point in enumerate(points):
        differences = []
        for run, baseline in zip(point.runs, points[point.baseline or 0].runs, strict=True):
            pair = run.evaluation.test, baseline.evaluation.test
            if difference := paired_difference(*pair, metric) or _plain_difference(*pair, metric):
                by_resample[run.resample][number] = difference
                differences.append(difference)
        if len(differences) == len(point.runs):
            sizes = splits[point.settings.dataset].sizes
            overall[number] = difference_over_splits(differences, sizes.test / sizes.train)

    def corrected(family: dict[int, Difference]) -> dict[int, Contrast]:
        tested = [n for n in family if family[n].freedom and n != points[n].baseline]
        adjusted = dict(zip(tested, holm([family[n].p_value for n in tested]), strict=True))
        return {number: Contrast(family[number], adjusted.get(number)) for number in family}

    over_all = corrected(overall)
    within = {resample: corrected(family) for resample, family in by_resample.items()}
    return [
        replace(
            point,
            runs=[replace(r, contrast=within.get(r.resample, {}).get(number)) for r in point.runs],
            is_baseline=number == point.baseline,
            contrast=over_all.get(number),
        )
        for number, point in enumerate(points)
    ]


def _plain_difference(first: Estimates, second: Estimates, metric: str) -> Difference | None:
    """Return the difference without an interval or a test, for test rows that are one group."""
    if metric not in first.values or metric not in second.values:
        return None
    return Difference(first.values[metric] - second.values[metric], math.nan, math.nan, math.nan, 0)


def _without_replicates(point: PointResult, metric: str) -> PointResult:
    """Drop the large bootstrap replicates, except those that `win_shares` reads."""
    runs = []
    for run in point.runs:
        kept = (metric, "auc") if run is point.first else ()
        redrawn = {name: draws for name, draws in run.evaluation.redrawn.items() if name in kept}
        test = run.evaluation.test.without_replicates()
        runs.append(replace(run, evaluation=replace(run.evaluation, test=test, redrawn=redrawn)))
    return replace(point, runs=runs)


def overall_best(comparisons: Sequence[Comparison], dataset: str) -> StudyPoint:
    """Return the comparison that contains a dataset's best point of all, and that point.

    Only the first split decides: all experiments share it, and its test rows may be validation rows
    in the other splits.
    """
    return _best_on_first_split(_modelled_points(comparisons, dataset))


def _best_on_first_split(pairs: Sequence[StudyPoint]) -> StudyPoint:
    metric = pairs[0][0].metric  # all comparisons of a dataset have the same one
    return pairs[best_index([[point.first.candidate] for _, point in pairs], metric)]


def best_on_average(comparisons: Sequence[Comparison], dataset: str) -> StudyPoint:
    """Return the best of the points that the tables mark, among those that have several splits."""
    pairs = [(c, p) for c, p in _modelled_points(comparisons, dataset) if p.best and p.runs[1:]]
    shared = min(len(point.runs) for _, point in pairs)
    return pairs[best_index([point.candidates[:shared] for _, point in pairs], pairs[0][0].metric)]


def best_with_terms(
    comparisons: Sequence[Comparison], dataset: str, experiment: str | None
) -> StudyPoint | None:
    """Return the best model that has terms, as `overall_best` does. Prefer one of `experiment`."""
    modelled = _modelled_points(comparisons, dataset)
    pairs = [(source, point) for source, point in modelled if point.first.fit.terms_available]
    pairs = [pair for pair in pairs if pair[0].experiment == experiment] or pairs
    return _best_on_first_split(pairs) if pairs else None


def best_without_encoder(comparisons: Sequence[Comparison], dataset: str) -> Run | None:
    modelled = _modelled_points(comparisons, dataset)
    pairs = [(source, point) for source, point in modelled if not point.first.fit.encoders]
    return _best_on_first_split(pairs)[1].first if pairs else None


def _modelled_points(comparisons: Sequence[Comparison], dataset: str) -> list[StudyPoint]:
    return [(c, point) for c in comparisons for point in c.points_of(dataset) if not point.external]


def win_shares(comparisons: Sequence[Comparison], dataset: str) -> list[tuple[str, Run, float]]:
    """Return (experiment, first run, share of validation bootstraps won) for each point.

    The list is empty for a large validation set, which is not bootstrapped. A point counts once if
    it is in several experiments, or appears both with and without `refit`.
    """
    comparison, best = overall_best(comparisons, dataset)
    metric = deciding_metric(comparison.metric, [best.first.test])
    rivals: dict[str, tuple[str, Run]] = {}
    pairs = _modelled_points([comparison, *comparisons], dataset)
    refits = [point for _, point in pairs if point.first.fit.refitted]
    usable_refits = (point.settings for point in refits if not point.first.candidate.diverged)
    superseded = {point.before_refit() for point in usable_refits if isinstance(point, GridPoint)}
    for source, point in pairs:
        run = point.first
        usable = run.fit.status != "diverged" and metric in run.evaluation.validation
        if usable and metric in run.evaluation.redrawn and point.settings not in superseded:
            rivals.setdefault(run.node, (source.experiment, run))
    if len(rivals) < 2:
        return []
    shares = winning_shares([run.evaluation.redrawn[metric] for _, run in rivals.values()], metric)
    return [(*rival, share) for rival, share in zip(rivals.values(), shares, strict=True)]
