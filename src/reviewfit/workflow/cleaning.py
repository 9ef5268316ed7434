"""What an output folder holds that its study does not make."""

import os
import re
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

from reviewfit.config.grid import ResolvedConfig, StudyConfig, read_study
from reviewfit.config.yaml_file import read_config
from reviewfit.errors import UserError
from reviewfit.workflow.code import RULES
from reviewfit.workflow.nodes import DIGEST_LENGTH
from reviewfit.workflow.outputs import NODE, Plan
from reviewfit.workflow.ownership import is_ours, left_over, names_on_disk
from reviewfit.workflow.receipts import read_receipt
from reviewfit.workflow.starter import CONFIG
from reviewfit.workflow.survey import locations_read

FRAMES = "frames"  # the folder under nodes/ for the DataFrames that `reviewfit.run` was given


def present_study(
    folder: str | None, configfile: str | None, overrides: Mapping[str, str]
) -> StudyConfig:
    """The study that an output folder is for. If that is in doubt, nothing may be deleted."""
    if configfile:
        study = read_study(read_config(Path(configfile)) | dict(overrides))
        return _in_our_folder(replace(study, output=folder or study.output))
    here = (
        read_study(read_config(Path(CONFIG)) | dict(overrides)) if os.path.isfile(CONFIG) else None
    )
    output = Path(folder or (here.output if here else "results"))
    studies = (
        {Path(CONFIG): here} if here and Path(here.output).resolve() == output.resolve() else {}
    )
    if (saved := output / CONFIG).is_file() and saved.resolve() != Path(CONFIG).resolve():
        studies[saved] = read_study(read_config(saved) | dict(overrides))
    if (provenance := output / "provenance.json").is_file():
        last = read_study(ResolvedConfig.load(provenance).config)
        # A config that shares no file with the last run is more likely another study's.
        ran = {f: own for f, own in studies.items() if _data_of(own) & _data_of(last)}
        if studies and not ran:
            raise UserError(
                f"The last run in {output} read {min(_data_of(last))}, and {next(iter(studies))} "
                "does not. Run that config first, or name the one to keep with `--configfile`, and "
                "any `--config data=PATH` that it ran with."
            )
        studies = ran or {provenance: last}
    if len(studies) != 1:
        both = f"Both {' and '.join(map(str, studies))} are configs"
        found = both if studies else "There is no config"
        raise UserError(f"{found} for {output}. Name the one to keep with `--configfile`.")
    return _in_our_folder(replace(next(iter(studies.values())), output=str(output)))


def _data_of(study: StudyConfig) -> set[str]:
    return {path for dataset in study.datasets.values() for path in dataset.path}


def _in_our_folder(study: StudyConfig) -> StudyConfig:
    if not is_ours(Path(study.output)):
        raise UserError(f"{study.output} holds no results of reviewfit, so nothing is deleted.")
    return study


def unneeded_files(plan: Plan, models: bool) -> list[Path]:
    """Only files that reviewfit wrote. A model is one of ours if its name ends in a digest."""
    paths = plan.paths
    files = [file for own in left_over(plan).values() for file in own]
    for rule in RULES:
        logs = (paths.log(rule, name) for name in names_on_disk(paths.logs[rule]))
        files += filter(read_receipt, logs)
    for folder in (*RULES, FRAMES):
        files += map(str, Path(paths.folder, "nodes", folder).rglob("[!.]*.*"))
    if models:
        pattern = paths.outputs["fit"]["model"]
        ours = (n for n in names_on_disk(pattern) if re.search(f"-[0-9a-f]{{{DIGEST_LENGTH}}}$", n))
        files += (pattern.replace(NODE, name) for name in ours)
    needed = set(map(os.path.realpath, [*plan.files, *locations_read(plan.study)]))
    return sorted(Path(f) for f in files if os.path.isfile(f) and os.path.realpath(f) not in needed)
