from dataclasses import replace

import numpy as np
import pytest
from matrices import dense, design_of, random_counts
from scipy.optimize import minimize
from scipy.special import logsumexp
from sklearn.linear_model import LogisticRegression

from reviewfit.config.points import GridPoint
from reviewfit.config.specs import SolverSpec
from reviewfit.features.design import DenseDesign
from reviewfit.solvers import preconditioner
from reviewfit.solvers.losses import LOSSES
from reviewfit.solvers.multinomial import SoftmaxData
from reviewfit.solvers.objective import Problem
from reviewfit.solvers.penalties import PENALTIES
from reviewfit.solvers.solve import SOLVERS, solve

both_solvers = pytest.mark.parametrize("solver", ["exact", "gd"])
TIGHT = SolverSpec(tolerance=1e-8, max_iterations=5000)


def data_of(weighting=("log", "idf", "none"), **size):
    counts, y = random_counts(**size)
    numbers = np.unique(y, return_inverse=True)[1]
    return SoftmaxData(design_of(counts, y, *weighting), numbers * 1.0, "multinomial", 4)


@both_solvers
@pytest.mark.parametrize("dense_columns", [2048, 8])
@pytest.mark.parametrize("weighting", [("log", "idf", "none"), ("count", "standard", "l2")])
def test_ridge_gives_scikit_learns_weights(solver, weighting, dense_columns, monkeypatch):
    monkeypatch.setattr(preconditioner, "LARGEST_BLOCK", dense_columns)
    data, lambda_ = data_of(weighting), 1e-3
    peer = LogisticRegression(C=1 / (2 * data.y.size * lambda_), solver="newton-cg", tol=1e-12)
    peer.fit(dense(data.design), data.y)
    for design in (data.design, DenseDesign(dense(data.design))):
        solution = solve(Problem(replace(data, design=design), "ridge", lambda_), solver, TIGHT)
        assert solution.status == "converged"
        np.testing.assert_allclose(solution.point.weights.reshape(-1, 4), peer.coef_.T, atol=1e-5)
        np.testing.assert_allclose(solution.point.intercept, peer.intercept_, atol=1e-5)


@both_solvers
@pytest.mark.parametrize("lambda_", [0, 0.02])
def test_the_norm_and_no_penalty_reach_the_optimum_of_a_general_minimiser(solver, lambda_):
    data = data_of(n_features=4)
    x, rows = dense(data.design), np.arange(data.y.size)

    def objective(values):
        logits = x @ values[4:].reshape(-1, 4) + values[:4]
        losses = logsumexp(logits, axis=1) - logits[rows, data.y.astype(int)]
        return losses.mean() + lambda_ * np.linalg.norm(values[4:])

    point = solve(Problem(data, "l2norm", lambda_), solver, TIGHT).point
    assert objective(np.r_[point.intercept, point.weights]) == pytest.approx(point.objective)
    assert point.objective <= minimize(objective, np.linspace(0, 0.1, 20), tol=1e-8).fun + 1e-9


def test_separable_classes_diverge_without_a_penalty():
    data = data_of(n_samples=30, n_features=60)
    assert solve(Problem(data), "exact", SolverSpec()).status == "diverged"


@pytest.mark.parametrize("size", [1, 300])
def test_the_intercepts_give_each_class_its_share_from_any_start(size):
    random = np.random.default_rng(0)
    y, products = np.repeat([0.0, 1, 2], [1, 9, 190]), size * random.normal(size=(200, 3))
    loss = LOSSES["multinomial"]
    intercepts = loss.best_intercept(y, products, np.array([40.0, -40, 0]), None)
    np.testing.assert_allclose(loss.slope(y, products + intercepts).mean(axis=0), 0, atol=1e-9)


@pytest.mark.parametrize("solver", SOLVERS)
@pytest.mark.parametrize("penalty", PENALTIES)
@pytest.mark.parametrize("loss", LOSSES)
def test_the_config_refuses_exactly_what_no_solver_does(solver, penalty, loss):
    keys = {"dataset": "d", "solver": solver, "penalty": penalty, "loss": loss, "lambda": 1}
    if (loss, penalty) in SOLVERS[solver].pairs:
        assert GridPoint.model_validate(keys).loss == loss
    else:
        with pytest.raises(ValueError, match="fit `loss: multinomial`"):
            GridPoint.model_validate(keys)
