"""`reviewfit init`: write a commented config.yaml."""

import argparse
from pathlib import Path

from reviewfit.cli.dataset_options import add_dataset_options, add_theme_options, dataset_keys
from reviewfit.config.keys import DEFAULT_OUTPUT
from reviewfit.errors import UserError
from reviewfit.paths import SAMPLE
from reviewfit.workflow.starter import CONFIG, starter_config


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "data", nargs="*", default=[SAMPLE], metavar="DATA", help="default: the synthetic sample"
    )
    add_dataset_options(parser)
    add_theme_options(parser)


def main(arguments: argparse.Namespace) -> None:
    config = starter_config(arguments.data, CONFIG, DEFAULT_OUTPUT, dataset_keys(arguments))
    try:
        with Path(CONFIG).open("x", encoding="utf-8") as file:
            file.write(config)
    except FileExistsError:
        raise UserError(f"{CONFIG} exists already, and is left as it is.") from None
    print(f"Wrote {CONFIG}. Edit it if you like, then: reviewfit run --configfile {CONFIG}")
