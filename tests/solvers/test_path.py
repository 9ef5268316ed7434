import numpy as np
import pytest
from matrices import design_of, random_counts

from reviewfit.config.specs import SolverSpec
from reviewfit.solvers.objective import Data, Problem
from reviewfit.solvers.path import tune


def tuned(score, **options):
    counts, y = random_counts()
    return tune(
        [Problem(Data(design_of(counts, y), y, "squared"))],
        "exact",
        SolverSpec(),
        lambda point: (score(point), 0),
        **options,
    )


@pytest.mark.parametrize("peak", [10**-5.75, 1e-2, 10**3.25])
def test_the_search_widens_in_either_direction_until_it_passes_the_best(peak):
    path = tuned(lambda point: -abs(np.log(point.problem.lambda_ / peak)))
    assert path.best == pytest.approx(peak)
    assert not path.at_edge
    assert path.lambdas == sorted(path.lambdas, reverse=True)


def test_a_best_at_the_last_edge_is_marked():
    assert tuned(lambda point: -np.log(point.problem.lambda_)).at_edge


def test_a_score_that_levels_off_is_no_edge():
    path = tuned(lambda point: -point.problem.lambda_)
    assert path.best == path.lambdas[-1]
    assert not path.at_edge


def test_a_clear_fall_ends_the_search_sooner():
    def score(point):
        return -1 - abs(np.log(point.problem.lambda_ / 1e-5))

    patient, quick = tuned(score), tuned(score, stop_drop=0.01)
    assert quick.best == patient.best == pytest.approx(1e-5)
    assert quick.lambdas[-1] == pytest.approx(10 * patient.lambdas[-1])
