"""Learn sparse linear models from rated reviews.

`reviewfit.load(path)` opens a model that a study saved.
"""

from __future__ import annotations

from typing import TYPE_CHECKING

from reviewfit.errors import UserError

if TYPE_CHECKING:
    from os import PathLike

    from reviewfit.model.linear import Model

__all__ = ["UserError", "load"]
__version__ = "1.1.0.dev0"


def load(path: str | PathLike[str]) -> Model:
    """Open a saved model, whose `predict(texts)` gives scores and `explain(text)` their parts."""
    from reviewfit.model.file import load_model  # late: the Snakefile must not import numpy

    return load_model(path)
