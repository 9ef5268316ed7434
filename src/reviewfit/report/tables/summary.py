"""The summary of a whole study: summary.csv, and the text printed at the end of a run."""

import textwrap
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from reviewfit.analysis.comparison import Comparison, PointResult, Run, overall_best
from reviewfit.analysis.transfer import Transfer
from reviewfit.config.points import ENCODER_KEYS, TERM_KEYS, GridPoint, Value
from reviewfit.report.prose import themes as theme_sentences
from reviewfit.report.prose.cautions import copies_sentence, warnings_for
from reviewfit.report.prose.headlines import summary_lines
from reviewfit.report.prose.reading import drop_reasons, note_lines, printable
from reviewfit.report.prose.verdict import best_model_sentences
from reviewfit.report.tables import columns
from reviewfit.report.tables.experiment import experiment_table
from reviewfit.report.tables.formats import Row, plain_text
from reviewfit.report.tables.notes import SYNTHETIC, choice_note, footnotes
from reviewfit.report.tables.themes import costs_table
from reviewfit.report.tables.transfer import transfer_table
from reviewfit.scoring.names import METRICS
from reviewfit.themes.findings import ThemeFindings

SUMMARY_COLUMNS = (
    *("experiment", "point", "name", "resample", "resamples"),
    *(*GridPoint.keys(), "blend", "blend_shares", "external"),
    *("n_train", "n_features", "n_nonzero", "lambda_value", "status", "iterations"),
    *("objective", "optimality", "weight_norm", "empty_share", "condition_number"),
    *(form.format(metric) for metric in METRICS for form in ("{}", "{}_low", "{}_high", "val_{}")),
    *("best", "tied_with_best", "metric", "metric_gap", "metric_gap_low", "metric_gap_high"),
    *("auc_gap", "auc_gap_low", "auc_gap_high", *columns.CONTRAST, "model"),
)
_MAX_PRINTED_ROWS, _MAX_CELL_WIDTH = 40, 30


def summary_rows(comparisons: Sequence[Comparison]) -> list[Row]:
    return [
        {
            "experiment": comparison.experiment,
            "point": point.number,
            "name": point.name,
            "resample": run.resample,
            "resamples": len(point.runs),
            **_settings_used(point, run),
            **run.numbers,
            **columns.interval_columns(run.evaluation.test.intervals),
            **columns.difference_columns("auc_gap", run.auc_gap),
            **columns.difference_columns("metric_gap", run.metric_gap),
            **columns.difference_columns("difference", run.contrast),
            "status": run.fit.status,
            "objective": run.fit.objective,
            "optimality": run.fit.optimality,
            "empty_share": run.fit.empty_share,
            "best": point.best,
            "tied_with_best": run.tied_with_best,
            "metric": comparison.ranked_by,
            "model": run.model,
        }
        for comparison in comparisons
        for point in comparison.points
        for run in point.runs
    ]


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
    transfers: Mapping[str, Transfer],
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
        if transfer := transfers.get(comparison.experiment):
            metric = comparison.ranked_by
            table = transfer_table(replace(comparison, columns=[metric]), transfer)
            blocks.append(f"== {table.title} (test {METRICS[metric]}) ==\n{plain_text(table)}")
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
        *best_model_sentences(comparisons, dataset),
        f"Kept {account.kept:,} of {account.read:,} rows"
        + (f" (dropped: {dropped}). " if dropped else ". ")
        + copies_sentence(split),
        *[SYNTHETIC] * account.synthetic,
        *(f"Warning: {warning}" for warning in warnings_for(comparison, point)),
    ]
    lines = [*map(_wrapped, sentences), f"Model: {Path(folder, str(run.model))}"]
    words = overall_best(comparisons, dataset, prefer=lambda fit: not fit.encoders)[1].first
    if run.fit.encoders and not words.fit.encoders:
        metric = "accuracy" if comparison.is_multiclass else "auc"
        score = f"{METRICS[metric]} {columns.format_metric(metric, words.test.get(metric))}"
        lines.append(
            "It uses an encoder, so it scores only tens of reviews a second. For very large files, "
            f"the best\n    model of words alone is far faster (test {score}): "
            f"{Path(folder, str(words.model))}"
        )
    return "\n".join(lines)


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
