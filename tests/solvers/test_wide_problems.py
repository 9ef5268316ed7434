import numpy as np
import pytest
import scipy.sparse as sp
from matrices import design_of, random_counts
from sklearn.linear_model import LogisticRegression, Ridge

from reviewfit.config.specs import SolverSpec
from reviewfit.solvers import path
from reviewfit.solvers.objective import Data, Problem
from reviewfit.solvers.path import tune
from reviewfit.solvers.solve import solve

COUNTS, STARS = random_counts(600, 2500)
COUNTS[:5] = 0  # rows without terms
COUNTS[[100, 300], 0] = 300, 70_000  # batches whose counts take two bytes, and four
TFIDF = {"tf": "log", "scaling": "idf", "row_norm": "l2"}


def problem(loss, lambda_, rows=slice(None), **keys):
    y = STARS[rows] if loss == "squared" else (STARS[rows] > 3) * 1.0
    return Problem(Data(design_of(COUNTS[rows], STARS[rows], **keys), y, loss), "ridge", lambda_)


def reference(training):
    """scikit-learn's scores of the training rows."""
    design, y = training.data.design, training.data.y
    values = design.tf[COUNTS] * design.row_scale[:, None] * design.column_scale
    if training.data.loss_name == "squared":
        return Ridge(training.lambda_ * y.size).fit(values, y).predict(values)
    model = LogisticRegression(C=1 / (2 * training.lambda_ * y.size), tol=1e-12, solver="newton-cg")
    return model.fit(sp.csr_matrix(values), y).decision_function(values)


@pytest.mark.parametrize("loss", ["squared", "logistic"])
@pytest.mark.parametrize(
    ("keys", "lambda_"),
    [(TFIDF, 1e-3), ({"tf": "length"}, 1e-4), ({"tf": "binary", "scaling": "nb"}, 1e-2)],
)
@pytest.mark.parametrize("most_directions", [6, 32])
def test_a_subspace_alone_reaches_the_optimum(loss, keys, lambda_, most_directions, monkeypatch):
    monkeypatch.setattr(path, "_LEAST_FALL", 1e-12)
    monkeypatch.setattr(path, "_MOST_DIRECTIONS", most_directions)
    training = problem(loss, lambda_, **keys)
    space = path.Subspace.of(training.data)
    points = [space.fit(training) for _ in range(5)]
    assert points[-1].scores == pytest.approx(reference(training), abs=2e-3)


@pytest.mark.parametrize("loss", ["squared", "logistic"])
@pytest.mark.parametrize("lambda_", [1e3, 1e-3, 1e-6])
def test_exact_proves_its_optimum(loss, lambda_):
    training = problem(loss, lambda_, **TFIDF)
    solution = solve(training, "exact", SolverSpec(tolerance=1e-10))
    assert solution.status == "converged"
    assert solution.point.scores == pytest.approx(reference(training), abs=1e-5)
    assert (np.diff(solution.curve.objective) < 1e-12).all()
    assert solution.curve.last_iteration == solution.iterations


@pytest.mark.parametrize("loss", ["squared", "logistic"])
def test_a_rough_fit_does_not_depend_on_the_order_or_the_batches_of_the_rows(loss):
    weights = []
    for rows, block in ((slice(None), 64), (np.argsort(STARS), 200)):
        training = problem(loss, 1e-3, rows, tf="length", block=block)
        weights.append(path.Subspace.of(training.data).fit(training).weights)
    assert weights[0].any()
    assert weights[0] == pytest.approx(weights[1], abs=1e-12)


@pytest.mark.parametrize("loss", ["squared", "logistic"])
def test_tune_judges_each_lambda_nearly_as_its_optimum_would_be(loss):
    training, validation = (
        problem(loss, 0, rows, tf="log") for rows in (slice(400), slice(400, None))
    )
    path = tune(
        [training], "exact", SolverSpec(), lambda point: (-validation.data.loss_at(point), 0)
    )
    optima = (
        solve(Problem(training.data, "ridge", x), "exact", SolverSpec()) for x in path.lambdas
    )
    exact = np.array([validation.data.loss_at(solution.point) for solution in optima])
    assert exact[path.lambdas.index(path.best)] < 1.002 * exact.min()
    assert -np.array(path.scores) == pytest.approx(exact, rel=0.01)


def test_stating_the_default_limit_of_iterations_changes_nothing():
    specs = SolverSpec(), SolverSpec(max_iterations=5000), SolverSpec(max_iterations=2)
    unset, stated, short = (solve(problem("squared", 1e-3, **TFIDF), "exact", s) for s in specs)
    assert stated.iterations == unset.iterations
    assert stated.point.weights.tolist() == unset.point.weights.tolist()
    assert (short.iterations, short.status) == (2, "max_iterations")


def test_the_curve_of_a_ridge_fit_has_the_losses_of_its_iterations():
    """`exact` computes them from the conjugate gradients' recurrences, without the rows."""
    training, validation = (problem("squared", 1e-3, rows, **TFIDF) for rows in np.s_[:400, 400:])
    curve = solve(training, "exact", SolverSpec(), validation.data).curve
    for iteration in (1, 2, 5):
        point = solve(training, "exact", SolverSpec(max_iterations=iteration)).point
        recorded = [values[iteration] for values in vars(curve).values()]
        expected = [iteration, point.loss, point.objective, validation.data.loss_at(point)]
        assert recorded == pytest.approx(expected, rel=1e-10)
