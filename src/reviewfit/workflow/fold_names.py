"""The folds that a column holds. The plan must know them, as each is a node.

Reading a file needs the numerical libraries, which the plan does not load. So a process of its own
does that, once for each content.
"""

import json
import pickle
import subprocess
from functools import partial

from reviewfit.config.grid import StudyConfig
from reviewfit.config.specs import Source
from reviewfit.errors import UserError
from reviewfit.workflow.digests import DigestCache
from reviewfit.workflow.nodes import digest
from reviewfit.workflow.pool import python_command, python_environment
from reviewfit.workflow.survey import Found


def fold_names(
    study: StudyConfig, found: dict[str, Found], cache: DigestCache, code: str
) -> dict[str, list[str]]:
    """By dataset, in the order of `resample`. `code` is the version of the readers."""
    names = {}
    for name in study.used_datasets:
        dataset = study.datasets[name]
        if not dataset.split.fold_column:
            continue
        if any(found[location].open_ended for location in dataset.locations):
            raise UserError(
                f"`datasets.{name}.split.folds` names a column, which must be read before any job "
                "runs. That needs a saved file, not a URL or a `generated` one. Save the file "
                "first, or give `folds` a number."
            )
        source = Source.of(dataset)
        stamp = digest([source, [found[location] for location in dataset.locations], code])
        reading = partial(_read_elsewhere, source)
        names[name] = json.loads(cache.remembered(f"folds {digest(source)}", stamp, reading))
    return names


def _read_elsewhere(source: Source) -> str:
    ran = subprocess.run(
        python_command("reviewfit.workflow.fold_reader"),
        input=pickle.dumps(source),
        stdout=subprocess.PIPE,
        env=python_environment(),
    )
    printed = ran.stdout.decode()
    if ran.returncode:
        raise UserError(printed or f"Reading `{source.folds}` ended with status {ran.returncode}.")
    return printed
