"""A model's strongest terms."""

from dataclasses import dataclass

import numpy as np

from reviewfit.model.linear import Model
from reviewfit.record import Record

SHOWN = 30
SIGNS = {"positive": 1, "negative": -1}


@dataclass(frozen=True)
class Term:
    term: str
    spelling: str
    weight: float  # fitted weight x scaling factor
    reviews: int
    column: int


@dataclass(frozen=True)
class TermLists(Record):
    """Of an experiment's best points."""

    lists: dict[str, dict[str, list[Term]]]  # by sign, then by dataset


def strongest_terms(model: Model, sign: int) -> list[Term]:
    """The terms of one sign, the strongest first. The bin of rare terms is no term."""
    weights = model.weights * model.weighting.scale
    signed = np.flatnonzero(sign * weights > 0)
    signed = signed[signed >= model.binned]
    best = signed[np.argsort(-sign * weights[signed], kind="stable")[:SHOWN]]
    terms, spellings = (names.take(best).to_pylist() for names in (model.terms, model.spellings))
    numbers = (values.tolist() for values in (weights[best], model.reviews[best], best))
    return list(map(Term, terms, spellings, *numbers))
