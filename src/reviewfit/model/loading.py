"""Load a model from its file."""

from dataclasses import replace
from os import PathLike
from pathlib import Path

import numpy as np
import pyarrow as pa

from reviewfit.features.weighting import Weighting
from reviewfit.model import file
from reviewfit.model.base import Model
from reviewfit.model.blend import make_blend
from reviewfit.model.linear import HEADER_FIELDS, LinearModel
from reviewfit.model.multinomial import MultinomialModel
from reviewfit.store import column


def load(path: str | PathLike[str]) -> Model:
    """Open a saved model. Its `predict(texts)` gives scores, and `explain(text)` their parts."""
    table, header = file.read_model(Path(path).expanduser())
    models = [_build_member(*member) for member in file.split_members(table, header)]
    if isinstance(header, file.ModelHeader):
        return models[0]
    blend = make_blend(models, header.parts, header.intercept)
    return replace(blend, calibration=header.calibration)


def _build_member(table: pa.Table, header: file.ModelHeader) -> LinearModel:
    weights, scale, shift = (
        column(table, name)[: header.features].copy() for name in ("weight", "scale", "shift")
    )
    model = LinearModel(
        terms=table["term"].combine_chunks(),
        spellings=table["spelling"].combine_chunks(),
        reviews=column(table, "reviews"),
        families=column(table, file.FAMILIES if file.FAMILIES in table.schema.names else "reviews"),
        weights=weights,
        weighting=Weighting(header.tf, header.row_norm, scale, shift),
        **{name: getattr(header, name) for name in HEADER_FIELDS},
    )
    if header.loss != "multinomial":
        return model
    by_class = table[file.CLASS_WEIGHTS].combine_chunks().flatten().to_numpy()
    return MultinomialModel.from_linear(model, by_class, np.array(header.class_intercepts))
