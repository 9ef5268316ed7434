import numpy as np
import pytest
from coverage_simulation import coverage

from reviewfit.scoring.evaluation import bootstrap
from reviewfit.scoring.metrics import Scored


@pytest.mark.long
def test_intervals_cover_the_truth_although_every_review_has_copies():
    covered = coverage(trials=150, reviews=400, copies=2)
    for metric in ("auc", "rmse", "accuracy", "average_precision", "auc_gap"):
        assert 0.89 <= covered[metric] <= 0.99, metric  # 0.95, give or take three standard errors


def test_replicates_do_not_depend_on_the_order_of_rows():
    random = np.random.default_rng(0)
    y, scores, groups = (
        random.choice([1.0, 5], 99),
        random.normal(size=99),
        random.integers(40, size=99),
    )
    forward, backward = (
        bootstrap(Scored(y[::s], scores[::s], 3, False), groups[::s]) for s in (1, -1)
    )
    assert forward["auc"] == pytest.approx(backward["auc"])
