"""The whole study at a glance: summary.csv, and the text that a run ends with."""

import os
import textwrap
from collections.abc import Collection, Sequence
from dataclasses import replace

from reviewfit.config.keys import GridPoint
from reviewfit.model.comparison import Comparison, overall_best
from reviewfit.model.transfer import Transfer
from reviewfit.report import theme_sentences
from reviewfit.report.cautions import copies_sentence, counted_sentence, warnings_for
from reviewfit.report.cells import number, span
from reviewfit.report.columns import CONTRAST, run_columns
from reviewfit.report.formats import Row, plain_text
from reviewfit.report.points import description
from reviewfit.report.reading_text import note_lines, printable
from reviewfit.report.table_notes import footnotes, synthetic_note
from reviewfit.report.tables import experiment_table
from reviewfit.report.transfer import transfer_table
from reviewfit.report.verdict import choice_sentence, spread_sentence, stars_sentence
from reviewfit.scoring.names import METRICS, RATING_METRICS, SCORE_METRICS
from reviewfit.themes.findings import ThemeFindings


def _with_validation_and_ends(metrics: Collection[str]) -> list[str]:
    ends = (f"{metric}_{end}" for metric in metrics for end in ("low", "high"))
    return [*metrics, *(f"val_{metric}" for metric in metrics), *ends]


# Released columns keep their places, so any further key of a grid point goes after them.
_FIRST_KEYS = (
    *("dataset", "ngrams", "phrases", "stopwords", "stem", "min_df", "max_df", "rare", "selection"),
    *("features", "tf", "scaling", "row_norm", "loss", "penalty", "lambda", "solver", "tolerance"),
    *("max_iterations", "early_stopping", "precondition"),
)
_RESULTS = (
    *("n_features", "lambda_value", "status", "iterations", "objective", "weight_norm"),
    *_with_validation_and_ends(SCORE_METRICS),
    *("best", "tied_with_best", "auc_gap", "auc_gap_low", "auc_gap_high"),
    *("optimality", "empty_share", "condition_number", "model"),
    *("metric", "metric_gap", "metric_gap_low", "metric_gap_high"),
    *_with_validation_and_ends(RATING_METRICS),
)
_LAST_KEYS = ("blend", *(key for key in GridPoint.keys() if key not in _FIRST_KEYS))  # noqa: SIM118
_MOST_PRINTED = 40  # rows of one table
_WIDEST_NAME = 30


def summary_rows(comparisons: Sequence[Comparison]) -> list[Row]:
    rows: list[Row] = []
    for comparison in comparisons:
        for place, point in enumerate(comparison.points):
            for run in point.runs:
                results = {**run_columns(run), "best": point.best, "metric": comparison.judged_by}
                settings = point.settings.values()
                rows.append(
                    {
                        "experiment": comparison.experiment,
                        "resample": run.resample,
                        **{key: settings.get(key) for key in _FIRST_KEYS},
                        "resamples": len(point.runs),
                        **{name: results.get(name) for name in _RESULTS},
                        **{key: settings.get(key) for key in _LAST_KEYS},
                        "refit": None
                        if point.external
                        else run.fit.refitted,  # a blend has its members'
                        "point": place,
                        "name": point.name,
                        "external": settings.get("external"),
                        **{name: results.get(name) for name in ("n_train", *CONTRAST)},
                    }
                )
    return rows


def closing_text(
    comparisons: Sequence[Comparison],
    transfers: Sequence[Transfer],
    themes: Sequence[ThemeFindings],
    folder: str,
    page: str,
) -> str:
    blocks = []
    for comparison in comparisons:
        lines = plain_text(experiment_table(comparison)).splitlines()
        if len(lines) > _MOST_PRINTED:
            lines[_MOST_PRINTED:] = [f"... and {len(lines) - _MOST_PRINTED:,} more rows"]
        notes = map(_wrapped, footnotes(comparison))
        blocks.append("\n".join([f"== {comparison.experiment} ==", *lines, *notes]))
    for transfer in transfers:
        table = transfer_table(transfer, [transfer.metric])
        blocks.append(f"== {table.title} (test {METRICS[transfer.metric]}) ==\n{plain_text(table)}")
    blocks.append(f"Tables, figures and terms are in {folder}/; every number is in summary.csv.")
    for dataset in dict.fromkeys(name for own in comparisons for name in own.splits):
        blocks.append(_answer(comparisons, dataset, folder))
    blocks += map(_themes, themes)
    blocks.append(f"Report: {page}")
    return "\n\n".join(blocks) + "\n"


def _answer(comparisons: Sequence[Comparison], dataset: str, folder: str) -> str:
    comparison, point = overall_best(comparisons, dataset)
    run, split = point.first, comparison.splits[dataset]
    account = split.accounting
    scores = [
        f"{METRICS[metric]} {number(metric, run.test[metric])} "
        f"({span(metric, run.evaluation.test) or 'no interval'})"
        for metric in ("auc", "rmse", "accuracy")
        if metric in run.test
    ]
    dropped = ", ".join(f"{count:,} {reason}" for reason, count in account.dropped.items())
    sentences = [
        f"Best model for {dataset}, from {comparison.experiment}: {description(point)}.",
        f"Test {', '.join(scores) or 'scores are missing'}.",
        *spread_sentence(point, split),
        *counted_sentence(run, split),
        *stars_sentence(run, split),
        *choice_sentence(comparisons, dataset),
        f"Kept {account.kept:,} of {account.read:,} rows"
        + (f" (dropped: {dropped}). " if dropped else ". ")
        + copies_sentence(split, warned=True),
        *synthetic_note(split),
        *(f"Warning: {warning}" for warning in warnings_for(comparison, point)),
    ]
    return "\n".join(
        [
            *map(_wrapped, sentences),
            f"Model: {os.path.normpath(os.path.join(folder, str(run.model)))}",
        ]
    )


def _themes(findings: ThemeFindings) -> str:
    if not findings.themes:
        return note_lines(" ".join([*findings.doubts, f"Their file is `{findings.source}`."]))
    table = theme_sentences.costs_table(findings)
    rows = [[printable(cell, _WIDEST_NAME) for cell in row] for row in table.rows]
    sentences = [
        theme_sentences.ASSOCIATION,
        *(" ".join(own) for own in theme_sentences.theme_paragraphs(findings) if own),
        *(f"Note: {note}" for note in theme_sentences.theme_notes(findings)),
        *theme_sentences.source_sentence(findings),
    ]
    lines = [plain_text(replace(table, rows=rows)), *map(note_lines, sentences)]
    return "\n".join([f"== {table.title} ==", *lines])


def _wrapped(sentence: str) -> str:
    return textwrap.fill(sentence, 100, subsequent_indent="    ")
