"""Finding the study that an output folder belongs to. If that is unclear, nothing is deleted."""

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
from reviewfit.workflow.folder.ownership import is_results_folder
from reviewfit.workflow.folder.paths import CONFIG, PROVENANCE, Plan
from reviewfit.workflow.plan.specs import ChecksumSpec
from reviewfit.workflow.plan.survey import late_locations


def study_of_folder(
    folder: str | None, configfile: str | None, overrides: Mapping[str, str]
) -> tuple[StudyConfig, Path]:
    """Return the folder's study, and the file that the study was read from."""

    def read(file: Path) -> StudyConfig:
        return read_study(read_config(file) | dict(overrides))

    if configfile:
        studies = {Path(configfile): (named := read(Path(configfile)))}
        output = Path(folder or named.output)
    else:
        local = read(Path(CONFIG)) if os.path.isfile(CONFIG) else None
        output, studies = Path(folder or (local.output if local else DEFAULT_OUTPUT)), {}
        if local and Path(local.output).resolve() == output.resolve():
            studies[Path(CONFIG)] = local
        if (saved := output / CONFIG).is_file() and saved.resolve() != Path(CONFIG).resolve():
            studies[saved] = read(saved)
        if (output / PROVENANCE).is_file():
            studies = _edited_since_last_run(studies, output / PROVENANCE)
    if len(studies) != 1:
        both = f"Both {' and '.join(map(str, studies))} are configs"
        problem = both if studies else "There is no config"
        raise UserError(f"{problem} for {output}. Name the one to keep with `--configfile`.")
    if not is_results_folder(output):
        raise UserError(f"{output} holds no results of reviewfit, so nothing is deleted.")
    ((source, study),) = studies.items()
    return replace(study, output=str(output)), source


def _edited_since_last_run(
    studies: dict[Path, StudyConfig], provenance: Path
) -> dict[Path, StudyConfig]:
    """Return the studies that were edited after the last run, or else the study of that run."""
    last, ran_at = read_study(LastRun.load(provenance).config), provenance.stat().st_mtime_ns
    edited = {file: study for file, study in studies.items() if file.stat().st_mtime_ns > ran_at}
    # A config that shares no data with the last run probably belongs to another study.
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
    """Raise a UserError for another release's results, whose models would all seem left over."""
    provenance = folder / PROVENANCE
    release = LastRun.load(provenance).versions["reviewfit"] if provenance.is_file() else None
    if release not in (None, __version__):
        raise UserError(
            f"The results in {folder} were made by reviewfit {release}, and still need their "
            f"models, so nothing is deleted. Run the study with {__version__} first."
        )


def refuse_changed_data(plan: Plan) -> None:
    """Raise a UserError unless the data is that of the last run.

    With other data the nodes have other names, so every result would seem to be left over.
    """
    folder, provenance = plan.paths.folder, Path(plan.paths.folder, PROVENANCE)
    last_read = LastRun.load(provenance).sha256 if provenance.is_file() else {}
    for spec in (node.spec for node in plan.nodes.values() if isinstance(node.spec, ChecksumSpec)):
        if not spec.known and spec.location in late_locations(plan.study):
            raise UserError(
                f"{folder} has no record of the content of {spec.location}, so nothing is deleted. "
                "Run the study first."
            )
        for file, sha256 in Checksums.of(spec.location, spec.known).sha256.items():
            if last_read.get(file, sha256) != sha256:
                raise UserError(
                    f"{file} is not the file that the last run in {folder} read, so nothing is "
                    "deleted. Run the study first, or clean from the folder where it was run."
                )
