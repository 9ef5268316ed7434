"""Options that several commands share. Most are the dataset keys of the same names."""

import argparse
from typing import get_args

from reviewfit.config.choices import FORMATS, DateOrder, Match, Neutral, Period, Quotes, Task
from reviewfit.config.keys import Dataset
from reviewfit.config.theme_lists import AUTO


def add_dataset_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("how to read it, where detection is not enough").add_argument
    add("--text", action="append", metavar="COLUMN", help="the text; repeat it for several")
    add("--label", metavar="COLUMN", help="the rating or class")
    add("--task", choices=get_args(Task), help="multiclass: the labels are unordered classes")
    add("--weight", metavar="COLUMN", help="sample weights, for fitting")
    add("--unrated", action="store_true", default=None, help="no ratings: find the themes only")
    add("--format", choices=FORMATS, metavar="FORMAT", help=", ".join(FORMATS))
    add("--encoding", help="such as utf-8, utf-16 or windows-1252")
    add("--rating-scale", nargs=2, type=float, metavar=("LOW", "HIGH"), help="the scale's ends")
    add("--neutral", choices=get_args(Neutral), help="labels at the midpoint; default: keep")
    add("--positive", action="append", metavar="VALUE", help="a value of the positive class")
    add("--negative", action="append", metavar="VALUE", help="a value of the negative class")
    add("--join", nargs=2, metavar=("FILE", "KEY"), help="a table that supplies the label")
    add("--time", metavar="COLUMN", help="dates, by which to split: the latest reviews test")
    add("--date-order", choices=get_args(DateOrder), help="for dates like 01/02/24")
    add("--max-malformed", metavar="SHARE", help="of rows that may be unreadable; default: 1%%")
    about = "keep e-mail addresses and long numbers in the text"
    add("--no-mask", dest="mask", action="store_false", default=None, help=about)


def add_study_options(parser: argparse.ArgumentParser) -> None:
    """Add the options from which `run FILE` and `init` write a config."""
    about = "a Hugging Face model, a folder, or `none` for words alone; default: chosen for you"
    parser.add_argument("--encoder", metavar="NAME", help=about)
    add_dataset_options(parser)
    add = parser.add_argument_group("what reviewers complain of").add_argument
    about = "count the complaints by theme, drafted from the reviews or listed in a file"
    add("--themes", nargs="?", const=AUTO, metavar="YAML", help=about)
    add("--match", choices=get_args(Match), help="how clauses join themes; default: meaning")
    add("--by", metavar="COLUMN", help="compare the complaints between its values, such as hotels")
    add("--date", metavar="COLUMN", help="dates, to tell whether complaints rise or fall")
    add("--period", choices=get_args(Period), help="for --date; default: by their span")
    add("--since", metavar="FOLDER", help="an earlier run's results, to find what is new")
    add("--quotes", choices=get_args(Quotes), help="review text in the report; default: masked")


def add_model_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("model", metavar="MODEL", help="a file from a study's models/ folder")
    parser.add_argument("--encoder", metavar="FOLDER", help="a copy of the model's encoder")


def dataset_keys(arguments: argparse.Namespace) -> dict[str, object]:
    """Return the options that were given, in the form of a config's dataset keys."""
    keys = {key: getattr(arguments, key, None) for key in (*Dataset.keys(), "quotes")}
    keys["join"] = arguments.join and dict(zip(("path", "key"), arguments.join, strict=True))
    split = {"time": arguments.time, "date_order": arguments.date_order}
    keys["split"] = {key: value for key, value in split.items() if value} or None
    return {key: value for key, value in keys.items() if value is not None}
