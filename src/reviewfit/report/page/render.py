"""report.html: the whole study on one page that needs no network."""

import base64
import hashlib
import re
from dataclasses import dataclass

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup, escape

from reviewfit.analysis.comparison import Comparison, PointResult, overall_best
from reviewfit.analysis.examples import Examples
from reviewfit.analysis.terms import Term, TermLists
from reviewfit.analysis.transfer import Transfer
from reviewfit.config.grid import StudyConfig
from reviewfit.corpus.partition import SplitReport
from reviewfit.report.page import theme_charts
from reviewfit.report.prose import themes as theme_sentences
from reviewfit.report.prose.cautions import copies_sentence, counted_sentence, warnings_for
from reviewfit.report.prose.methods import methods, theme_methods
from reviewfit.report.prose.opening import opening_paragraphs
from reviewfit.report.prose.points import description
from reviewfit.report.prose.reading import reading_sentence
from reviewfit.report.prose.verdict import (
    choice_sentence,
    rating_unit,
    right_means,
    spread_sentence,
    stars_sentence,
)
from reviewfit.report.tables.cells import number, span
from reviewfit.report.tables.experiment import experiment_table, ratings_table
from reviewfit.report.tables.formats import Table
from reviewfit.report.tables.profile import Profile, account_table, vocabulary_tables
from reviewfit.report.tables.transfer import transfer_table
from reviewfit.scoring.choice import deciding_metric
from reviewfit.scoring.names import METRICS, SCORE_METRICS
from reviewfit.themes.findings import ThemeFindings

_FIGURES = {
    "roc": "ROC curves",
    "confusion": "Likely against true ratings",
    "calibration": "Calibration",
    "grid": "Score against feature count and lambda",
    "learning": "Learning curves",
    "transfer": "Across datasets",
    "path": "The search for lambda",
    "resamples": "Scores over the splits",
    "curves": "Loss curves",
}
_MEANINGS = {  # the first four that a model has are shown, and the others folded away
    "auc": "chance that a positive review outscores a negative one",
    "accuracy": "share of the {sided:,} positive or negative reviews put on the right side",
    "rating_rmse": "typical error of the expected rating, in {unit}",
    "rating_accuracy": "share of all {test:,} reviews whose likely rating is {right}",
    "rmse": "typical error of the raw score, in the label's units",
    "lift": "% of positive reviews found, at 1% false alarms",
    "average_precision": "in finding positive reviews",
    "negative_lift": "% of negative reviews found, at 1% false alarms",
    "negative_average_precision": "in finding negative reviews",
    "rating_mae": "mean error of the likely rating, in {unit}",
    "rating_f1": "of the likely rating, with each rating counting alike",
}


@dataclass(frozen=True)
class _Score:
    name: str
    meaning: str
    value: str
    interval: str
    baseline: str


@dataclass(frozen=True)
class _Answer:
    """A dataset's best model."""

    dataset: str
    examples: Examples
    experiment: str
    description: str
    logistic: bool
    model: str | None
    split: SplitReport
    reading: str
    copies: str
    n_train: int | None
    refitted: bool
    stars: list[str]  # these four hold a sentence or none
    spread: list[str]
    counted: list[str]
    choice: list[str]
    term_notes: list[str]
    scores: list[_Score]
    warnings: list[str]
    largest_weight: float
    rivals: Table


@dataclass(frozen=True)
class _ExperimentSection:
    name: str
    table: Table
    ratings: Table | None
    transfer: Table | None
    figures: list[tuple[str, str]]  # each title, and the image as a URL
    terms: list[tuple[str, list[str]]]


@dataclass(frozen=True)
class _CorpusSection:
    name: str
    figure: str
    account: Table
    tables: list[Table]


@dataclass(frozen=True)
class _ThemeSection:
    findings: ThemeFindings
    unit: str
    bars: list[theme_charts.CostBar]
    table: Table
    heat: list[theme_charts.HeatRow]
    trends: list[theme_charts.TrendPanel]
    notes: list[str]
    association: str = theme_sentences.ASSOCIATION


def render_page(
    *,
    config: StudyConfig,
    comparisons: list[Comparison],
    profiles: list[Profile],
    examples: list[Examples],
    figures: dict[str, bytes],
    profile_figures: dict[str, bytes],
    transfers: dict[str, Transfer],
    terms: dict[str, TermLists],
    themes: dict[str, ThemeFindings],
) -> str:
    """`figures` is by `EXPERIMENT-KIND`. The other dicts are by experiment or by dataset."""
    environment = Environment(
        loader=PackageLoader("reviewfit.report.page", "templates"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(prose=_prose, percent=theme_sentences.percent)
    script = environment.get_template("sort.js").render()
    found = [own for own in themes.values() if own.themes]
    splits = {profile.dataset: profile.split for profile in profiles}
    openings = opening_paragraphs(comparisons, examples, themes)
    return environment.get_template("page.html").render(
        title=config.title or f"What the reviews say: {', '.join(openings)}",
        openings=openings,
        tables_first=len(comparisons) == 1 or any(own.points[1:] for own in comparisons),
        themes=list(map(_theme_section, found)),
        answers=[_answer(comparisons, own, terms) for own in examples],
        experiments=[
            _experiment(own, figures, transfers.get(own.experiment), terms[own.experiment])
            for own in comparisons
        ],
        overview=_embedded(figures["roc"]) if "roc" in figures else None,
        corpora=[
            _CorpusSection(
                name=profile.dataset,
                figure=_embedded(profile_figures[profile.dataset]),
                account=account_table(profile),
                tables=vocabulary_tables(profile),
            )
            for profile in profiles
        ],
        methods=[
            *map(theme_methods, found),
            *methods(config, comparisons, splits),
        ],
        script=Markup(script),
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
    )


def _prose(sentence: str) -> Markup:
    """Escaped, with `keys` set as code. What is “quoted” is the user's, and stays as it is."""

    def marked(found: re.Match[str]) -> str:
        return f"<code>{found[1]}</code>" if found[1] else found[0]

    return Markup(re.sub(r"“[^”]*”|`([^`]+)`", marked, str(escape(sentence))))


def _with_spelling(term: Term) -> str:
    return term.term if term.spelling == term.term else f"{term.spelling} ({term.term})"


def _embedded(svg: bytes) -> str:
    return "data:image/svg+xml;base64," + base64.b64encode(svg).decode()


def _theme_section(findings: ThemeFindings) -> _ThemeSection:
    return _ThemeSection(
        findings=findings,
        unit=theme_sentences.cost_unit(findings),
        bars=theme_charts.cost_bars(findings),
        table=theme_sentences.costs_table(findings),
        heat=theme_charts.heat_rows(findings),
        trends=theme_charts.trend_panels(findings),
        notes=theme_sentences.theme_notes(findings),
    )


def _answer(
    comparisons: list[Comparison], examples: Examples, terms: dict[str, TermLists]
) -> _Answer:
    comparison, point = overall_best(comparisons, examples.dataset)
    run, split = point.first, comparison.splits[examples.dataset]
    sided = run.evaluation.n_sided
    shown = METRICS if split.label_kind == "stars" else SCORE_METRICS
    scores = [
        _Score(
            name=shown[metric],
            meaning=meaning.format(
                sided=sided,
                test=split.sizes.test,
                unit=rating_unit(split.scale),
                right=right_means(run),
            ),
            value=number(metric, run.test[metric]),
            interval=span(metric, run.evaluation.test),
            baseline=number(metric, run.evaluation.constant.get(metric)),
        )
        for metric, meaning in _MEANINGS.items()
        if metric in shown and metric in run.test
    ]
    weights = [abs(term.weight) for own in examples.terms.values() for term in own]
    return _Answer(
        dataset=examples.dataset,
        examples=examples,
        experiment=comparison.experiment,
        description=description(point),
        logistic=run.fit.log_odds,
        model=run.model,
        split=split,
        reading=reading_sentence(split.accounting),
        copies=copies_sentence(split, warned=True),
        n_train=run.fit.n_train,
        refitted=run.fit.refitted,
        spread=spread_sentence(point, split),
        stars=stars_sentence(run, split),
        counted=counted_sentence(run, split),
        choice=choice_sentence(comparisons, examples.dataset),
        term_notes=terms[comparison.experiment].notes,
        scores=scores,
        warnings=warnings_for(comparison, point),
        largest_weight=max(weights, default=1.0),
        rivals=_rivals(comparisons, examples.dataset, point, split.label_kind == "stars"),
    )


def _rivals(
    comparisons: list[Comparison], dataset: str, winner: PointResult, starred: bool
) -> Table:
    """Each experiment's best point, on the one split that all share."""
    bests = {
        own.experiment: overall_best([own], dataset)[1]
        for own in comparisons
        if dataset in own.splits
    }
    metric = deciding_metric(comparisons[0].metric, [winner.first.test])
    shown = ("auc", "rmse", "accuracy", *["rating_rmse"] * starred)
    others = [other for other in shown if other != metric]
    rows = []
    for name, point in bests.items():
        evaluation = point.first.evaluation
        validation = number(metric, evaluation.validation.get(metric))
        test, *rest = (number(key, evaluation.test.values.get(key)) for key in (metric, *others))
        interval = span(metric, evaluation.test)
        rows.append([name, description(point), validation, test, interval, *rest])
    header = ["experiment", "its best point"]
    header += [f"validation {METRICS[metric]}", f"test {METRICS[metric]}", "95% interval"]
    header += [METRICS[other] for other in others]
    strong = frozenset(index for index, point in enumerate(bests.values()) if point is winner)
    return Table("The best of each experiment", header, rows, strong=strong)


def _experiment(
    comparison: Comparison, figures: dict[str, bytes], transfer: Transfer | None, terms: TermLists
) -> _ExperimentSection:
    name = comparison.experiment
    return _ExperimentSection(
        name=name,
        table=experiment_table(comparison),
        ratings=ratings_table(comparison),
        transfer=transfer_table(transfer) if transfer else None,
        figures=[
            (title, _embedded(figures[f"{name}-{kind}"]))
            for kind, title in _FIGURES.items()
            if f"{name}-{kind}" in figures
        ],
        terms=[
            (f"{dataset}, {sign}", list(map(_with_spelling, by_dataset[dataset])))
            for dataset in comparison.splits
            for sign, by_dataset in terms.lists.items()
            if by_dataset[dataset]
        ],
    )
