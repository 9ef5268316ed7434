"""All the nodes of a study: its fits, and the tables, figures and reports that follow from them."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace

from reviewfit.config.encoders import NO_ENCODER
from reviewfit.config.grid import StudyConfig
from reviewfit.config.points import GridPoint, Point
from reviewfit.config.specs import EncoderSpec, LabelSpec, Source, ThemeSpec, VocabSpec, from_keys
from reviewfit.config.theme_lists import AUTO
from reviewfit.paths import SAMPLE
from reviewfit.workflow.plan import specs
from reviewfit.workflow.plan.nodes import STUDY_ROC, Node, Nodes
from reviewfit.workflow.plan.planner import Planner
from reviewfit.workflow.plan.survey import Survey, earlier_run_files, late_locations, theme_file
from reviewfit.workflow.plan.table import STAGES


def build_dag(
    study: StudyConfig, infos: Survey, fold_names: Mapping[str, Sequence[str]] | None = None
) -> Nodes:
    """Return every node of the study. This reads no file: its arguments describe the data."""
    planner = Planner(study, infos, fold_names or {})
    _hash_data(planner)
    for experiment in study.experiments.values():  # a comparison may use another experiment's fits
        for point in experiment.points:
            planner.scores(point, experiment)
    comparisons = {name: _compare(planner, name) for name in study.experiments}
    for name, comparison in comparisons.items():
        _present(planner, name, comparison)
    with_roc = [node for name, node in comparisons.items() if not study.is_multiclass(name)]
    if len(with_roc) > 1:
        planner.add("figures", specs.FigureSpec(STUDY_ROC, study.figures), with_roc, name=STUDY_ROC)
    for dataset in study.used_datasets:
        if not study.datasets[dataset].unrated:
            _profile(planner, dataset)
            used = (planner.resamples(e, dataset) for e in study.experiments.values())
            splits = [planner.split(dataset, n) for n in max(used, key=len, default=[0])]
            planner.add("splits", None, splits, name=dataset, megabytes=planner.megabytes(dataset))
        if any(point.dataset == dataset for point in study.points):
            _examples(planner, dataset, comparisons)
        downloads = planner.downloads(dataset)
        for location in study.datasets[dataset].locations:
            _checksum(planner, location, downloads.get(location), dataset)
    for file in study.external_files:
        _checksum(planner, file.path)
    for dataset in study.themed:
        _themes(planner, dataset)
    _summarise(planner)
    return planner.nodes


def _summarise(planner: Planner) -> None:
    """Add the nodes that describe the whole study."""

    def nodes_of(*rules: str) -> list[Node]:
        return [node for node in planner.nodes.values() if node.rule in rules]

    study, resolved = planner.study, planner.study.resolved()
    # A digest sorts the keys of a mapping, so the order of the experiments is added to it.
    planner.add("study", resolved, [], identity=[resolved, list(study.experiments)])
    results = nodes_of("compare", "transfer", "themes")
    planner.add("summary", study.output, results, name="")
    on_page = nodes_of("study", "profile", "examples", "figures")
    planner.add("report", None, [*results, *on_page], name="")
    # The provenance records every job's cost, so it waits for the jobs that nothing else waits for.
    awaited = {key for node in planner.nodes.values() for key in node.parent_keys}
    last = [node for key, node in planner.nodes.items() if key not in awaited]
    planner.add("provenance", list(planner.nodes), [*nodes_of("study", "profile"), *last], name="")


def _hash_data(planner: Planner) -> None:
    """Add the checkpoint that hashes downloads and generated reviews, if the study has any."""
    if not (locations := late_locations(planner.study)):
        return
    by_dataset = map(planner.downloads, planner.study.used_datasets)
    downloads = {url: nodes[url] for nodes in by_dataset for url in nodes if url in locations}
    generated = [location for location in locations if location not in downloads]
    spec = specs.HashSpec({url: node.name for url, node in downloads.items()}, generated)
    node = planner.add("hash_data", spec, list(downloads.values()), name="", locations=generated)
    # The node must be the same before and after it has run, so its own results are no part of it.
    planner.nodes["hash_data", ""] = replace(node, data_digest="", uses_unhashed_file=True)


def _checksum(planner: Planner, path: str, download: Node | None = None, dataset: str = "") -> None:
    if path != SAMPLE:
        info, parents = planner.infos[path], [download] if download else []
        spec, size = specs.ChecksumSpec(path, info.sha256), info.megabytes
        planner.add("checksum", spec, parents, dataset=dataset, locations=[path], megabytes=size)


def _compare(planner: Planner, name: str) -> Node:
    study, experiment = planner.study, planner.study.experiments[name]
    scratch = Planner(study, planner.infos, planner.fold_names)  # finds names, and adds no node
    parents: list[Node] = []

    def run_spec(point: Point, resample: int, scores: Node) -> specs.RunSpec:
        unpenalised, condition = None, None
        if isinstance(point, GridPoint) and point.lambda_:
            fit = scratch.fit(point.unpenalised(), resample)
            unpenalised = planner.nodes.get(("fit", fit.name))
        if isinstance(point, GridPoint) and experiment.options.condition:
            condition = planner.condition(point, resample)
        parents.extend(filter(None, [scores, planner.evaluate(scores), unpenalised, condition]))
        names = (node.name if node else None for node in (unpenalised, condition))
        return specs.RunSpec(scores.name, *names)

    points = []
    for number, point in enumerate(experiment.points):
        runs = [run_spec(point, *run) for run in enumerate(planner.scores(point, experiment))]
        baseline = experiment.baselines[number]
        points.append(specs.PointSpec(point, runs, experiment.names[number], baseline))
    splits = {dataset: planner.split(dataset, 0) for dataset in experiment.datasets}
    names = {dataset: node.name for dataset, node in splits.items()}
    metric, options = study.metric_of(experiment.datasets[0]), experiment.options
    spec = specs.CompareSpec(name, metric, points, names, options.columns, options.dataset_columns)
    parents += splits.values()
    return planner.add("compare", spec, parents, label=name, dataset="", megabytes=0)


def _present(planner: Planner, name: str, comparison: Node) -> None:
    """Add an experiment's tables, term lists, figures and predictions."""
    study, experiment = planner.study, planner.study.experiments[name]
    for rule, stage in STAGES.items():
        if stage.per_experiment:
            keys = [("compare", comparison.name), *sorted(comparison.parent_keys)]
            parents = [planner.nodes[key] for key in keys if key[0] in stage.per_experiment]
            planner.add(rule, None, parents, name=name, megabytes=max(p.megabytes for p in parents))

    points, grid = experiment.modelled, experiment.grid
    models = [planner.model(point, 0) for point in points]
    size = max(node.megabytes for node in models)
    planner.add("terms", study.min_reviews, [comparison, *models], name=name, megabytes=size)

    lambdas = {point.lambda_ for point in grid} - {0.0, "tune"}
    has_ratings = any(study.datasets[point.dataset].split.validates for point in points)
    has_ratings |= any(point.loss == "multinomial" for point in grid)
    is_drawn = {
        "curves": bool(grid),
        "roc": not study.is_multiclass(name),
        "grid": len({p.features for p in grid if not p.has_encoder} - {0}) > 1 or len(lambdas) > 1,
        "learning": len({point.train_size for point in grid}) > 1,
        "path": any(point.lambda_ == "tune" for point in grid),
        "resamples": any(len(planner.resamples(experiment, p.dataset)) > 1 for p in points),
        "confusion": has_ratings or study.is_multiclass(name),
        "calibration": has_ratings and not study.is_multiclass(name),
        "transfer": bool(experiment.options.test_on),
    }
    if name not in (study.figures.experiments or study.experiments):
        is_drawn = {"transfer": is_drawn["transfer"]}
    for kind in (kind for kind in is_drawn if is_drawn[kind]):
        transfer = [_transfer(planner, name, comparison)] if kind == "transfer" else []
        spec = specs.FigureSpec(kind, study.figures)
        planner.add("figures", spec, [comparison, *transfer], name=f"{name}-{kind}")
    _predictions(planner, name)


def _transfer(planner: Planner, name: str, comparison: Node) -> Node:
    experiment = planner.study.experiments[name]
    models = [node for point in experiment.modelled for node in planner.scores(point, experiment)]
    spec, parents = {}, [comparison, *models]
    for dataset in dict.fromkeys([*experiment.datasets, *(experiment.options.test_on or [])]):
        splits = [planner.split(dataset, n) for n in planner.resamples(experiment, dataset)]
        reads, _ = planner.corpus(dataset)
        spec[dataset] = ([node.name for node in splits], [node.name for node in reads])
        parents += [*splits, *reads]
    size = max(map(planner.megabytes, spec))
    return planner.add("transfer", spec, parents, name=name, megabytes=size)


def _predictions(planner: Planner, name: str) -> None:
    experiment, runs, parents = planner.study.experiments[name], [], []
    for number, point in enumerate(experiment.points):
        for resample, scores in enumerate(planner.scores(point, experiment)):
            split = planner.split(point.dataset, resample)
            runs.append((number, split.name, scores.name))
            parents += [split, scores]
    size = max(node.megabytes for node in parents if node.rule == "split")
    planner.add("predictions", runs, parents, name=name, megabytes=size)


def _profile(planner: Planner, dataset: str) -> None:
    of_dataset = (point for point in planner.study.points if point.dataset == dataset)
    points = [point for point in of_dataset if not point.has_encoder and point.features]

    def vocabulary_size(point: GridPoint) -> tuple[float, int]:
        rows = math.inf if isinstance(point.train_size, str) else point.train_size
        return rows, VocabSpec.of(point).order

    # For each stop list and stemmer, describe the vocabulary of the most rows and longest n-grams.
    by_size = sorted((point.before_refit() for point in points), key=vocabulary_size)
    largest = {(point.stopwords, point.stem): planner.fit(point, 0) for point in by_size}
    vocabs = [planner.parents(fit, "vocab")[0] for fit in largest.values()]
    by_features: dict[tuple[str, int | str], GridPoint] = {}
    for point in points:
        by_features.setdefault((planner.fit(point, 0).parents["count"][0], point.features), point)
    fits = {point: planner.fit(point, 0) for point in by_features.values()}
    names = [(point, fit.name) for point, fit in fits.items()]
    spec = specs.ProfileSpec(dataset, names, planner.study.figures)
    parents = [planner.split(dataset, 0), *vocabs, *fits.values()]
    planner.add("profile", spec, parents, name=dataset)


def _examples(planner: Planner, dataset: str, comparisons: dict[str, Node]) -> None:
    (reads, _), counts = planner.corpus(dataset), {}
    parents = [planner.split(dataset, 0), *reads]
    for name, experiment in planner.study.experiments.items():
        for point in (point for point in experiment.modelled if point.dataset == dataset):
            model = planner.model(point, 0)
            parents += [comparisons[name], model, *planner.parents(model, "count")]
            if "count" in model.parents:
                counts[model.name] = model.parents["count"]
    spec = from_keys(specs.ExamplesSpec, planner.study, dataset=dataset, counts=counts)
    planner.add("examples", spec, parents, name=dataset, megabytes=planner.megabytes(dataset))


def _themes(planner: Planner, dataset: str) -> None:
    """Add the nodes from a dataset's tokens to its tables of themes. No fit depends on them."""
    study, keys = planner.study, planner.study.datasets[dataset]
    reads, tokens = planner.corpus(dataset)
    # Shares are of all reviews, so neutral ones are kept and the classes are not balanced.
    labels, size = replace(LabelSpec.of(keys), neutral="keep"), planner.megabytes(dataset)
    pool = replace(planner.split_spec(dataset, 0).pool, balance=False)
    names, chooses = [node.name for node in reads], keys.theme_encoder == AUTO
    reviews = specs.ReviewsSpec(labels, names, study.seed, keys.tokenizer, chooses)
    parents = [*reads, *tokens, planner.copies(dataset, labels, pool)]
    encoder = []
    if keys.theme_encoder not in (AUTO, NO_ENCODER):
        encoder.append(planner.encoder(EncoderSpec.named(keys.theme_encoder, keys.tokenizer)))
    judged = planner.add("sentences", reviews, parents + encoder)
    parents.append(judged)

    lists, file = keys.themes, theme_file(study, dataset)
    if not isinstance(lists, dict):
        lists = planner.infos[file].themes if file in planner.infos else None
    if lists is None:
        parents.append(planner.add("draft", None, [judged], name=dataset, megabytes=size))
    if keys.by or keys.date:
        parents += planner.reads(dataset, Source.of_segments(keys))
    settings = ThemeSpec.of(dataset, keys, lists, file)
    spec = specs.ThemesSpec(reviews, settings, study.quotes, len(study.themed))
    identity = [spec, list(lists or ())]  # with the order of the themes
    earlier = earlier_run_files(study, dataset)
    themes = planner.add(
        "themes", spec, parents, name=dataset, identity=identity, locations=earlier, megabytes=size
    )
    has_periods = keys.date or keys.since
    tables = {"": True, "-by": keys.by, "-periods": has_periods, "-emerging": has_periods}
    for suffix, is_written in tables.items():
        if is_written:
            planner.add("theme_table", suffix, [themes], name=dataset + suffix)
