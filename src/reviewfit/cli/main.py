"""Parse the command line and hand it to one subcommand."""

import argparse
import importlib
import os
import sys
import warnings
from collections.abc import Sequence

from reviewfit import __version__
from reviewfit.errors import UserError

# Each is a module of this package with `add_arguments(parser)` and `main(arguments)`.
COMMANDS = {
    "run": "run a study on a file of reviews, or from a config",
    "init": "write a commented config.yaml and a Snakefile for a file of reviews",
    "inspect": "show what is detected in a file, and which rows are kept",
    "predict": "score every row of a file with a saved model",
    "explain": "show each term's share of a text's score",
    "clean": "delete from an output folder what its config no longer makes",
}


def main(argv: Sequence[str] | None = None) -> int:
    words = list(sys.argv[1:] if argv is None else argv)
    if words[:1] == ["run"]:  # the workers' libraries load on another core in the meantime
        from reviewfit.workflow.engine.workers import WORKERS

        WORKERS.start()
    parser = argparse.ArgumentParser(prog="reviewfit", description="Learn from rated reviews.")
    parser.add_argument("--version", action="version", version=f"reviewfit {__version__}")
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")
    for name, summary in COMMANDS.items():
        command = commands.add_parser(name, help=summary, description=summary, allow_abbrev=False)
        if words[:1] == [name]:  # import only the command in use: some take a second to load
            module = importlib.import_module(f"reviewfit.cli.{name}")
            module.add_arguments(command)
            command.set_defaults(main=module.main)
    arguments, unknown = parser.parse_known_args(words)
    arguments.options = unknown
    if arguments.options and arguments.command != "run":  # `run` passes them on to Snakemake
        parser.error(f"unrecognized arguments: {' '.join(arguments.options)}")
    try:
        with warnings.catch_warnings():
            warnings.showwarning = lambda text, *_, **__: print(f"Warning: {text}", file=sys.stderr)
            arguments.main(arguments)
        return 0
    except BrokenPipeError:  # a program such as `head` has stopped reading the output
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 0
    except (UserError, OSError) as error:
        print(f"Error: {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        print("\nInterrupted. Finished work is kept.", file=sys.stderr)
        return 130
