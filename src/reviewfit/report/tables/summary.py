"""The whole study at a glance: summary.csv, and the text that a run ends with."""

import os
import textwrap
from collections.abc import Sequence
from dataclasses import replace

from reviewfit.analysis.comparison import Comparison, overall_best
from reviewfit.analysis.transfer import Transfer
from reviewfit.config.keys import GridPoint
from reviewfit.report.prose import themes as theme_sentences
from reviewfit.report.prose.cautions import copies_sentence, counted_sentence, warnings_for
from reviewfit.report.prose.points import description
from reviewfit.report.prose.reading import note_lines, printable
from reviewfit.report.prose.verdict import choice_sentence, spread_sentence, stars_sentence
from reviewfit.report.tables.cells import number, span
from reviewfit.report.tables.columns import CONTRAST, run_columns
from reviewfit.report.tables.experiment import experiment_table
from reviewfit.report.tables.formats import Row, plain_text
from reviewfit.report.tables.notes import footnotes, synthetic_note
from reviewfit.report.tables.transfer import transfer_table
from reviewfit.scoring.names import METRICS
from reviewfit.themes.findings import ThemeFindings

_SETTINGS = (*GridPoint.keys(), "blend", "external")
_RESULTS = (
    *("n_train", "n_features", "lambda_value", "status", "iterations", "objective", "optimality"),
    *("weight_norm", "empty_share", "condition_number"),
    *(form.format(metric) for metric in METRICS for form in ("{}", "{}_low", "{}_high", "val_{}")),
    *("best", "tied_with_best", "metric", "metric_gap", "metric_gap_low", "metric_gap_high"),
    *("auc_gap", "auc_gap_low", "auc_gap_high", *CONTRAST, "model"),
)
_MOST_PRINTED = 40  # rows of one table
_WIDEST_NAME = 30


def summary_rows(comparisons: Sequence[Comparison]) -> list[Row]:
    rows: list[Row] = []
    for comparison in comparisons:
        for place, point in enumerate(comparison.points):
            for run in point.runs:
                results = {**run_columns(run), "best": point.best, "metric": comparison.judged_by}
                settings = point.settings.values()
                if not point.external:  # a blend counts as refitted if one of its members is
                    settings["refit"] = run.fit.refitted
                rows.append(
                    {
                        "experiment": comparison.experiment,
                        "point": place,
                        "name": point.name,
                        "resample": run.resample,
                        "resamples": len(point.runs),
                        **{key: settings.get(key) for key in _SETTINGS},
                        **{name: results.get(name) for name in _RESULTS},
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
