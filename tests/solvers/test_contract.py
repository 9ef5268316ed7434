"""What is true of every solver, on every design that it supports."""

from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest
from matrices import dense, design_of, random_counts
from scipy.optimize import minimize
from sklearn.linear_model import Lasso, LinearRegression, LogisticRegression, Ridge

from reviewfit.config.specs import SolverSpec
from reviewfit.errors import UserError
from reviewfit.features.design import DenseDesign, Design
from reviewfit.solvers import penalties, preconditioner, spectrum
from reviewfit.solvers.losses import LOSSES
from reviewfit.solvers.multinomial import SoftmaxData
from reviewfit.solvers.objective import Data, Problem
from reviewfit.solvers.path import tune
from reviewfit.solvers.solve import SOLVERS, Solver, solve

PENALTIES = [("ridge", 0), ("ridge", 0.01), ("l2norm", 0.02), ("l1", 0.005)]


def dense_design_of(*arguments):
    return DenseDesign(dense(design_of(*arguments)))


def protocol_only(design):
    """Return an object that has the members of `Design`, and no others."""
    members = (name for name in vars(Design) if not name.startswith("_"))
    return SimpleNamespace(**{name: getattr(design, name) for name in members})


SUPPORTED = [(name, design_of) for name in SOLVERS]
SUPPORTED += [(name, dense_design_of) for name in SOLVERS if not SOLVERS[name].needs_row_access]
every_solver = pytest.mark.parametrize("solver", SOLVERS)
every_design = pytest.mark.parametrize("make_design", [design_of, dense_design_of])
every_solver_and_design = pytest.mark.parametrize(("solver", "make_design"), SUPPORTED)


def data_of(loss="squared", weighting=("log", "idf", "none"), make_design=design_of, **size):
    counts, y = random_counts(**size)
    return Data(make_design(counts, y, *weighting), y if loss == "squared" else (y > 3) * 1.0, loss)


def objective(problem, weights, intercept):
    y, scores = problem.data.y, dense(problem.data.design) @ weights + intercept
    squared = problem.data.loss_name == "squared"
    losses = (y - scores) ** 2 if squared else np.log1p(np.exp(np.where(y, -scores, scores)))
    sizes = {
        "ridge": weights @ weights,
        "l2norm": np.linalg.norm(weights),
        "l1": abs(weights).sum(),
    }
    return losses.mean() + problem.lambda_ * sizes[problem.penalty_name]


def independent_optimum(problem):
    x, y, lambda_ = dense(problem.data.design), problem.data.y, problem.lambda_
    if problem.penalty_name == "l2norm":
        start = np.full(x.shape[1] + 1, 0.01)
        return minimize(
            lambda v: objective(problem, v[1:], v[0]), start, method="L-BFGS-B", tol=1e-12
        ).fun
    if problem.data.loss_name == "logistic" and problem.penalty_name == "l1":
        model = LogisticRegression(
            C=1 / (y.size * lambda_),
            l1_ratio=1,
            solver="saga",
            tol=1e-8,
            max_iter=9999,
            random_state=0,
        )
    elif problem.data.loss_name == "logistic":
        model = LogisticRegression(
            C=1 / (2 * y.size * (lambda_ or 1e-14)), solver="newton-cg", tol=1e-10
        )
    elif problem.penalty_name == "l1":
        model = Lasso(lambda_ / 2, tol=1e-12, max_iter=99_999)
    else:
        model = Ridge(lambda_ * y.size) if lambda_ else LinearRegression()
    model.fit(x, y)
    return objective(problem, model.coef_.ravel(), np.ravel(model.intercept_)[0])


@pytest.mark.parametrize(
    "weighting", [("log", "idf", "none"), ("count", "standard", "l2")], ids=["plain", "shifted"]
)
@pytest.mark.parametrize("loss", ["squared", "logistic"])
@pytest.mark.parametrize(("penalty", "lambda_"), PENALTIES)
def test_each_solver_reaches_the_optimum(penalty, lambda_, loss, weighting):
    problem = Problem(data_of(loss, weighting, n_features=20), penalty, lambda_)
    best = independent_optimum(problem)
    for solver, make_design in SUPPORTED:
        data = data_of(loss, weighting, make_design, n_features=20)
        solution = solve(replace(problem, data=data), solver, SolverSpec())
        point = solution.point
        assert point.objective == pytest.approx(objective(problem, point.weights, point.intercept))
        assert point.objective == pytest.approx(best, rel=1e-7 if solver == "exact" else 1e-3), (
            solver
        )
        assert (solution.status == "converged") == (point.optimality < 1e-6)
        assert solution.status == "converged" or solver == "sgd"
        assert solution.curve.objective[-1] == pytest.approx(point.objective)


@pytest.mark.parametrize(
    ("make_design", "penalty", "lambda_"),
    [(design_of, *case) for case in [*PENALTIES, ("l1", 1e-4), ("l2norm", 1e-4)]]
    + [(dense_design_of, *case) for case in PENALTIES],
)
@pytest.mark.parametrize("n_samples", [80, 1500])
def test_exact_needs_no_full_dense_block(monkeypatch, make_design, penalty, lambda_, n_samples):
    """As in a large problem, where the block is partial and comes from a sample of the rows."""
    data = data_of(make_design=make_design, n_samples=n_samples, n_features=150)
    problem = Problem(data, penalty, lambda_)
    whole = solve(problem, "exact", SolverSpec())
    monkeypatch.setattr(preconditioner, "LARGEST_BLOCK", 20)
    monkeypatch.setattr(preconditioner, "_MAX_GRAM_COST", 0)
    partial = solve(problem, "exact", SolverSpec(max_iterations=30_000))
    assert whole.status == partial.status == "converged"
    assert partial.point.objective == pytest.approx(whole.point.objective, rel=1e-5, abs=1e-8)


def test_optimality_is_the_relative_norm_of_the_gradient():
    problem = Problem(data_of(), "ridge", 0.1)
    x, y, w = dense(problem.data.design), problem.data.y, np.linspace(-0.1, 0.1, 40)
    x, y = x - x.mean(axis=0), y - y.mean()
    gradient = 2 * x.T @ (x @ w - y) / y.size + 0.2 * w
    expected = np.linalg.norm(gradient) / np.linalg.norm(2 * x.T @ y / y.size)
    assert problem.at(w).optimality == pytest.approx(expected)


@every_solver_and_design
def test_a_constant_target_is_predicted_at_once(solver, make_design):
    y = np.full(20, 5.0)
    solution = solve(
        Problem(Data(make_design(np.eye(20, dtype=int), y), y, "squared")), solver, SolverSpec()
    )
    assert (solution.status, solution.point.scores.tolist()) == ("converged", [5.0] * 20)


@every_solver_and_design
@pytest.mark.parametrize(("penalty", "lambda_"), PENALTIES)
def test_adding_to_every_target_moves_only_the_intercept(solver, make_design, penalty, lambda_):
    data = data_of(make_design=make_design)
    low, high = (
        solve(
            Problem(replace(data, y=data.y + added), penalty, lambda_), solver, SolverSpec()
        ).point
        for added in (0, 100)
    )
    assert high.weights == pytest.approx(low.weights, abs=1e-4)
    assert high.intercept - low.intercept == pytest.approx(100, abs=1e-3)


@every_solver_and_design
@pytest.mark.parametrize("loss", ["squared", "logistic"])
def test_huge_counts_give_a_sound_fit(solver, make_design, loss):
    counts, y = random_counts()
    counts[y.argmax(), 5], counts[y.argmin(), 6] = 400, 300
    problem = Problem(
        Data(make_design(counts, y), y if loss == "squared" else (y > 3) * 1.0, loss), "ridge", 1e-3
    )
    reached = solve(problem, solver, SolverSpec()).point.objective
    assert reached == pytest.approx(independent_optimum(problem), rel=0.01)


@every_solver_and_design
@pytest.mark.parametrize("penalty", ["l2norm", "l1"])
def test_a_large_lambda_zeroes_every_weight(solver, make_design, penalty):
    solution = solve(
        Problem(data_of(make_design=make_design), penalty, 100.0), solver, SolverSpec()
    )
    assert solution.status == "converged"
    assert not solution.point.weights.any()


@every_solver_and_design
def test_l1_gives_exact_zeros_and_a_constant_column_gets_none(solver, make_design):
    counts, y = random_counts()
    counts[:, 0] = 3
    data = Data(make_design(counts, y), y, "squared")
    weights = solve(Problem(data, "l1", 0.05), solver, SolverSpec()).point.weights
    assert np.array_equal(weights != 0, Lasso(0.025, tol=1e-10).fit(counts, y).coef_ != 0)
    assert solve(Problem(data), solver, SolverSpec()).point.weights[0] == 0


@every_solver_and_design
def test_separable_rows_without_a_penalty_are_never_called_converged(solver, make_design):
    counts, y = random_counts(40, 200)
    problem = Problem(Data(make_design(counts, y), (y > 3) * 1.0, "logistic"))
    solution = solve(problem, solver, SolverSpec())
    assert solution.status in ("diverged", "max_iterations")
    assert np.isfinite(solution.point.weights).all()


@every_solver_and_design
def test_a_run_cut_short_says_so(solver, make_design):
    solution = solve(
        Problem(data_of("logistic", make_design=make_design), "ridge", 1e-4),
        solver,
        SolverSpec(max_iterations=2),
    )
    assert (solution.status, solution.iterations) == ("max_iterations", 2)


def test_a_blow_up_is_marked(monkeypatch):
    monkeypatch.setitem(
        SOLVERS, "wild", Solver(lambda point, run: point.problem.at(point.weights + 1e200), 1)
    )
    assert solve(Problem(data_of()), "wild", SolverSpec()).status == "diverged"


@pytest.mark.parametrize(("solver", "make_design"), [p for p in SUPPORTED if p[0] != "exact"])
def test_early_stopping_keeps_the_best_validation_loss(solver, make_design):
    counts, y = random_counts(200, 90)
    training, validation = (
        Data(make_design(counts[s], y[s]), y[s], "squared") for s in np.split(np.arange(200), 2)
    )
    solution = solve(Problem(training), solver, SolverSpec(early_stopping=True), validation)
    losses, point = solution.curve.validation, solution.point
    assert solution.status == "stopped_early"
    assert solution.iterations == solution.curve.iteration[np.argmin(losses)]
    assert np.mean(
        (counts[100:] @ point.weights + point.intercept - y[100:]) ** 2
    ) == pytest.approx(min(losses))


def test_sgd_follows_its_seed():
    runs = [
        solve(Problem(data_of()), "sgd", SolverSpec(max_iterations=2, seed=s)) for s in (1, 1, 2)
    ]
    assert runs[0].point.objective == runs[1].point.objective != runs[2].point.objective


def test_only_without_its_preconditioner_does_gd_feel_a_scaling():
    def reached(scaling, precondition):
        problem = Problem(data_of(weighting=("count", scaling, "none")))
        return solve(problem, "gd", SolverSpec(1e-9, 8, precondition=precondition)).point.objective

    assert reached("none", True) == pytest.approx(reached("standard", True), rel=1e-9)
    best = independent_optimum(Problem(data_of(weighting=("count", "none", "none"))))
    assert reached("none", False) - best > 10 * (reached("standard", False) - best) > 0


@every_solver
def test_a_new_loss_or_penalty_is_refused_until_the_solver_lists_it(solver, monkeypatch):
    monkeypatch.setitem(LOSSES, "hinge", LOSSES["logistic"])
    monkeypatch.setitem(penalties.PENALTIES, "elastic", penalties.PENALTIES["l1"])
    with pytest.raises(UserError, match=f"`solver: {solver}` cannot fit `loss: hinge`"):
        solve(Problem(data_of("hinge"), "ridge", 0.1), solver, SolverSpec())
    with pytest.raises(UserError, match="with `penalty: elastic`"):
        solve(Problem(data_of(), "elastic", 0.1), solver, SolverSpec())


@every_design
def test_the_protocols_members_are_enough(make_design, monkeypatch):
    """Low limits bring in the sampled preconditioner and Lanczos' method."""
    monkeypatch.setattr(preconditioner, "LARGEST_BLOCK", 8)
    monkeypatch.setattr(preconditioner, "_MAX_GRAM_COST", 0)
    counts, y = random_counts(n_features=20)

    def results(design):
        squared, classes = Data(design, y, "squared"), np.unique(y, return_inverse=True)[1]
        logistic = Data(design, (y > 3) * 1.0, "logistic")
        for solver in ("exact", "gd"):
            for data in (squared, logistic, SoftmaxData(design, classes * 1.0, "multinomial", 4)):
                solution = solve(Problem(data, "l2norm", 0.01), solver, SolverSpec())
                assert solution.status == "converged"
                yield solution.point.weights.tolist()
        yield tune([Problem(squared)], "exact", SolverSpec(), lambda point: (-point.loss, 0))
        for limit in (2048, 1):
            monkeypatch.setattr(spectrum, "_DENSE_FEATURES", limit)
            yield spectrum.condition_number(squared), spectrum.has_many_solutions(squared)

    design = make_design(counts, y)
    assert list(results(protocol_only(design))) == list(results(design))


@pytest.mark.parametrize("loss", ["squared", "logistic"])
def test_a_wide_dense_design_is_tuned_and_fitted(loss):
    random = np.random.default_rng(0)
    x = random.normal(size=(80, 8)) @ random.normal(size=(8, preconditioner.LARGEST_BLOCK + 1))
    y = (x[:, 0] + 2 * random.normal(size=80) > 0) * 1.0
    training, validation = (
        Data(protocol_only(DenseDesign(x[rows])), y[rows], loss) for rows in np.s_[:40, 40:]
    )
    path = tune([Problem(training)], "exact", SolverSpec(), lambda p: (-validation.loss_at(p), 0))
    assert not path.at_edge
    problem = Problem(training, "ridge", path.best)
    reached = solve(problem, "exact", SolverSpec()).point.objective
    assert reached == pytest.approx(independent_optimum(problem), rel=1e-7)


def test_float32_embeddings_are_fitted_in_double_precision():
    random = np.random.default_rng(0)
    x = (3 + random.normal(size=(200, 12))).astype(np.float32)
    x[:, 0] = 0.1
    y = x @ random.normal(size=12) + random.normal(size=200)
    point = solve(Problem(Data(DenseDesign(x), y, "squared")), "exact", SolverSpec()).point
    assert point.weights[0] == 0
    expected = LinearRegression().fit(x[:, 1:].astype(float), y).coef_
    assert point.weights[1:] == pytest.approx(expected, rel=1e-6)


def test_sgd_refuses_a_design_without_row_access():
    with pytest.raises(UserError, match=r"`solver: sgd` cannot fit these features.*Use `exact`"):
        solve(Problem(data_of(make_design=dense_design_of)), "sgd", SolverSpec())
