"""Load a model from its file."""

from dataclasses import replace
from os import PathLike
from pathlib import Path

import numpy as np
import pyarrow as pa

from reviewfit.features.weighting import Weighting
from reviewfit.model import file
from reviewfit.model.base import Model
from reviewfit.model.blend import Blend
from reviewfit.model.embedding import EmbeddingModel
from reviewfit.model.linear import LinearModel
from reviewfit.store import column


def load(path: str | PathLike[str], encoder: str | PathLike[str] | None = None) -> Model:
    """Open a saved model. Its `predict(texts)` gives scores, and `explain(text)` their parts.

    encoder: a folder with a copy of the model's encoder, to use in place of the original.
    """
    table, header = file.read_model(Path(path).expanduser())
    location = None if encoder is None else str(Path(encoder).expanduser().absolute())
    models = [
        _term_model(rows, member)
        if isinstance(member, file.ModelHeader)
        else _embedding_model(member, location)
        for rows, member in file.split_members(table, header)
    ]
    if not isinstance(header, file.BlendHeader):
        return models[0]
    blend = Blend.of(models, header.parts, header.intercept)
    return replace(blend, calibration=header.calibration)


def _embedding_model(header: file.EmbeddingHeader, location: str | None) -> EmbeddingModel:
    weights, intercept = np.array(header.weights).T, np.array(header.intercepts)
    if header.loss != "multinomial":
        weights, intercept = weights[:, 0], intercept.item()
    values = header.fields_for(EmbeddingModel, centre=np.array(header.centre), weights=weights)
    return EmbeddingModel(intercept=intercept, location=location, **values)


def _term_model(table: pa.Table, header: file.ModelHeader) -> LinearModel:
    weights, scale, shift = (
        column(table, name)[: header.features].copy() for name in ("weight", "scale", "shift")
    )
    values = header.fields_for(LinearModel)
    if header.loss == "multinomial":
        values["intercept"] = np.array(header.class_intercepts)
        flat = table[file.CLASS_WEIGHTS].combine_chunks().flatten().to_numpy()
        weights = flat.reshape(header.features, values["intercept"].size)
    return LinearModel(
        terms=table["term"].combine_chunks(),
        spellings=table["spelling"].combine_chunks(),
        reviews=column(table, "reviews"),
        families=column(table, file.FAMILIES if file.FAMILIES in table.schema.names else "reviews"),
        weights=weights,
        weighting=Weighting(header.tf, header.row_norm, scale, shift),
        **values,
    )
