"""`reviewfit init`: write a commented config.yaml, and a Snakefile that runs it."""

import argparse
from pathlib import Path

from reviewfit.cli.dataset_options import add_study_options, dataset_keys
from reviewfit.config.keys import DEFAULT_OUTPUT
from reviewfit.errors import UserError
from reviewfit.paths import SAMPLE
from reviewfit.workflow.folder.paths import CONFIG
from reviewfit.workflow.quickstart.starter import starter_config

# Where Snakemake looks for its workflow. A new Snakefile would replace or hide any of these.
_SNAKEFILES = ("Snakefile", "snakefile", "workflow/Snakefile", "workflow/snakefile")
_SNAKEFILE = """\
# Runs the study in config.yaml with the installed reviewfit: snakemake -j 2

from reviewfit import SNAKEFILE


include: SNAKEFILE


rule default:
    default_target: True
    input:
        rules.all.input,
"""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    about = "default: the synthetic sample"
    parser.add_argument("data", nargs="*", default=[SAMPLE], metavar="DATA", help=about)
    add_study_options(parser)


def main(arguments: argparse.Namespace) -> None:
    keys = dataset_keys(arguments)
    config = starter_config(arguments.data, CONFIG, DEFAULT_OUTPUT, keys, arguments.encoder)
    try:
        with Path(CONFIG).open("x", encoding="utf-8") as file:
            file.write(config)
    except FileExistsError:
        raise UserError(f"{CONFIG} exists already, and is left as it is.") from None
    if existing := next((name for name in _SNAKEFILES if Path(name).exists()), None):
        print(f"Wrote {CONFIG}. {existing} exists already, and is left as it is.")
        print("Edit the config if you like. Then run `reviewfit run`.")
        return
    Path("Snakefile").write_text(_SNAKEFILE, encoding="utf-8")
    print(f"Wrote {CONFIG} and Snakefile.")
    print("Edit the config if you like. Then run `reviewfit run` or `snakemake -j 2`.")
