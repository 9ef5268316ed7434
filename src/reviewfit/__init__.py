"""Learn sparse linear models from rated reviews.

`fit(texts, labels)` gives a Model, and `load(path)` opens a saved one. `run(...)` runs a study and
gives its results, and `results(folder)` opens those of an earlier run.
"""

import importlib
from pathlib import Path
from typing import TYPE_CHECKING

from reviewfit.errors import UserError

if TYPE_CHECKING:
    from reviewfit.api.fitting import fit, sample
    from reviewfit.api.running import run
    from reviewfit.api.study import Study, results
    from reviewfit.model.base import Model
    from reviewfit.model.loading import load

__all__ = ["SNAKEFILE", "Model", "Study", "UserError", "fit", "load", "results", "run", "sample"]
__version__ = "2.0.0"

# The workflow's path, for a user's own Snakefile: inside the package, or at the top of a checkout.
_SHIPPED = Path(__file__).resolve().with_name("shipped")
SNAKEFILE = str((_SHIPPED if _SHIPPED.exists() else _SHIPPED.parents[2]) / "Snakefile")

# Each is imported at its first use, as the Snakefile and the commands must start without numpy.
_MODULES = {
    "fit": "api.fitting",
    "run": "api.running",
    "results": "api.study",
    "Study": "api.study",
    "sample": "api.fitting",
    "load": "model.loading",
    "Model": "model.base",
}


def __getattr__(name: str) -> object:
    if name not in _MODULES:
        raise AttributeError(f"module 'reviewfit' has no attribute '{name}'")
    return getattr(importlib.import_module(f"reviewfit.{_MODULES[name]}"), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
