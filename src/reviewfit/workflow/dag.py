"""The whole DAG of a study, from one pure function."""

import math
from collections.abc import Mapping, Sequence

from reviewfit.config.experiments import Experiment
from reviewfit.config.grid import StudyConfig
from reviewfit.config.keys import GridPoint, Point
from reviewfit.config.specs import VocabSpec
from reviewfit.workflow.fitting import Planner
from reviewfit.workflow.nodes import FIGURE_KINDS, STUDY_ROC, Node, Nodes
from reviewfit.workflow.specs import (
    CompareSpec,
    DatasetNodes,
    ExamplesSpec,
    FigureSpec,
    PointSpec,
    ProfileSpec,
    RunSpec,
)
from reviewfit.workflow.survey import Found
from reviewfit.workflow.theming import theme_table_nodes, themes_node


def build_dag(
    study: StudyConfig,
    found: dict[str, Found],
    fold_names: Mapping[str, Sequence[str]] | None = None,
) -> Nodes:
    """Every node of the study. It looks at no file: the other two say all that it needs of them."""
    plan = Planner(study, found, fold_names or {})
    for experiment in study.experiments.values():
        for point in experiment.points:
            for resample, scores in enumerate(plan.scores(point, experiment)):
                plan.evaluate(scores, point, resample)
    by_experiment = {name: _compare(plan, name) for name in study.experiments}
    comparisons = list(by_experiment.values())
    shown = [node for name, own in by_experiment.items() for node in _present(plan, name, own)]
    if comparisons[1:]:
        overview = FigureSpec(STUDY_ROC, study.figures)
        shown.append(plan.add("figures", overview, comparisons, name=STUDY_ROC))
    resolved = study.resolved()
    config = plan.add("study", resolved, [], identity=[resolved, list(study.experiments)])
    trained = [name for name in study.datasets if any(p.dataset == name for p in study.points)]
    profiles = [_profile(plan, name) for name in study.used_datasets]
    examples = [_examples(plan, name, by_experiment) for name in trained]
    exports = [_predictions(plan, name) for name in study.experiments]
    exports += [_splits(plan, name) for name in study.used_datasets]
    themes = [themes_node(plan, name) for name in study.themed]
    exports += [node for own in themes for node in theme_table_nodes(plan, own)]

    transfers = [node for node in shown if node.rule == "transfer"]
    summary = plan.add("summary", study.output, [*comparisons, *transfers, *themes], name="")
    on_page = [node for node in shown if node.rule != "tables"]
    parents = [config, *comparisons, *profiles, *examples, *themes, *on_page]
    report = plan.add("report", None, parents, name="")
    checksums = [node for name in study.used_datasets for node in plan.checksums(name)]
    checksums += [plan.checksum(file.path) for file in study.external_files]
    tables = [node for node in shown if node.rule == "tables"]
    parents = [config, *checksums, *profiles, *tables, *exports, summary, report]
    plan.add("provenance", list(plan.nodes), parents, name="")
    return plan.nodes


def _compare(plan: Planner, name: str) -> Node:
    experiment = plan.study.experiments[name]
    scratch = Planner(plan.study, plan.found, plan.fold_names)  # names nodes without adding them
    parents: list[Node] = []

    def run(point: Point, resample: int, scores: Node) -> RunSpec:
        unpenalised, condition = None, None
        if isinstance(point, GridPoint) and point.lambda_:
            unpenalised = plan.nodes.get(("fit", scratch.fit(point.unpenalised(), resample).name))
        if isinstance(point, GridPoint) and experiment.options.condition:
            condition = plan.condition(point, resample)
        evaluation = plan.evaluate(scores, point, resample)
        parents.extend(filter(None, [scores, evaluation, unpenalised, condition]))
        return RunSpec(
            scores.name,
            unpenalised.name if unpenalised else None,
            condition.name if condition else None,
        )

    def runs(point: Point) -> list[RunSpec]:
        return [run(point, *numbered) for numbered in enumerate(plan.scores(point, experiment))]

    each = experiment.points, map(runs, experiment.points), experiment.names, experiment.baselines
    points = list(map(PointSpec, *each))
    splits = {point.dataset: plan.split(point.dataset, 0) for point in experiment.points}
    names = {dataset: node.name for dataset, node in splits.items()}
    spec = CompareSpec(name, plan.study.metric or "auc", points, names, experiment.options.columns)
    return plan.add("compare", spec, [*parents, *splits.values()], label=name)


def _present(plan: Planner, name: str, comparison: Node) -> list[Node]:
    """An experiment's tables, figures and term lists."""
    experiment = plan.study.experiments[name]
    points, grid = experiment.modelled, experiment.grid
    lambdas = {point.lambda_ for point in grid} - {0.0, "tune"}
    rated = any(plan.study.datasets[point.dataset].split.validates for point in points)
    rated |= any(point.loss == "multinomial" for point in grid)
    kinds = {
        "curves": bool(grid),
        "roc": True,
        "grid": len({point.features for point in grid}) > 1 or len(lambdas) > 1,
        "learning": len({point.train_size for point in grid}) > 1,
        "path": any(point.lambda_ == "tune" for point in grid),
        "resamples": any(len(plan.resamples(experiment, point.dataset)) > 1 for point in points),
        "confusion": rated,
        "calibration": rated,
        "transfer": bool(experiment.options.test_on),
    }
    with_models = [comparison, *(plan.model(point, 0) for point in points)]
    size = max(node.megabytes for node in with_models)
    nodes = [
        plan.add("tables", None, [comparison], name=name),
        plan.add("terms", plan.study.min_reviews, with_models, name=name, megabytes=size),
    ]
    transfer = [_transfer(plan, name, experiment, comparison)] if kinds["transfer"] else []
    for kind in filter(kinds.__getitem__, FIGURE_KINDS):
        spec = FigureSpec(kind, plan.study.figures)
        parents = [comparison, *(transfer if kind == "transfer" else [])]
        nodes.append(plan.add("figures", spec, parents, name=f"{name}-{kind}"))
    return [*nodes, *transfer]


def _transfer(plan: Planner, name: str, experiment: Experiment, comparison: Node) -> Node:
    """A dataset that is only tested on is not split again: it may come with its own split."""
    trained = [point.dataset for point in experiment.points]
    models = [node for point in experiment.modelled for node in plan.scores(point, experiment)]
    spec, parents = {}, [comparison, *models]
    for dataset in dict.fromkeys([*trained, *(experiment.options.test_on or [])]):
        alone = range(plan.folds(dataset) or 1)
        resamples = plan.resamples(experiment, dataset) if dataset in trained else alone
        splits, reads = [plan.split(dataset, n) for n in resamples], plan.corpus(dataset).reads
        spec[dataset] = DatasetNodes(*([node.name for node in own] for own in (splits, reads)))
        parents += [*splits, *reads]
    size = max(plan.corpus(dataset).megabytes for dataset in spec)
    return plan.add("transfer", spec, parents, name=name, megabytes=size)


def _splits(plan: Planner, dataset: str) -> Node:
    size = plan.corpus(dataset).megabytes
    return plan.add("splits", None, plan.splits_so_far(dataset), name=dataset, megabytes=size)


def _predictions(plan: Planner, name: str) -> Node:
    experiment, runs, parents = plan.study.experiments[name], [], []
    for number, point in enumerate(experiment.points):
        for resample, scores in enumerate(plan.scores(point, experiment)):
            split = plan.split(point.dataset, resample)
            runs.append((number, split.name, scores.name))
            parents += [split, scores]
    size = max(node.megabytes for node in parents if node.rule == "split")
    return plan.add("predictions", runs, parents, name=name, megabytes=size)


def _profile(plan: Planner, dataset: str) -> Node:
    points = [point for point in plan.study.points if point.dataset == dataset]

    def reach(point: GridPoint) -> tuple[float, int]:
        return math.inf if isinstance(point.train_size, str) else point.train_size, VocabSpec.of(
            point
        ).order

    # For each way of wording, the vocabulary of the most rows and longest n-grams says the most.
    by_order = sorted((point.before_refit() for point in points), key=reach)
    vocabs = {(point.stopwords, point.stem): plan.matrix(point, 0).vocab for point in by_order}
    firsts: dict[tuple[str, int | str], GridPoint] = {}
    for point in points:
        firsts.setdefault((plan.matrix(point, 0).counts[0].name, point.features), point)
    fits = {point: plan.fit(point, 0) for point in firsts.values()}
    spec = ProfileSpec(
        dataset, [(point, fit.name) for point, fit in fits.items()], plan.study.figures
    )
    parents = [plan.split(dataset, 0), *vocabs.values(), *fits.values()]
    return plan.add("profile", spec, parents, name=dataset)


def _examples(plan: Planner, dataset: str, comparisons: dict[str, Node]) -> Node:
    corpus, counts = plan.corpus(dataset), {}
    parents = [plan.split(dataset, 0), *corpus.reads]
    for name, experiment in plan.study.experiments.items():
        for point in experiment.modelled:
            if point.dataset == dataset:
                model = plan.model(point, 0)
                parents += [comparisons[name], model]
                if isinstance(point, GridPoint):
                    counts[model.name] = model.parents["count"]
                    parents += plan.matrix(point, 0).counts
    spec = ExamplesSpec(dataset, counts, plan.study.min_reviews)
    return plan.add("examples", spec, parents, name=dataset, megabytes=corpus.megabytes)
