"""List the values of a dataset's column of folds."""

import re

import pyarrow.compute as pc

from reviewfit.config.specs import Source
from reviewfit.config.values import MOST_FOLDS
from reviewfit.errors import UserError
from reviewfit.io.reading import Reading
from reviewfit.io.rows import Fault


def folds_in(source: Source) -> list[str]:
    """Return the names of the folds in natural order: 2 before 10, and fold2 before fold10."""
    names: set[str] = set()
    for batch in Reading(source):
        valid = batch["folds"].filter(pc.equal(batch["fault"], int(Fault.NONE)))
        names.update(pc.unique(valid).to_pylist())
        if len(names) > MOST_FOLDS:
            break
    if not 2 <= len(names) <= MOST_FOLDS:
        count = len(names) if len(names) < 2 else f"over {MOST_FOLDS}"
        raise UserError(
            f"`split.folds` needs a column with 2 to {MOST_FOLDS} values, and `{source.folds}` has "
            f"{count}. To keep the reviews of each value together, use `split.group`."
        )
    return sorted(names, key=lambda name: (re.sub(r"\d+", lambda n: n[0].zfill(20), name), name))
