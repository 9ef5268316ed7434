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
    hint = "A study's summary.csv gives each model's path, under the study's output folder."
    if not path.is_file():
        raise UserError(f"There is no model file at {path}. {hint}")
    table, header = read_table(path)
    if header.get("kind") != "model":
        raise UserError(f"{path} is not a model. {hint}")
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
