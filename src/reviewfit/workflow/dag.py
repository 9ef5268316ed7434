"""The whole DAG of a study, from one pure function."""

from reviewfit.config.grid import StudyConfig
from reviewfit.config.keys import GridPoint, Point
from reviewfit.config.specs import VocabSpec
from reviewfit.workflow.fitting import Planner
from reviewfit.workflow.nodes import FIGURE_KINDS, Node, Nodes
from reviewfit.workflow.specs import CompareSpec, DatasetNodes, ExamplesSpec, ProfileSpec, RunSpec
from reviewfit.workflow.survey import Found


def build_dag(study: StudyConfig, found: dict[str, Found]) -> Nodes:
    """Every node of the study. It looks at no file: `found` says all that it needs of them."""
    plan = Planner(study, found)
    for experiment in study.experiments.values():
        for point in experiment.points:
            for resample in range(experiment.options.resamples):
                plan.evaluate(point, resample)
    by_experiment = {name: _compare(plan, name) for name in study.experiments}
    comparisons = list(by_experiment.values())
    shown = [node for name, own in by_experiment.items() for node in _present(plan, name, own)]
    resolved = study.resolved()
    config = plan.add("study", resolved, [], identity=[resolved, list(study.experiments)])
    trained = [name for name in study.datasets if any(p.dataset == name for p in study.points)]
    profiles = [_profile(plan, name) for name in study.used_datasets]
    examples = [_examples(plan, name, by_experiment) for name in trained]

    transfers = [node for node in shown if node.rule == "transfer"]
    summary = plan.add("summary", study.output, [*comparisons, *transfers], name="")
    on_page = [node for node in shown if node.rule != "tables"]
    parents = [config, *comparisons, *profiles, *examples, *on_page]
    report = plan.add("report", None, parents, name="")
    checksums = [node for name in study.used_datasets for node in plan.checksums(name)]
    tables = [node for node in shown if node.rule == "tables"]
    parents = [config, *checksums, *profiles, *tables, summary, report]
    plan.add("provenance", list(plan.nodes), parents, name="")
    return plan.nodes


def _compare(plan: Planner, name: str) -> Node:
    experiment = plan.study.experiments[name]
    scratch = Planner(plan.study, plan.found)  # names nodes without adding them to the study
    parents: list[Node] = []

    def run(point: Point, resample: int) -> RunSpec:
        fit, unpenalised, condition = plan.model(point, resample), None, None
        if isinstance(point, GridPoint) and point.lambda_:
            unpenalised = plan.nodes.get(("fit", scratch.fit(point.unpenalised(), resample).name))
        if isinstance(point, GridPoint) and experiment.options.condition:
            condition = plan.condition(point, resample)
        parents.extend(filter(None, [fit, plan.evaluate(point, resample), unpenalised, condition]))
        return RunSpec(
            fit.name,
            unpenalised.name if unpenalised else None,
            condition.name if condition else None,
        )

    resamples = range(experiment.options.resamples)
    points = [(point, [run(point, n) for n in resamples]) for point in experiment.points]
    splits = {point.dataset: plan.split(point.dataset, 0) for point in experiment.points}
    names = {dataset: node.name for dataset, node in splits.items()}
    spec = CompareSpec(name, plan.study.metric or "auc", points, names)
    return plan.add("compare", spec, [*parents, *splits.values()], label=name)


def _present(plan: Planner, name: str, comparison: Node) -> list[Node]:
    """An experiment's tables, figures and term lists."""
    experiment = plan.study.experiments[name]
    points, grid, options = experiment.points, experiment.grid, experiment.options
    with_models = [comparison, *(plan.model(point, 0) for point in points)]
    lambdas = {point.lambda_ for point in grid} - {0.0, "tune"}
    rated = any(plan.study.datasets[point.dataset].split.validates for point in points)
    rated |= any(point.loss == "multinomial" for point in grid)
    kinds = {
        "curves": bool(grid),
        "roc": True,
        "grid": len({point.features for point in grid}) > 1 or len(lambdas) > 1,
        "path": any(point.lambda_ == "tune" for point in grid),
        "resamples": options.resamples > 1,
        "confusion": rated,
        "calibration": rated,
    }
    nodes = [
        plan.add("tables", None, [comparison], name=name),
        plan.add("terms", plan.study.min_reviews, with_models, name=name),
    ]
    for kind in filter(kinds.__getitem__, FIGURE_KINDS):
        nodes.append(plan.add("figures", kind, [comparison], name=f"{name}-{kind}"))
    if options.test_on:
        spec, parents = {}, list(with_models)
        for dataset in dict.fromkeys([*(point.dataset for point in points), *options.test_on]):
            split, reads = plan.split(dataset, 0), plan.corpus(dataset).reads
            spec[dataset] = DatasetNodes(split.name, [node.name for node in reads])
            parents += [split, *reads]
        size = max(plan.corpus(dataset).megabytes for dataset in spec)
        nodes.append(plan.add("transfer", spec, parents, name=name, megabytes=size))
    return nodes


def _profile(plan: Planner, dataset: str) -> Node:
    points = [point for point in plan.study.points if point.dataset == dataset]
    # For each way of wording, the vocabulary with the longest n-grams says the most.
    by_order = sorted(points, key=lambda point: VocabSpec.of(point).order)
    vocabs = {(point.stopwords, point.stem): plan.matrix(point, 0).vocab for point in by_order}
    firsts: dict[tuple[str, int | str], GridPoint] = {}
    for point in points:
        firsts.setdefault((plan.matrix(point, 0).counts[0].name, point.features), point)
    fits = {point: plan.fit(point, 0) for point in firsts.values()}
    spec = ProfileSpec(dataset, [(point, fit.name) for point, fit in fits.items()])
    parents = [plan.split(dataset, 0), *vocabs.values(), *fits.values()]
    return plan.add("profile", spec, parents, name=dataset)


def _examples(plan: Planner, dataset: str, comparisons: dict[str, Node]) -> Node:
    corpus, counts = plan.corpus(dataset), {}
    parents = [plan.split(dataset, 0), *corpus.reads]
    for name, experiment in plan.study.experiments.items():
        for point in experiment.points:
            if point.dataset == dataset:
                model = plan.model(point, 0)
                parents += [comparisons[name], model]
                if isinstance(point, GridPoint):
                    counts[model.name] = model.parents["count"]
                    parents += plan.matrix(point, 0).counts
    spec = ExamplesSpec(dataset, counts, plan.study.min_reviews)
    return plan.add("examples", spec, parents, name=dataset, megabytes=corpus.megabytes)
