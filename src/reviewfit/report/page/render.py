"""Filling the templates of report.html, a single page that needs no network."""

import base64
import hashlib
import json
import re
from dataclasses import replace

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup, escape

from reviewfit.analysis.comparison import Comparison, PointResult, overall_best
from reviewfit.analysis.examples import Examples
from reviewfit.analysis.transfer import Transfer
from reviewfit.config.grid import StudyConfig
from reviewfit.report.page import theme_charts
from reviewfit.report.prose import headlines, verdict
from reviewfit.report.prose import themes as phrases
from reviewfit.report.prose.cautions import warnings_for
from reviewfit.report.prose.methods import methods, theme_methods
from reviewfit.report.prose.points import describe_point
from reviewfit.report.prose.reading import reading_sentence
from reviewfit.report.tables.columns import format_metric, headings, point_cells
from reviewfit.report.tables.experiment import experiment_table, further_tables
from reviewfit.report.tables.formats import CHOSEN, Table
from reviewfit.report.tables.notes import choice_note
from reviewfit.report.tables.profile import Profile, account_table, vocabulary_tables
from reviewfit.report.tables.themes import costs_table
from reviewfit.report.tables.transfer import transfer_table
from reviewfit.scoring.names import CLASS_METRICS, METRIC_INFO, SCORE_METRICS, deciding_metric
from reviewfit.text.names import NAME
from reviewfit.themes.findings import ThemeFindings

_SVG_URL = "data:image/svg+xml;base64,"
_SCRIPTS = ("tabs.js", "sort.js", "reviews.js")
_FIGURE_TITLES = {
    "roc": "ROC curves",
    "confusion": "Confusion matrix",
    "calibration": "Calibration",
    "grid": "Score against feature count and lambda",
    "learning": "Learning curves",
    "transfer": "Across datasets",
    "path": "The search for lambda",
    "resamples": "Scores over the splits",
    "curves": "Loss curves",
}
# The page shows the first four metrics that a model has, starting with these, and folds the rest.
_FIRST_METRICS = ("auc", "accuracy", "rating_rmse", "rating_accuracy")


def render_page(
    *,
    config: StudyConfig,
    comparisons: list[Comparison],
    profiles: list[Profile],
    examples: list[Examples],
    figures: dict[str, bytes],
    profile_figures: dict[str, bytes],
    transfers: dict[str, Transfer],
    themes: dict[str, ThemeFindings],
    review_lists: dict[str, str],
) -> str:
    """Return the HTML. Dicts are keyed by experiment or dataset, `figures` by `EXPERIMENT-KIND`."""
    loader = PackageLoader("reviewfit.report.page", "templates")
    environment = Environment(loader=loader, autoescape=True, undefined=StrictUndefined)
    environment.trim_blocks = environment.lstrip_blocks = True
    names = {name for of_dataset in examples for name in of_dataset.names}

    def without_names(term: str) -> str:
        return re.sub(r"[^\W_]+(?:'t)?", lambda word: NAME if word[0] in names else word[0], term)

    environment.filters.update(prose=_mark_up, without_names=without_names)
    environment.filters["data_url"] = lambda svg: _SVG_URL + base64.b64encode(svg).decode()
    environment.globals.update(charts=theme_charts, phrases=phrases, headlines=headlines)
    tables = [costs_table, experiment_table, further_tables, transfer_table, account_table]
    for function in [*tables, vocabulary_tables, format_metric, sample_sentence]:
        environment.globals[function.__name__] = function
    script = "\n".join(environment.get_template(name).render() for name in _SCRIPTS)
    with_themes = [findings for findings in themes.values() if findings.themes]
    splits = {profile.dataset: profile.split for profile in profiles}
    datasets = dict.fromkeys([*(of_dataset.dataset for of_dataset in examples), *themes])
    return environment.get_template("page.html").render(
        title=config.title or f"What the reviews say: {', '.join(datasets)}",
        has_several_datasets=len(datasets) > 1,
        shows_text=config.quotes != "none",
        note=config.note,
        tables_first=len(comparisons) == 1 or any(c.points[1:] for c in comparisons),
        themes=themes,
        review_lists=review_lists,
        best_models=[_best_model_section(comparisons, dataset) for dataset in examples],
        comparisons=comparisons,
        transfers=transfers,
        figures={c.experiment: _figures_by_title(c.experiment, figures) for c in comparisons},
        overview=figures.get("roc"),
        unrated=[reading_sentence(f.account) for f in themes.values() if not f.is_rated],
        profiles=profiles,
        profile_figures=profile_figures,
        methods=[*map(theme_methods, with_themes), *methods(config, comparisons, splits)],
        script=Markup(script),
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
    )


def _mark_up(sentence: str) -> Markup:
    """Escape a sentence and mark up `keys` as code, except inside “quoted” text from the user."""

    def as_code(match: re.Match[str]) -> str:
        return f"<code>{match[1]}</code>" if match[1] else match[0]

    return Markup(re.sub(r"“[^”]*”|`([^`]+)`", as_code, str(escape(sentence))))


def sample_sentence(findings: ThemeFindings, review_lists: str) -> list[str]:
    held = len(json.loads(review_lists)["reviews"])
    sentence = f"The numbers count all reviews, but this page can list only a sample of {held:,}."
    return [sentence] * (held < findings.reviews)


def _best_model_section(comparisons: list[Comparison], examples: Examples) -> dict[str, object]:
    comparison, point = overall_best(comparisons, examples.dataset)
    run, split = point.first, comparison.splits[examples.dataset]
    weights = [abs(term.weight) for of_sign in examples.terms.values() for term in of_sign]
    has_stars = split.label_kind == "stars"
    info = METRIC_INFO if has_stars else SCORE_METRICS
    info = CLASS_METRICS if comparison.is_multiclass else info
    shown = [name for name in (*_FIRST_METRICS, *info) if name in info and name in run.test]
    return {
        "dataset": examples.dataset,
        "experiment": comparison.experiment,
        "run": run,
        "split": split,
        "examples": examples,
        "opening": verdict.plain_sentences(run, split),
        "details": verdict.best_model_sentences(comparisons, examples.dataset),
        "warnings": warnings_for(comparison, point),
        "metrics": [(name, info[name]) for name in dict.fromkeys(shown)],
        "cells": point_cells(point.on_first_split()),
        "largest_weight": max(weights, default=1.0),
        "rivals": _rivals_table(comparisons, examples.dataset, point, has_stars),
    }


def _rivals_table(
    comparisons: list[Comparison], dataset: str, winner: PointResult, has_stars: bool
) -> Table:
    """Return a table of each experiment's best point on the first split, which all share."""
    rivals = [comparison for comparison in comparisons if dataset in comparison.splits]
    metric = deciding_metric(rivals[0].metric, [winner.first.test])
    usual = ["auc", "rmse", "accuracy", *["rating_rmse"] * has_stars]
    others = [m for m in (CLASS_METRICS if rivals[0].is_multiclass else usual) if m != metric]
    shown, rows = [f"val_{metric}", metric, f"{metric}_interval", *others], []
    for rival in rivals:
        point = overall_best([rival], dataset)[1]
        name = f"{rival.experiment} {CHOSEN}" if point is winner else rival.experiment
        cells = point_cells(point.on_first_split())
        rows.append([name, describe_point(point).replace("`", ""), *(cells[key] for key in shown)])
    judged = replace(rivals[0], ranked_by=metric)
    header = ["experiment", "its best point", *headings(judged, shown)]
    note = f"{choice_note(judged)} The other scores are on the test rows."
    return Table("The best of each experiment", header, rows, [note])


def _figures_by_title(experiment: str, figures: dict[str, bytes]) -> dict[str, bytes]:
    names = {title: f"{experiment}-{kind}" for kind, title in _FIGURE_TITLES.items()}
    return {title: figures[name] for title, name in names.items() if name in figures}
