"""`reviewfit clean`: delete the files that an output folder's config no longer makes."""

import argparse
import os
from contextlib import nullcontext
from pathlib import Path

from reviewfit.errors import UserError
from reviewfit.workflow.engine.launch import load_plan
from reviewfit.workflow.folder import last_run
from reviewfit.workflow.folder.cleaning import unneeded_files, unneeded_models
from reviewfit.workflow.folder.lock import locked


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("folder", nargs="?", metavar="FOLDER", help="default: the config's `output`, or results")
    add("-o", "--output", metavar="FOLDER", help="the same")
    add("--configfile", metavar="F", help="default: that of the last run, or one edited since")
    add("--config", nargs="+", default=[], metavar="KEY=VALUE", help="as given to the run")
    add("--models", action="store_true", help="delete models too")
    add("-n", "--dry-run", action="store_true", help="list the files, and delete nothing")


def main(arguments: argparse.Namespace) -> None:
    if not all("=" in entry for entry in arguments.config):
        raise UserError("`--config` takes entries such as `data=PATH`.")
    overrides = dict(entry.split("=", 1) for entry in arguments.config)
    folder = arguments.folder or arguments.output
    study, source = last_run.study_of_folder(
        folder and os.path.expanduser(folder), arguments.configfile, overrides
    )
    with nullcontext() if arguments.dry_run else locked(Path(study.output)):
        plan = load_plan(study)
        last_run.refuse_changed_data(plan)
        files, models = unneeded_files(plan), unneeded_models(plan)
        if arguments.models:
            last_run.refuse_earlier_release(Path(study.output))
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
