"""A model on disk: one Arrow file, with a row for each term and the settings in its header."""

from dataclasses import asdict
from os import PathLike
from pathlib import Path

import numpy as np
import pyarrow as pa

from reviewfit.errors import UserError
from reviewfit.features.weighting import Weighting
from reviewfit.model.linear import Model
from reviewfit.store import column, read_table, write_table
from reviewfit.text.lexicon import Wording


def save_model(model: Model, path: Path) -> None:
    spare = len(model.terms) - model.weights.size
    weighting = model.weighting
    numbers = {"weight": model.weights, "scale": weighting.scale, "shift": weighting.shift}
    columns = {
        "term": model.terms,
        "spelling": model.spellings,
        "reviews": pa.array(model.reviews, pa.uint32()),
        **{name: np.pad(values, (0, spare)) for name, values in numbers.items()},
    }
    header = {
        "kind": "model",
        "features": model.weights.size,
        "intercept": model.intercept,
        "wording": asdict(model.wording),
        "binned": model.binned,
        "tf": weighting.tf,
        "row_norm": weighting.row_norm,
        "loss": model.loss,
        "rating_scale": model.rating_scale,
        "label_kind": model.label_kind,
        "coverage": model.coverage,
    }
    write_table(path, columns, header)


def load_model(path: str | PathLike[str]) -> Model:
    path = Path(path)
    if not path.is_file():
        nearby = [
            found
            for depth in ("*", "*/*")
            for f in Path().glob(depth)
            if (found := f / path).is_file()
        ]
        hint = (
            f"Did you mean {nearby[0]}?"
            if nearby
            else "Paths in summary.csv start at the study's output folder."
        )
        raise UserError(f"There is no model file at {path}. {hint}")
    with path.open("rb") as file:
        table, header = read_table(path) if file.read(6) == b"ARROW1" else (None, {})
    if table is None or header.get("kind") != "model":
        raise UserError(
            f"{path} is not a model. A study saves its models in models/, and MODEL comes first."
        )
    weights, scale, shift = (
        column(table, name)[: header["features"]].copy() for name in ("weight", "scale", "shift")
    )
    return Model(
        terms=table["term"].combine_chunks(),
        spellings=table["spelling"].combine_chunks(),
        reviews=column(table, "reviews"),
        weights=weights,
        intercept=header["intercept"],
        wording=Wording(**header["wording"]),
        binned=header["binned"],
        weighting=Weighting(header["tf"], header["row_norm"], scale, shift),
        loss=header["loss"],
        rating_scale=tuple(header["rating_scale"]),
        label_kind=header["label_kind"],
        coverage=header["coverage"],
    )
