"""The summary of a whole study: summary.csv, and the text printed at the end of a run."""

import os
import textwrap
from collections.abc import Sequence
from dataclasses import replace

from reviewfit.analysis.comparison import (
    Comparison,
    PointResult,
    Run,
    best_on_average,
    best_without_encoder,
    overall_best,
)
from reviewfit.analysis.transfer import Transfer
from reviewfit.config.points import ENCODER_KEYS, TERM_KEYS, GridPoint, Value
from reviewfit.report.prose import themes as theme_sentences
from reviewfit.report.prose.cautions import copies_sentence, neutral_sentence, warnings_for
from reviewfit.report.prose.headlines import summary_lines
from reviewfit.report.prose.points import count_splits, describe_point
from reviewfit.report.prose.reading import drop_reasons, note_lines, printable
from reviewfit.report.prose.verdict import choice_sentence, list_scores, stars_sentence
from reviewfit.report.tables.columns import CONTRAST, format_metric, run_columns
from reviewfit.report.tables.confusion import confusion_tables
from reviewfit.report.tables.experiment import experiment_table
from reviewfit.report.tables.formats import Row, plain_text
from reviewfit.report.tables.notes import SYNTHETIC, choice_note, footnotes
from reviewfit.report.tables.themes import costs_table
from reviewfit.report.tables.transfer import transfer_table
from reviewfit.scoring.names import METRICS
from reviewfit.themes.findings import ThemeFindings

_SETTINGS = (*GridPoint.keys(), "blend", "blend_shares", "external")
_RESULTS = (
    *(
        "n_train",
        "n_features",
        "n_nonzero",
        "lambda_value",
        "status",
        "iterations",
        "objective",
        "optimality",
    ),
    *("weight_norm", "empty_share", "condition_number"),
    *(form.format(metric) for metric in METRICS for form in ("{}", "{}_low", "{}_high", "val_{}")),
    *("best", "tied_with_best", "metric", "metric_gap", "metric_gap_low", "metric_gap_high"),
    *("auc_gap", "auc_gap_low", "auc_gap_high", *CONTRAST, "model"),
)
SUMMARY_COLUMNS = ("experiment", "point", "name", "resample", "resamples", *_SETTINGS, *_RESULTS)
_MAX_PRINTED_ROWS = 40
_MAX_CELL_WIDTH, _MAX_PRINTED_CLASSES = 30, 10


def summary_rows(comparisons: Sequence[Comparison]) -> list[Row]:
    rows: list[Row] = []
    for comparison in comparisons:
        for index, point in enumerate(comparison.points):
            for run in point.runs:
                results = {**run_columns(run), "best": point.best, "metric": comparison.ranked_by}
                settings = _settings_used(point, run)
                row: Row = {"experiment": comparison.experiment, "point": index, "name": point.name}
                row |= {"resample": run.resample, "resamples": len(point.runs)}
                row |= {key: settings.get(key) for key in _SETTINGS}
                row |= {name: results.get(name) for name in _RESULTS}
                rows.append(row)
    return rows


def _settings_used(point: PointResult, run: Run) -> dict[str, Value]:
    """Return the point's settings, without those that had no effect."""
    settings, fit = point.settings.values(), run.fit
    if not point.external:  # a blend counts as refitted if one of its members is
        settings["refit"] = fit.refitted
    if fit.blend_weights:
        settings["blend_shares"] = " + ".join(f"{w:.3f}" for w in fit.blend_weights.values())
    elif fit.encoders:
        (encoder,) = fit.encoders
        settings |= {"encoder_tokens": encoder.max_tokens, "encoder_precision": encoder.precision}
    unused = TERM_KEYS if fit.encoders else ENCODER_KEYS
    return {key: value for key, value in settings.items() if key not in unused}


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
        if len(lines) > _MAX_PRINTED_ROWS:
            lines[_MAX_PRINTED_ROWS:] = [f"... and {len(lines) - _MAX_PRINTED_ROWS:,} more rows"]
        notes = map(_wrapped, [choice_note(comparison), *footnotes(comparison)])
        blocks.append("\n".join([f"== {comparison.experiment} ==", *lines, *notes]))
        for table in confusion_tables(comparison):
            if len(table.rows) <= _MAX_PRINTED_CLASSES:
                blocks.append(f"== {table.title} ==\n{plain_text(table)}")
    for transfer in transfers:
        table = transfer_table(transfer, [transfer.metric])
        blocks.append(f"== {table.title} (test {METRICS[transfer.metric]}) ==\n{plain_text(table)}")
    where = f"Tables, figures and terms are in {folder}/; every number is in summary.csv."
    blocks += [where] * bool(comparisons)
    for dataset in dict.fromkeys(name for comparison in comparisons for name in comparison.splits):
        blocks.append(_best_model_text(comparisons, dataset, folder))
    blocks += (_themes_text(findings, folder) for findings in themes)
    blocks.append(f"Report: {page}")
    return "\n\n".join(blocks) + "\n"


def _best_model_text(comparisons: Sequence[Comparison], dataset: str, folder: str) -> str:
    comparison, point = overall_best(comparisons, dataset)
    run, split = point.first, comparison.splits[dataset]
    account = split.accounting
    dropped = drop_reasons(account)
    sentences = [
        *_best_model_sentences(comparisons, dataset),
        *neutral_sentence(run, split),
        *stars_sentence(run, split),
        *choice_sentence(comparisons, dataset),
        f"Kept {account.kept:,} of {account.read:,} rows"
        + (f" (dropped: {dropped}). " if dropped else ". ")
        + copies_sentence(split, warned=True),
        *[SYNTHETIC] * account.synthetic,
        *(f"Warning: {warning}" for warning in warnings_for(comparison, point)),
    ]

    def path_of(chosen: Run) -> str:
        return os.path.normpath(os.path.join(folder, str(chosen.model)))

    lines = [*map(_wrapped, sentences), f"Model: {path_of(run)}"]
    if run.fit.encoders and (words := best_without_encoder(comparisons, dataset)):
        metric = "accuracy" if comparison.is_multiclass else "auc"
        score = f"{METRICS[metric]} {format_metric(metric, words.test.get(metric))}"
        lines.append(
            "It uses an encoder, so it scores only tens of reviews a second. For very large files, "
            f"the best\n    model of words alone is far faster (test {score}): {path_of(words)}"
        )
    return "\n".join(lines)


def _best_model_sentences(comparisons: Sequence[Comparison], dataset: str) -> list[str]:
    """Name the best model and give its scores. Over several splits, their mean comes first."""
    source, saved = overall_best(comparisons, dataset)
    comparison, best = best_on_average(comparisons, dataset) if saved.runs[1:] else (source, saved)
    opening = f"Best model for {dataset}, from {comparison.experiment}: {describe_point(best)}."
    if not saved.runs[1:]:
        return [opening, f"Test {list_scores(source, saved)}."]
    first = list_scores(source, replace(saved, runs=[saved.first], intervals={}))
    which = "The model file below was fitted on the first split"
    if saved is not best:
        which = (
            "The model file below is a different model. It was the best on the first split's "
            f"validation rows, and is from {source.experiment}: {describe_point(saved)}"
        )
    over = count_splits(len(best.runs), comparison.splits[dataset])
    return [
        opening,
        f"Mean over {over}, with 95% intervals: test {list_scores(comparison, best)}.",
        f"{which}. On that split it has {first}.",
    ]


def _themes_text(findings: ThemeFindings, folder: str) -> str:
    if not findings.themes:
        return note_lines(" ".join([*findings.doubts, f"Their file is `{findings.source}`."]))
    table = costs_table(findings)
    rows = [[printable(cell, _MAX_CELL_WIDTH) for cell in row] for row in table.rows]
    sentences = [
        *[theme_sentences.ASSOCIATION] * bool(rows and findings.is_rated),
        *summary_lines(findings),
        *(f"Note: {note}" for note in theme_sentences.theme_notes(findings)),
        *theme_sentences.source_sentence(findings),
        f"The tagged reviews are in `{folder}/themes/{findings.dataset}.xlsx`.",
    ]
    lines = [*[plain_text(replace(table, rows=rows))] * bool(rows), *map(note_lines, sentences)]
    return "\n".join([f"== {table.title} ==", *lines])


def _wrapped(sentence: str) -> str:
    return textwrap.fill(sentence, 100, subsequent_indent="    ", break_on_hyphens=False)
