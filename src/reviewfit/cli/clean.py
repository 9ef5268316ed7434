"""`reviewfit clean`: delete the files that an output folder's config no longer makes.

If it is unclear which study the folder belongs to, nothing is deleted.
"""

import argparse
import os
from collections.abc import Mapping
from contextlib import nullcontext
from pathlib import Path

from reviewfit import __version__
from reviewfit.config.grid import StudyConfig, read_study
from reviewfit.config.keys import DEFAULT_OUTPUT
from reviewfit.config.yaml_file import read_config
from reviewfit.errors import UserError
from reviewfit.report.provenance import Checksums, LastRun
from reviewfit.workflow.engine.launch import load_plan
from reviewfit.workflow.folder import ownership
from reviewfit.workflow.folder.paths import CONFIG, PROVENANCE, Plan
from reviewfit.workflow.plan.specs import ChecksumSpec
from reviewfit.workflow.plan.survey import late_locations


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("folder", nargs="?", metavar="FOLDER", help="default: the config's `output`, or results")
    add("--configfile", metavar="F", help="default: that of the last run, or one edited since")
    add("--config", nargs="+", default=[], metavar="KEY=VALUE", help="as given to the run")
    add("--models", action="store_true", help="delete models too")
    add("-n", "--dry-run", action="store_true", help="list the files, and delete nothing")


def main(arguments: argparse.Namespace) -> None:
    if not all("=" in entry for entry in arguments.config):
        raise UserError("`--config` takes entries such as `data=PATH`.")
    overrides = dict(entry.split("=", 1) for entry in arguments.config)
    folder = arguments.folder and os.path.expanduser(arguments.folder)
    study, source = _study_of_folder(folder, arguments.configfile, overrides)
    with nullcontext() if arguments.dry_run else ownership.locked(Path(study.output)):
        plan = load_plan(study)
        _refuse_changed_data(plan)
        files, models = ownership.unneeded_files(plan), ownership.unneeded_models(plan)
        if arguments.models:
            _refuse_earlier_release(Path(study.output))
            files += models
        megabytes = sum(file.stat().st_size for file in files) / 1e6
        for file in files:
            if arguments.dry_run:
                print(file)
            else:
                file.unlink()
    verb = "Would delete" if arguments.dry_run else "Deleted"
    amount = f"{len(files):,} file{'s' * (len(files) != 1)} ({megabytes:,.1f} MB)"
    print(f"{verb} {amount} that the config in {source} does not make.")
    if models and not arguments.models:
        print(f"Such models: {len(models):,}. `--models` deletes those too.")


def _study_of_folder(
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
    if not ownership.is_results_folder(output):
        raise UserError(f"{output} holds no results of reviewfit, so nothing is deleted.")
    ((source, study),) = studies.items()
    return study.model_copy(update={"output": str(output)}), source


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


def _refuse_earlier_release(folder: Path) -> None:
    """Raise a UserError for another release's results, whose models would all seem left over."""
    provenance = folder / PROVENANCE
    release = LastRun.load(provenance).versions["reviewfit"] if provenance.is_file() else None
    if release not in (None, __version__):
        raise UserError(
            f"The results in {folder} were made by reviewfit {release}, and still need their "
            f"models, so nothing is deleted. Run the study with {__version__} first."
        )


def _refuse_changed_data(plan: Plan) -> None:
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
