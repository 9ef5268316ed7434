"""Fit one grid point: save its model, its scores for the held-out rows, and how the fit went."""

import numpy as np
import pyarrow as pa

from reviewfit.errors import UserError
from reviewfit.files import Json, read_json, write_json
from reviewfit.io.rows import TEST, TRAIN, VALIDATION
from reviewfit.model.file import save_model
from reviewfit.model.linear import Model, known_uses
from reviewfit.model.tuning import choose_lambda
from reviewfit.solvers.monitor import Solution, SolverSpec, separates
from reviewfit.solvers.objective import Data, Iterate, Problem
from reviewfit.solvers.penalties import PENALTIES, norm
from reviewfit.solvers.solve import solve
from reviewfit.solvers.spectrum import has_many_solutions
from reviewfit.store import column, read_table, write_table
from reviewfit.text.lexicon import Wording, spell
from reviewfit.workflow.stages.job import Job
from reviewfit.workflow.stages.matrices import Matrices, open_matrices

RARE = "<rare>"


def run(job: Job) -> None:
    matrices = open_matrices(job)
    solution, facts = _solve(job, matrices)
    point, part = solution.point, matrices.parts.part
    held_out = matrices.sliced((part == VALIDATION) | (part == TEST))
    uses = known_uses(*held_out, matrices.n_features, matrices.binned).sum()
    model = _model(job, matrices, point, float(uses / max(held_out[1].sum(), 1)))
    data = point.problem.data
    facts |= {
        "loss": data.loss_name,
        "n_features": matrices.n_features,
        "terms_available": matrices.header["ranked"],
        "lambda_value": point.problem.lambda_,
        "status": solution.status,
        "iterations": solution.iterations,
        "objective": point.objective,
        "optimality": point.optimality,
        "training_loss": point.loss,
        "weight_norm": norm(point.weights),
        "penalty_values": {name: kind.value(point.weights) for name, kind in PENALTIES.items()},
        "constant_score": float(data.null_scores[0]),
        "empty_share": float(np.mean(data.design.row_sizes == 0)),
        "curve": solution.curve,
        "flags": [*facts["flags"], *_flags(matrices, point)],
    }
    save_model(model, job.output("model"))
    write_table(job.output("scores"), {"score": model.score(*held_out)})
    write_json(job.output("facts"), facts)


def _solve(job: Job, matrices: Matrices) -> tuple[Solution, Json]:
    asked, settings = job.settings, SolverSpec(**job.settings["solving"])
    data, validation = matrices.data(TRAIN), _validation(job, matrices)
    facts: Json = {"flags": []}
    lambda_ = asked["lambda"]
    if lambda_ == "tune" and validation:
        problem, criterion = Problem(data, asked["penalty"]), asked["tune_on"]
        midpoint = matrices.parts.midpoint
        path = choose_lambda(
            problem, asked["solver"], settings, validation, midpoint, criterion, job.progress
        )
        lambda_ = path.best  # fitted afresh below, as if the config had named it
        facts["path"] = {"lambda": path.lambdas, "criterion": criterion, "values": path.scores}
        facts["flags"] += ["path_edge"] * path.at_edge
    elif isinstance(lambda_, str):
        plain = read_json(job.input("unpenalised"))
        size = plain["penalty_values"][asked["penalty"]]
        factor = float(lambda_.removesuffix("auto").removesuffix("*") or 1)
        lambda_ = factor * plain["training_loss"] / size if 0 < size < np.inf else 0.0
        facts["flags"] += ["auto_collapsed"] * bool(
            {"interpolates", "separable"} & {*plain["flags"]}
        )
    problem = Problem(data, asked["penalty"], lambda_)
    return solve(problem, asked["solver"], settings, validation, progress=job.progress), facts


def _validation(job: Job, matrices: Matrices) -> Data | None:
    if matrices.parts.facts["sizes"]["validation"]:
        return matrices.data(VALIDATION)
    if job.settings["lambda"] == "tune" or job.settings["solving"]["early_stopping"]:
        raise UserError(
            "`lambda: tune` and `early_stopping` need validation rows, and this split has none. "
            "Raise `split.validation`."
        )
    return None


def _flags(matrices: Matrices, point: Iterate) -> list[str]:
    """What a reader should know about an unpenalised fit."""
    data = point.problem.data
    if point.problem.lambda_:
        return []
    flags = {
        "many_solutions": has_many_solutions(data),
        "interpolates": data.varying.sum() >= 0.8 * data.y.size,
        "separable": separates(point),
    }
    if not data.loss.quadratic and not flags["separable"]:
        columns = matrices.columns
        one_class = columns.holding(columns.positive) * columns.holding(columns.negative) == 0
        flags["unbounded_terms"] = bool((one_class & data.varying).any())
    return [flag for flag, raised in flags.items() if raised]


def _model(job: Job, matrices: Matrices, point: Iterate, coverage: float) -> Model:
    words = read_table(job.input("words"))[0].to_batches()[0]
    listed = matrices.ranking if matrices.binned else matrices.ranking[: matrices.n_features]
    terms, spellings = (spell(own, column(listed, "term")) for own in words.columns)
    reviews = column(listed, "reviews")
    if matrices.binned:
        rare = pa.array([RARE], terms.type)
        terms, spellings = pa.concat_arrays([rare, terms]), pa.concat_arrays([rare, spellings])
        reviews = np.r_[int(matrices.columns.document_frequency[0]), reviews]
    facts = matrices.parts.facts
    return Model(
        terms=terms,
        spellings=spellings,
        reviews=reviews,
        weights=point.weights,
        intercept=point.intercept,
        wording=Wording(**matrices.header["wording"]),
        binned=matrices.binned,
        weighting=matrices.weighting,
        loss=job.settings["loss"],
        rating_scale=tuple(facts["scale"]),
        label_kind=facts["label_kind"],
        coverage=coverage,
    )
