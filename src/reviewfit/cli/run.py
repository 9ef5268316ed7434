"""`reviewfit run`: the workflow on all cores, with its progress in place of Snakemake's log."""

import argparse
import gc
from itertools import takewhile
from pathlib import Path

from reviewfit.cli.dataset_options import add_study_options, dataset_keys
from reviewfit.config.keys import DEFAULT_OUTPUT
from reviewfit.config.theme_lists import AUTO
from reviewfit.config.yaml_file import read_config
from reviewfit.errors import UserError
from reviewfit.workflow.folder.paths import CONFIG


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.usage = "reviewfit run (FILE... | --configfile F) [options] [Snakemake's options]"
    parser.epilog = (
        "FILE is a file, folder, glob, archive or URL of reviews, and comes first. Any other "
        "option, such as -n or --config data=PATH, goes to Snakemake."
    )
    parser.add_argument("--configfile", metavar="F", help=f"a study; default: ./{CONFIG}")
    parser.add_argument("-o", "--output", metavar="FOLDER", help="for FILE; default: results")
    add_study_options(parser)


def main(arguments: argparse.Namespace) -> None:
    gc.disable()  # everything that is imported is kept, so collecting would only cost time
    from reviewfit.workflow.engine.launch import parse_invocation, run_configfile
    from reviewfit.workflow.quickstart.one_file import run_file

    gc.freeze()
    gc.enable()
    words = list(arguments.options)
    location = words.pop(0) if words and not words[0].startswith("-") else None
    if location and arguments.configfile and _is_target(location, Path(arguments.configfile)):
        words, location = [location, *words], None
    if location and arguments.configfile:
        raise UserError(
            "Give a file of reviews or `--configfile`, not both. To run a config on other data, "
            "add `--config data=PATH`."
        )
    if location and location.lower().endswith((".yaml", ".yml")):
        raise UserError(f"{location} looks like a config. Run it with `--configfile {location}`.")
    keys, output = dataset_keys(arguments), arguments.output or DEFAULT_OUTPUT
    if location:
        # A later word is another FILE if it exists and is not a target in the output folder.
        paths, folder = (Path(word).resolve() for word in words), Path(output).resolve()
        files = takewhile(lambda path: path.exists() and not path.is_relative_to(folder), paths)
        more = words[: len(list(files))]
        invocation = parse_invocation(words[len(more) :])
        run_file(invocation, [location, *more], output, keys, arguments.encoder)
        return
    invocation = parse_invocation(words)
    if invocation.targets and not arguments.configfile:
        raise UserError("Put FILE before Snakemake's options, or name a study with `--configfile`.")
    if keys.get("themes", AUTO) != AUTO and not arguments.configfile:
        raise UserError("The file of reviews comes first: `reviewfit run FILE --themes [YAML]`.")
    if keys or arguments.output or arguments.encoder:
        raise UserError(
            "`--output`, and options such as `--text` and `--encoder`, go with FILE. A config has "
            "its own keys, of the same names."
        )
    default = Path(CONFIG) if Path(CONFIG).is_file() else Path(invocation.directory, CONFIG)
    config, saved = Path(arguments.configfile or default), Path(DEFAULT_OUTPUT, CONFIG)
    if not config.is_file():
        advice = f"use `--configfile {saved}`" if saved.is_file() else "run `reviewfit init`"
        raise UserError(f"There is no config at {config}. Name a file of reviews, or {advice}.")
    run_configfile(invocation, config)


def _is_target(word: str, config: Path) -> bool:
    """Return True for a path in the output folder, or a bare word that is not a file's name."""
    output = str(read_config(config).get("output") or DEFAULT_OUTPUT)
    return Path(word).is_relative_to(output) or (word.isidentifier() and not Path(word).exists())
