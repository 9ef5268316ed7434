"""Sample weights and the elastic net, for every solver and loss, against scikit-learn."""

from dataclasses import replace

import numpy as np
import pytest
from matrices import dense, design_of, random_counts
from sklearn.linear_model import ElasticNet, LogisticRegression, Ridge

from reviewfit.config.specs import SolverSpec
from reviewfit.features.design import DenseDesign
from reviewfit.solvers import preconditioner
from reviewfit.solvers.multinomial import SoftmaxData
from reviewfit.solvers.objective import Data, Problem
from reviewfit.solvers.solve import solve

TIGHT, LAMBDA = SolverSpec(tolerance=1e-8, max_iterations=5000), 0.005


def data_of(loss, weighted):
    counts, y = random_counts(n_features=20)
    design = design_of(counts, y, "log", "idf")
    weights = np.random.default_rng(0).uniform(0.05, 1, y.size) if weighted else None
    if loss == "multinomial":
        numbers = np.unique(y, return_inverse=True)[1] * 1.0
        return SoftmaxData(design, numbers, loss, 4, sample_weight=weights)
    return Data(design, y if loss == "squared" else (y > 3) * 1.0, loss, sample_weight=weights)


def peer_of(data, ratio):
    """scikit-learn halves the squared loss and the squared norm, and here neither is halved."""
    l1, l2, total = LAMBDA * ratio, 2 * LAMBDA * (1 - ratio), data.total_weight
    if data.loss_name == "squared" and ratio:
        peer = ElasticNet((l1 + l2) / 2, l1_ratio=l1 / (l1 + l2), tol=1e-12)
    elif data.loss_name == "squared":
        peer = Ridge(total * LAMBDA)
    else:
        keys = {"solver": "saga", "tol": 1e-9, "max_iter": 99_999, "random_state": 0}
        peer = LogisticRegression(C=1 / (total * (l1 + l2)), l1_ratio=l1 / (l1 + l2), **keys)
    return peer.fit(dense(data.design), data.y, sample_weight=data.sample_weight)


@pytest.mark.parametrize(("ratio", "weighted"), [(0, True), (0.3, False), (0.8, True)])
@pytest.mark.parametrize("loss", ["squared", "logistic", "multinomial"])
def test_every_solver_gives_scikit_learns_weights(loss, ratio, weighted):
    data = data_of(loss, weighted)
    expected = peer_of(data, ratio).coef_.T.ravel()
    problem = Problem(data, "elasticnet" if ratio else "ridge", LAMBDA, ratio or None)
    as_array = replace(problem, data=replace(data, design=DenseDesign(dense(data.design))))
    for solver, posed in (("exact", problem), ("exact", as_array), ("gd", problem)):
        solution = solve(posed, solver, TIGHT)
        assert solution.status == "converged"
        np.testing.assert_allclose(solution.point.weights, expected, atol=1e-5)
        assert np.array_equal(solution.point.weights == 0, expected == 0)
    if loss != "multinomial":
        weights = solve(problem, "sgd", SolverSpec(max_iterations=300)).point.weights
        np.testing.assert_allclose(weights, expected, atol=2e-3)


@pytest.mark.parametrize("dense_columns", [2048, 8])
def test_the_multinomial_lasso_reaches_scikit_learns_objective(dense_columns, monkeypatch):
    """With an even number of classes its weights are not unique, so only the objective is."""
    monkeypatch.setattr(preconditioner, "LARGEST_BLOCK", dense_columns)
    problem = Problem(data_of("multinomial", False), "l1", LAMBDA)
    expected = problem.at(peer_of(problem.data, 1).coef_.T.ravel()).objective
    solution = solve(problem, "exact", SolverSpec())
    assert solution.status == "converged"
    assert solution.point.objective == pytest.approx(expected, rel=1e-8)
