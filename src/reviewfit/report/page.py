"""report.html: the whole study on one page that needs no network."""

import base64
import hashlib
import re

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup, escape

from reviewfit.files import Json
from reviewfit.report.cautions import copies_sentence, warnings_for
from reviewfit.report.corpus_profile import account_table, vocabulary_tables
from reviewfit.report.formats import Table
from reviewfit.report.methods import methods
from reviewfit.report.points import description, overall_best
from reviewfit.report.tables import experiment_table, number, span
from reviewfit.report.transfer import transfer_table
from reviewfit.scoring.names import METRICS

_FIGURES = {
    "roc": "ROC curves",
    "grid": "Score against feature count and lambda",
    "path": "The search for lambda",
    "resamples": "Scores over the splits",
    "curves": "Learning curves",
}
_MEANINGS = {
    "auc": "chance that a positive review outscores a negative one",
    "rmse": "typical error, in the label's units",
    "lift": "% of positive reviews found, at 1% false alarms",
    "accuracy": "share of reviews put in the right class",
    "average_precision": "in finding positive reviews",
    "negative_lift": "% of negative reviews found, at 1% false alarms",
    "negative_average_precision": "in finding negative reviews",
}


def render_page(
    *,
    config: Json,
    comparisons: list[Json],
    profiles: list[Json],
    examples: list[Json],
    figures: dict[str, bytes],
    profile_figures: dict[str, bytes],
    transfers: dict[str, Json],
    terms: dict[str, Json],
) -> str:
    """The dicts are keyed by their files' names, without suffixes."""
    environment = Environment(
        loader=PackageLoader("reviewfit.report", "templates"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["prose"] = _prose
    script = environment.get_template("sort.js").render()
    splits = {profile["dataset"]: profile["split"] for profile in profiles}
    return environment.get_template("page.html").render(
        answers=[_answer(comparisons, own) for own in examples],
        experiments=[_experiment(own, figures, transfers, terms) for own in comparisons],
        corpora=[
            {
                "name": profile["dataset"],
                "figure": _embedded(profile_figures[profile["dataset"]]),
                "account": account_table(profile),
                "tables": vocabulary_tables(profile),
            }
            for profile in profiles
        ],
        methods=list(methods(config, comparisons, splits)),
        script=Markup(script),
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
    )


def _prose(sentence: str) -> Markup:
    """Escaped, with `keys` set as code."""
    return Markup(re.sub(r"`([^`]+)`", r"<code>\1</code>", str(escape(sentence))))


def _with_spelling(row: Json) -> str:
    spelling = row.get("spelling", row["term"])
    return str(spelling if spelling == row["term"] else f"{spelling} ({row['term']})")


def _embedded(svg: bytes) -> str:
    return "data:image/svg+xml;base64," + base64.b64encode(svg).decode()


def _answer(comparisons: list[Json], examples: Json) -> Json:
    dataset = examples["dataset"]
    comparison, point = overall_best(comparisons, dataset)
    run, split = point["runs"][0], comparison["datasets"][dataset]["split"]
    scores = [
        {
            "name": title,
            "meaning": _MEANINGS[metric],
            "value": number(metric, run[metric]),
            "interval": span(metric, run),
            "baseline": number(metric, run["baseline"][metric]),
        }
        for metric, title in METRICS.items()
        if run.get(metric) is not None
    ]
    weights = [abs(term["weight"]) for own in examples["terms"].values() for term in own]
    for error in examples["errors"]:
        error["strongest"] = max(abs(share) for _, share in error["pieces"]) or 1.0
    return {
        **examples,
        "experiment": comparison["experiment"],
        "description": description(point),
        "logistic": run["loss"] == "logistic",
        "model": run["model"],
        "split": split,
        "copies": copies_sentence(split),
        "scores": scores,
        "warnings": warnings_for(comparison, point),
        "largest_weight": max(weights, default=1.0),
        "rivals": _rivals(comparisons, dataset, point),
    }


def _rivals(comparisons: list[Json], dataset: str, winner: Json) -> Table:
    """Each experiment's best point, on the one split that all share."""
    bests = {
        c["experiment"]: overall_best([c], dataset)[1]
        for c in comparisons
        if dataset in c["datasets"]
    }
    metric = comparisons[0]["metric"]
    if winner["runs"][0].get(metric) is None:
        metric = "auc"
    others = [other for other in ("auc", "rmse", "accuracy") if other != metric]
    rows = []
    for name, point in bests.items():
        run = point["runs"][0]
        validation, test, *rest = (
            number(key, run.get(key)) for key in (f"val_{metric}", metric, *others)
        )
        rows.append([name, description(point), validation, test, span(metric, run), *rest])
    header = ["experiment", "its best point"]
    header += [f"validation {METRICS[metric]}", f"test {METRICS[metric]}", "95% interval"]
    header += [METRICS[other] for other in others]
    strong = frozenset(index for index, point in enumerate(bests.values()) if point is winner)
    return Table("The best of each experiment", header, rows, strong=strong)


def _experiment(
    comparison: Json,
    figures: dict[str, bytes],
    transfers: dict[str, Json],
    terms: dict[str, Json],
) -> Json:
    name = comparison["experiment"]
    lists = [
        (f"{dataset}, {sign}", [_with_spelling(row) for row in own])
        for dataset in comparison["datasets"]
        for sign in ("positive", "negative")
        if (own := [row for row in terms[name][sign] if row["dataset"] == dataset])
    ]
    return {
        "name": name,
        "table": experiment_table(comparison),
        "transfer": transfer_table(transfers[name]) if name in transfers else None,
        "figures": [
            (title, _embedded(figures[f"{name}-{kind}"]))
            for kind, title in _FIGURES.items()
            if f"{name}-{kind}" in figures
        ],
        "terms": lists,
    }
