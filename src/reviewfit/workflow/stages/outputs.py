"""The stages of workflow/rules/outputs.smk, which write tables, figures and exports."""

import os
from collections.abc import Iterator
from dataclasses import replace

import pyarrow as pa

from reviewfit.analysis.comparison import (
    Comparison,
    PointResult,
    Run,
    best_with_terms,
    compare,
    overall_best,
)
from reviewfit.analysis.examples import Examples, quote_strongest_terms, worst_mistakes
from reviewfit.analysis.terms import SIGNS, strongest_terms
from reviewfit.analysis.transfer import SplitRows, Transfer, evaluate_transfer
from reviewfit.corpus.partition import Partition, SplitReport
from reviewfit.features.profile import VocabularyProfile
from reviewfit.files import write_text
from reviewfit.model.loading import load
from reviewfit.report.figures.best_points import best_of_each, calibration, confusion, roc
from reviewfit.report.figures.canvas import save_figure
from reviewfit.report.figures.corpus import profile_figure
from reviewfit.report.figures.fits import loss_curves, tuning_paths
from reviewfit.report.figures.scores import grid, heat_map, learning, resamples
from reviewfit.report.tables import terms as term_tables
from reviewfit.report.tables.experiment import experiment_rows, experiment_table, further_tables
from reviewfit.report.tables.exports import save_predictions, save_splits
from reviewfit.report.tables.formats import csv_text, latex, markdown
from reviewfit.report.tables.profile import Profile, empty_shares, profile_markdown
from reviewfit.report.tables.themes import theme_csv
from reviewfit.report.tables.transfer import transfer_rows, transfer_table
from reviewfit.scoring.evaluation import Evaluation
from reviewfit.solvers.spectrum import Condition
from reviewfit.store import Batches
from reviewfit.text.names import Quoter
from reviewfit.themes.findings import ThemeFindings
from reviewfit.training.fit_report import FitResult
from reviewfit.workflow.plan import specs
from reviewfit.workflow.plan.nodes import MODEL_RULES
from reviewfit.workflow.stages.job import Job

# The function that draws each kind of figure. The kind is the last part of the file's name.
EXPERIMENT_FIGURES = {
    "curves": loss_curves,
    "path": tuning_paths,
    "roc": roc,
    "grid": grid,
    "learning": learning,
    "resamples": resamples,
    "confusion": confusion,
    "calibration": calibration,
}


def run_compare(job: Job[specs.CompareSpec]) -> None:
    spec, scores = job.spec, job.by_node("scores", *MODEL_RULES, "external")
    fits = {node: FitResult.load(path).report for node, path in scores.items()}
    results, conditions = job.by_node("results", "evaluate"), job.by_node("conditions", "condition")
    models = {
        node: os.path.relpath(job.paths.of(rule, node)["model"], job.paths.staged_folder)
        for rule in MODEL_RULES
        for node in job.parents.get(rule, [])
    }

    def load_run(resample: int, nodes: specs.RunSpec) -> Run:
        unpenalised = fits[nodes.unpenalised].weight_norm if nodes.unpenalised else None
        condition = Condition.load(conditions[nodes.condition]) if nodes.condition else None
        node, evaluation = nodes.fit, Evaluation.load(results[nodes.fit])
        return Run(resample, node, models.get(node), fits[node], evaluation, unpenalised, condition)

    points = []
    for number, point in enumerate(spec.points):
        runs = [load_run(resample, nodes) for resample, nodes in enumerate(point.runs)]
        points.append(PointResult(point.settings, runs, number, point.name, point.baseline))
    reports = job.by_node("splits", "split")
    splits = {dataset: SplitReport.load(reports[node]) for dataset, node in spec.splits.items()}
    comparison = compare(spec.experiment, points, splits, spec.metric)
    layout = replace(comparison, columns=spec.columns, dataset_columns=spec.dataset_columns)
    job.save("comparison", layout)


def run_tables(job: Job[None]) -> None:
    comparison = job.load("comparison", Comparison.load)
    table, further = experiment_table(comparison), further_tables(comparison)
    write_text(job.output("csv"), csv_text(experiment_rows(comparison)))
    write_text(job.output("md"), "\n".join([markdown(table), *(markdown(t, 2) for t in further)]))
    write_text(job.output("tex"), latex(table))


def run_terms(job: Job[int]) -> None:
    min_reviews, comparison = job.spec, job.load("comparison", Comparison.load)
    files = job.by_node("models", *MODEL_RULES)
    best = {name: load(files[point.first.node]) for name, point in comparison.term_points.items()}
    strongest = {dataset: strongest_terms(model, min_reviews) for dataset, model in best.items()}
    lists = {sign: {dataset: strongest[dataset][sign] for dataset in best} for sign in SIGNS}
    columns = term_tables.term_columns(comparison, best.values())
    notes = term_tables.term_notes(best.values(), min_reviews)
    for sign, by_dataset in lists.items():
        rows = term_tables.term_rows(by_dataset)
        table = term_tables.term_table(comparison, sign, rows, columns, notes)
        write_text(job.output(f"{sign}_csv"), csv_text(rows, columns))
        write_text(job.output(f"{sign}_md"), markdown(table))
        write_text(job.output(f"{sign}_tex"), term_tables.term_latex(comparison, by_dataset, notes))


def run_transfer(job: Job[dict[str, tuple[list[str], list[str]]]]) -> None:
    parts, shards = job.by_node("parts", "split"), job.by_node("rows", "read")
    tested = {}
    for dataset, (splits, reads) in job.spec.items():
        rows = Batches.joined([Batches.load(shards[node]) for node in reads])
        tested[dataset] = SplitRows([Partition.load(parts[node]) for node in splits], rows)
    comparison = job.load("comparison", Comparison.load)
    models = job.by_node("models", *MODEL_RULES)
    transfer = evaluate_transfer(comparison, tested, lambda node: load(models[node]))
    table = transfer_table(comparison, transfer)
    job.save("records", transfer)
    write_text(job.output("csv"), csv_text(transfer_rows(comparison, transfer)))
    write_text(job.output("md"), markdown(table))
    write_text(job.output("tex"), latex(table))


def run_figures(job: Job[specs.FigureSpec]) -> None:
    comparisons = job.load_all("comparisons", Comparison.load)
    first, style = comparisons[0], job.spec.style
    if transfer := job.load_optional("transfer", Transfer.load):
        save_figure(lambda: heat_map(first, transfer, style), job.outputs)
    elif comparisons[1:]:
        save_figure(lambda: best_of_each(comparisons, style), job.outputs)
    else:
        save_figure(lambda: EXPERIMENT_FIGURES[job.spec.kind](first, style), job.outputs)


def run_splits(job: Job[None]) -> None:
    save_splits(job.output("parquet"), job.load_all("parts", Partition.load))


def run_predictions(job: Job[list[tuple[int, str, str]]]) -> None:
    splits = {node: Partition.load(path) for node, path in job.by_node("parts", "split").items()}
    scores = job.by_node("scores", *MODEL_RULES, "external")
    runs = ((point, splits[split], FitResult.load(scores[node])) for point, split, node in job.spec)
    save_predictions(job.output("parquet"), splits.values(), runs)


def run_profile(job: Job[specs.ProfileSpec]) -> None:
    scores = job.by_node("scores", "fit")
    fits = [(point, FitResult.load(scores[node]).report) for point, node in job.spec.fits]
    split = job.load("split", SplitReport.load)
    vocabularies = job.load_all("vocabularies", VocabularyProfile.load)
    profile = Profile(job.spec.dataset, split, vocabularies, empty_shares(fits))
    profile.save(job.output("json"), indent=1)
    write_text(job.output("md"), profile_markdown(profile))
    save_figure(lambda: profile_figure(profile, job.spec.style), job.outputs)


def run_examples(job: Job[specs.ExamplesSpec]) -> None:
    spec, comparisons = job.spec, job.load_all("comparisons", Comparison.load)
    partition = job.load("parts", Partition.load)
    rows = Batches.joined(job.load_all("rows", Batches.load))
    models, counts = job.by_node("models", *MODEL_RULES), job.by_node("counts", "count")
    source, with_terms = best_with_terms(comparisons, spec.dataset, spec.terms_from)
    run = with_terms.first
    model = load(models[run.node])

    def counts_of(fit: str) -> Iterator[pa.RecordBatch]:
        return (batch for shard in spec.counts[fit] for batch in Batches.load(counts[shard]))

    by_member = [counts_of(fit) for fit in run.fit.members or [run.node] if fit in spec.counts]
    terms, passages = quote_strongest_terms(model, partition, rows, by_member, spec.min_reviews)
    node = overall_best(comparisons, spec.dataset)[1].first.node
    result = FitResult.load(job.by_node("scores", *MODEL_RULES)[node])
    mistakes = worst_mistakes(result, partition, rows)
    notes = term_tables.term_notes([model], spec.min_reviews)
    examples = Examples(spec.dataset, terms, notes, passages, mistakes, source.experiment)
    job.save("examples", examples.quoted_by(Quoter.of(spec.quotes, rows)))


def run_theme_table(job: Job[str]) -> None:
    suffix, findings = job.spec, job.load("findings", ThemeFindings.load)
    write_text(job.output("csv"), theme_csv(findings, suffix))
