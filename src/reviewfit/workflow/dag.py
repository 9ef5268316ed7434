"""The whole DAG of a study, from one pure function."""

from collections.abc import Iterator, Mapping
from pathlib import PurePosixPath

from reviewfit.config.grid import Experiment, StudyConfig, dump
from reviewfit.config.keys import GridPoint
from reviewfit.files import Json
from reviewfit.workflow.fitting import Fitting, unpenalised
from reviewfit.workflow.nodes import FIGURE_KINDS, Node, digest
from reviewfit.workflow.survey import Found

Nodes = dict[tuple[str, str], Node]  # by rule and name


def build_dag(study: StudyConfig, found: Mapping[str, Found]) -> Nodes:
    """Every node of the study. It looks at no file: `found` says all that it needs of them."""
    plan = Fitting(study, found)
    for experiment in study.experiments.values():
        for point, resample in _runs(experiment):
            plan.evaluate(point, resample)
    comparisons = {name: _compare(plan, name) for name in study.experiments}
    drawn = [node for name, node in comparisons.items() for node in _present(plan, name, node)]
    points = [point for experiment in study.experiments.values() for point in experiment.points]
    by_dataset = {name: [p for p in points if p.dataset == name] for name in study.datasets}
    tested = {name for e in study.experiments.values() for name in e.options.test_on or []}
    used = [name for name, own in by_dataset.items() if own or name in tested]
    config = plan.add("study", digest([study.resolved(), list(comparisons)]), study.resolved(), {})
    profiles = [_profile(plan, name, by_dataset[name], config) for name in used]
    examples = [_examples(plan, name, comparisons) for name in used if by_dataset[name]]

    inputs = {"config": config["config"], "comparisons": _all(comparisons, "comparison")}
    transfers = [node["records"] for node in drawn if node.rule == "transfer"]
    summary = plan.add("summary", "", {}, {**inputs, "transfers": transfers})
    page: Json = {
        "profiles": [node["json"] for node in profiles],
        "profile_figures": [node["svg"] for node in profiles],
        "examples": [node["examples"] for node in examples],
        "figures": [node["svg"] for node in drawn if node.rule == "figures"],
        "transfers": transfers,
        "terms": [node["records"] for node in drawn if node.rule == "terms"],
    }
    report = plan.add("report", "", {}, {**inputs, **page})
    checksums = [node["digests"] for name in used for node in plan.checksums(name)]
    last = [next(iter(node.outputs.values())) for node in (*drawn, summary, report)]
    logs = [[node.rule, node.name, node.log] for node in plan.nodes.values()]
    inputs = {"config": config["config"], "checksums": checksums, "after": last}
    inputs["profiles"] = page["profiles"]
    plan.add("provenance", "", {"logs": logs}, inputs)
    return plan.nodes


def _runs(experiment: Experiment) -> Iterator[tuple[GridPoint, int]]:
    for point in experiment.points:
        for resample in range(experiment.options.resamples):
            yield point, resample


def _all(nodes: Mapping[str, Node], output: str) -> list[str]:
    return [node[output] for node in nodes.values()]


def _compare(plan: Fitting, name: str) -> Node:
    experiment = plan.study.experiments[name]
    scratch = Fitting(plan.study, plan.found)  # names nodes without adding them to the study
    rows = []
    needs: list[str] = []
    for point, resample in _runs(experiment):
        plain = scratch.fit(unpenalised(point), resample)
        files = {
            "result": plan.evaluate(point, resample)["result"],
            "split": plan.split(point.dataset, resample)["facts"],
        }
        if point.lambda_ and ("fit", plain.name) in plan.nodes:
            files["unpenalised"] = plain["facts"]
        if experiment.options.condition:
            files["condition"] = plan.condition(point, resample)["estimate"]
        model = PurePosixPath(plan.fit(point, resample)["model"]).relative_to(plan.study.output)
        rows.append({"point": dump(point), "resample": resample, "model": str(model), **files})
        needs += files.values()
    settings = {"experiment": name, "metric": plan.study.metric or "auc", "rows": rows}
    inputs = {"results": list(dict.fromkeys(needs))}
    tested = [plan.split(other, 0).name for other in experiment.options.test_on or []]
    return plan.add("compare", f"{name}-{digest([settings, tested])}", settings, inputs)


def _present(plan: Fitting, name: str, comparison: Node) -> list[Node]:
    """An experiment's tables, figures and term lists."""
    experiment = plan.study.experiments[name]
    points, options = experiment.points, experiment.options
    inputs = {"comparison": comparison["comparison"]}
    models = {**inputs, "models": [plan.fit(point, 0)["model"] for point in points]}
    strengths = {point.lambda_ for point in points} - {0.0, "tune"}
    kinds = {
        "curves": True,
        "roc": True,
        "grid": len({point.features for point in points}) > 1 or len(strengths) > 1,
        "path": any(point.lambda_ == "tune" for point in points),
        "resamples": options.resamples > 1,
    }
    nodes = [plan.add("tables", name, {}, inputs), plan.add("terms", name, {}, models)]
    for kind in filter(kinds.__getitem__, FIGURE_KINDS):
        nodes.append(plan.add("figures", f"{name}-{kind}", {"kind": kind}, inputs))
    if options.test_on:
        names = dict.fromkeys([*(point.dataset for point in points), *options.test_on])
        targets = {target: _texts(plan, target) for target in names}
        models["texts"] = [path for texts in targets.values() for path in _paths(texts)]
        size = max(plan.corpus(target).megabytes for target in names)
        nodes.append(plan.add("transfer", name, {"targets": targets}, models, megabytes=size))
    return nodes


def _texts(plan: Fitting, dataset: str) -> Json:
    rows = [node["rows"] for node in plan.corpus(dataset).reads]
    return {"parts": plan.split(dataset, 0)["parts"], "rows": rows}


def _paths(texts: Json) -> list[str]:
    return [texts["parts"], *texts["rows"]]


def _profile(plan: Fitting, dataset: str, points: list[GridPoint], config: Node) -> Node:
    # For each way of wording, the vocabulary with the longest n-grams says the most.
    vocabs = sorted((plan.matrix(p, 0).vocab for p in points), key=lambda v: v.settings["order"])
    widest = {(vocab.settings["stopwords"], vocab.settings["stem"]): vocab for vocab in vocabs}
    kinds = {(plan.matrix(p, 0).counts[0].name, p.features): p for p in reversed(points)}
    coverage = list(reversed(kinds.values()))
    inputs = {
        "split": plan.split(dataset, 0)["facts"],
        "vocabularies": [vocab["profile"] for vocab in widest.values()],
        "fits": [plan.fit(point, 0)["facts"] for point in coverage],
        "config": config["config"],  # a file with a fixed name must follow a config that comes back
    }
    settings = {"dataset": dataset, "points": [dump(point) for point in coverage]}
    return plan.add("profile", dataset, settings, inputs)


def _examples(plan: Fitting, dataset: str, comparisons: Mapping[str, Node]) -> Node:
    own = {
        name: [plan.fit(point, 0) for point in experiment.points if point.dataset == dataset]
        for name, experiment in plan.study.experiments.items()
    }
    inputs = {
        "comparisons": [comparisons[name]["comparison"] for name, fits in own.items() if fits],
        "models": [fit["model"] for fits in own.values() for fit in fits],
        "scores": [fit["scores"] for fits in own.values() for fit in fits],
        **_texts(plan, dataset),
    }
    size = plan.corpus(dataset).megabytes
    counts = [fit.inputs["counts"] for fits in own.values() for fit in fits]
    inputs["counts"] = list(dict.fromkeys(path for paths in counts for path in paths))
    settings = {"dataset": dataset, "counts": counts}
    return plan.add("examples", dataset, settings, inputs, megabytes=size)
