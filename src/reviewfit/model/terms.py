"""A saved model's strongest terms."""

from pathlib import Path

import numpy as np

from reviewfit.files import Json
from reviewfit.store import column, read_table

SHOWN = 30
SIGNS = {"positive": 1, "negative": -1}


def strongest_terms(model: Path, sign: int) -> list[Json]:
    """The terms of one sign, by fitted weight x scaling factor. The rare bin is no term."""
    table, header = read_table(model)
    weights = column(table, "weight") * column(table, "scale")
    own = np.flatnonzero(sign * weights > 0)
    own = own[own >= header["binned"]]
    best = own[np.argsort(-sign * weights[own], kind="stable")[:SHOWN]]
    rows = table.take(best).select(["term", "spelling", "reviews"]).to_pylist()
    return [
        {**row, "column": int(place), "weight": float(weights[place])}
        for row, place in zip(rows, best, strict=True)
    ]
