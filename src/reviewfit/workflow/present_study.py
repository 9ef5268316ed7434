"""The study that an output folder is for. If that is in doubt, nothing may be deleted."""

import os
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

from reviewfit import __version__
from reviewfit.config.grid import StudyConfig, read_study
from reviewfit.config.keys import DEFAULT_OUTPUT
from reviewfit.config.yaml_file import read_config
from reviewfit.errors import UserError
from reviewfit.report.provenance import Checksums, LastRun
from reviewfit.workflow.outputs import Plan
from reviewfit.workflow.ownership import is_ours
from reviewfit.workflow.specs import ChecksumSpec
from reviewfit.workflow.starter import CONFIG

_PROVENANCE = "provenance.json"


def present_study(
    folder: str | None, configfile: str | None, overrides: Mapping[str, str]
) -> tuple[StudyConfig, Path]:
    """The study, and the file that it comes from."""

    def read(file: Path) -> StudyConfig:
        return read_study(read_config(file) | dict(overrides))

    if configfile:
        studies = {Path(configfile): (named := read(Path(configfile)))}
        output = Path(folder or named.output)
    else:
        here = read(Path(CONFIG)) if os.path.isfile(CONFIG) else None
        output, studies = Path(folder or (here.output if here else DEFAULT_OUTPUT)), {}
        if here and Path(here.output).resolve() == output.resolve():
            studies[Path(CONFIG)] = here
        if (saved := output / CONFIG).is_file() and saved.resolve() != Path(CONFIG).resolve():
            studies[saved] = read(saved)
        if (output / _PROVENANCE).is_file():
            studies = _since_last_run(studies, output / _PROVENANCE)
    if len(studies) != 1:
        both = f"Both {' and '.join(map(str, studies))} are configs"
        found = both if studies else "There is no config"
        raise UserError(f"{found} for {output}. Name the one to keep with `--configfile`.")
    if not is_ours(output):
        raise UserError(f"{output} holds no results of reviewfit, so nothing is deleted.")
    ((source, study),) = studies.items()
    return replace(study, output=str(output)), source


def _since_last_run(studies: dict[Path, StudyConfig], provenance: Path) -> dict[Path, StudyConfig]:
    """Those whose files were edited after the last run, or else the study of that run."""
    last, ran = read_study(LastRun.load(provenance).config), provenance.stat().st_mtime_ns
    edited = {file: study for file, study in studies.items() if file.stat().st_mtime_ns > ran}
    # A config that shares no data with the last run is more likely another study's.
    related = {file: study for file, study in edited.items() if _data_of(study) & _data_of(last)}
    if edited and not related:
        raise UserError(
            f"The last run in {provenance.parent} read {min(_data_of(last))}, and "
            f"{next(iter(edited))} does not. Run that config first, or name the one to keep with "
            "`--configfile`, and any `--config data=PATH` that it ran with."
        )
    return related or {provenance: last}


def _data_of(study: StudyConfig) -> set[str]:
    return {path for dataset in study.datasets.values() for path in dataset.path}


def refuse_earlier_release(folder: Path) -> None:
    """Another release names its models differently, so all of them would seem to be left over."""
    provenance = folder / _PROVENANCE
    release = LastRun.load(provenance).versions["reviewfit"] if provenance.is_file() else None
    if release not in (None, __version__):
        raise UserError(
            f"The results in {folder} were made by reviewfit {release}, and still need their "
            f"models, so nothing is deleted. Run the study with {__version__} first."
        )


def refuse_changed_data(plan: Plan) -> None:
    """With other data the plan has other nodes, so every result would seem to be left over."""
    provenance = Path(plan.paths.folder, _PROVENANCE)
    read = LastRun.load(provenance).sha256 if provenance.is_file() else {}
    for node in plan.nodes.values():
        if isinstance(node.spec, ChecksumSpec):
            for file, digest in Checksums.of(node.spec.location, node.spec.known).sha256.items():
                if read.get(file, digest) != digest:
                    raise UserError(
                        f"{file} is not the file that the last run in {plan.paths.folder} read, so "
                        "nothing is deleted. Run the study first, or clean from the folder where "
                        "it was run."
                    )
