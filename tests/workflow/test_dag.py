from collections import Counter

import pytest
from studies import COMPUTING, SAMPLE, nodes_of

from reviewfit.config.grid import read_study
from reviewfit.config.keys import Dataset, SplitKeys
from reviewfit.config.points import GridPoint
from reviewfit.workflow.plan.dag import build_dag
from reviewfit.workflow.plan.survey import measure
from reviewfit.workflow.plan.table import estimate_resources


def computing(experiments, **dataset):
    config = {"datasets": {"sample": SAMPLE["sample"] | dataset}, "experiments": experiments}
    return {key for key in nodes_of(config) if key[0] in COMPUTING}


def test_a_corpus_is_tokenised_ranked_and_counted_once():
    grid = {
        "features": [10, 20],
        "lambda": [1, 2, 3],
        "solver": ["exact", "sgd"],
        "tf": ["log", "count"],
    }
    rules = Counter(
        rule for rule, _ in computing({"a": grid, "b": {"features": 10, "lambda": 1, "tf": "log"}})
    )
    assert rules == {**dict.fromkeys(COMPUTING, 1), "fit": 24, "evaluate": 24}


def test_every_penalty_with_lambda_zero_is_one_node_and_auto_depends_on_it():
    plain = computing({"e": {}})
    assert (
        computing({"e": {"penalty": ["l1", "ridge", "l2norm"], "lambda": [0, "0*auto"]}}) == plain
    )
    assert {key for key in plain if key[0] != "evaluate"} < computing({"e": {"lambda": "auto"}})


@pytest.mark.parametrize(
    ("experiment", "dataset", "first"),
    [
        ({}, {"text": "other"}, "read"),
        ({}, {"mask": False}, "read"),
        ({}, {"tokenizer": 1}, "tokenize"),
        ({}, {"neutral": "drop"}, "split"),
        ({}, {"min_tokens": 3}, "split"),
        ({"stem": "porter"}, {}, "vocab"),
        ({"stopwords": "english"}, {}, "vocab"),
        ({"ngrams": 2}, {}, "vocab"),
        ({"subwords": True}, {}, "vocab"),
        ({"negation": True}, {}, "vocab"),
        ({"ending": 5}, {}, "vocab"),
        ({"min_df": 2}, {}, "selection"),
        ({"rare": "bin"}, {}, "count"),
        ({"scaling": "idf"}, {}, "fit"),
    ],
)
def test_a_setting_changes_the_nodes_from_its_own_stage_on(experiment, dataset, first):
    changed = computing({"e": experiment}, **dataset) - computing({"e": {}})
    assert {rule for rule, _ in changed} == set(COMPUTING[COMPUTING.index(first) :])


def planned(folder, suffix, size, files=1):
    """The nodes of a study of such files, by rule."""
    for number in range(files):
        with (folder / f"r{number}{suffix}").open("wb") as file:
            file.truncate(size)
    path = str(folder / f"*{suffix}")
    study = read_study({"datasets": {"d": {"path": path}}, "experiments": {"e": {}}})
    nodes = build_dag(study, {path: measure(path)}).values()
    return {rule: [node for node in nodes if node.rule == rule] for rule in COMPUTING}


def test_a_large_file_is_cut_into_shards_and_asks_for_more(tmp_path):
    small, large = (planned(tmp_path, ".jsonl", size) for size in (10**6, 10**10))
    assert [len(nodes[rule]) for rule in ("read", "count") for nodes in (small, large)] == [
        1,
        18,
    ] * 2
    assert all(len(node.parents["read"]) == 1 for node in large["tokenize"])
    less, more = (estimate_resources(nodes["fit"][0], False) for nodes in (small, large))
    assert all(less[name] < more[name] for name in ("mem_mb", "disk_mb", "runtime"))


@pytest.mark.parametrize(
    ("suffix", "gigabytes", "files", "readers"),
    [(".csv", 10, 1, 1), (".jsonl.gz", 2.5, 1, 1), (".parquet", 0.5, 5, 5), (".txt", 10, 1, 18)],
)
def test_what_follows_a_file_that_is_read_whole_is_sharded(
    tmp_path, suffix, gigabytes, files, readers
):
    nodes = planned(tmp_path, suffix, int(gigabytes * 1e9), files)
    assert [len(nodes[rule]) for rule in ("read", "tokenize", "count")] == [readers, 18, 18]
    assert min(node.megabytes for node in nodes["read"]) >= 10_000 / files
    assert all(len(node.parents["read"]) == readers for node in nodes["tokenize"])


# For each key, a value other than the default.
POINT = {
    "ngrams": 2,
    "phrases": 5,
    "stopwords": "english",
    "stem": "porter",
    "min_df": 2,
    "max_df": "50%",
    "rare": "bin",
    "selection": "chi2",
    "features": 9,
    "tf": "log",
    "scaling": "idf",
    "row_norm": "l2",
    "loss": "logistic",
    "penalty": "l1",
    "lambda": 2,
    "solver": "sgd",
    "tolerance": 0.1,
    "max_iterations": 3,
    "early_stopping": True,
    "precondition": False,
    "subwords": True,
    "negation": True,
    "ending": 5,
    "train_size": 50,
    "refit": True,
    "encoder": "owner/model",
    "class_weight": "balanced",
    "covariates": "price",
}
WITH_ENCODER = {"encoder_tokens": 99, "encoder_precision": "float32"}
DATASET = {
    "path": "http://127.0.0.1/b.csv",
    "sha256": "0" * 64,
    "format": "csv",
    "encoding": "utf-16",
    "text": "a",
    "label": "b",
    "rating_scale": [1, 10],
    "neutral": "drop",
    "positive": "c",
    "negative": "d",
    "join": {"path": "http://127.0.0.1/j.csv", "key": "k"},
    "balance": True,
    "max_malformed": 0.5,
    "sample": 9,
    "min_tokens": 2,
    "duplicates": "drop",
    "shards": 2,
    "similarity": 0.9,
    "tokenizer": 1,
    "mask": False,
    "id": "i",
    "weight": "w",
    "task": "multiclass",
}
SPLIT = {"test": 0.2, "validation": 0.2, "group": "g", "time": "t", "column": "c", "folds": 3}
SPLIT |= {"inner_folds": 3}


def test_the_specs_hold_every_key_so_that_no_two_points_share_a_fit(tmp_path):
    def fit(point=(), dataset=(), **top):
        datasets = {"d": {"path": "http://127.0.0.1/a.csv", **dict(dataset)}}
        experiments = {"e": {"lambda": "tune", "solver": "gd", **dict(point)}}
        nodes = nodes_of({"datasets": datasets, "experiments": experiments, **top}).values()
        return [node.digest for node in nodes if node.rule == "fit"][-1]

    (tmp_path / "r.csv").write_text("x")
    assert {*POINT, *WITH_ENCODER, "dataset", "l1_ratio"} == set(GridPoint.keys())
    theme_keys = ("themes", "match", "theme_encoder", "by", "date", "period", "since")
    assert {*DATASET, "split", "generated", "unrated", *theme_keys} == set(Dataset.keys())
    assert {*SPLIT, "date_order", "cutoff"} == set(SplitKeys.keys())
    digests = [fit(), fit(seed=1), fit(metric="auc")]
    digests += [fit(point=[item]) for item in POINT.items()]
    digests += [fit(point=[item, ("encoder", "owner/model")]) for item in WITH_ENCODER.items()]
    digests += [fit(dataset=[item]) for item in DATASET.items()]
    digests += [fit(dataset={"split": {key: value}}) for key, value in SPLIT.items()]
    digests.append(fit(dataset={"split": {"time": "t", "date_order": "day_first"}}))
    digests.append(fit(dataset={"split": {"time": "t", "cutoff": "2020-01-01"}}))
    digests += [fit(point={"penalty": "elasticnet", "l1_ratio": ratio}) for ratio in (0.2, 0.5)]
    local = {"path": str(tmp_path / "r.csv")}
    digests += [fit(dataset=local | {"generated": generated}) for generated in (False, True)]
    assert len(set(digests)) == len(digests)


@pytest.mark.parametrize("address", ["local", "tcp://127.0.0.1:8786"])
def test_dask_is_kept_in_the_resolved_config_and_changes_no_fit(address):
    config = {"datasets": SAMPLE, "experiments": {"e": {}}}
    assert read_study(config).dask is None
    assert read_study(read_study(config | {"dask": address}).resolved()).dask == address
    before, after = nodes_of(config), nodes_of(config | {"dask": address})
    changed = {key[0] for key, node in after.items() if before.get(key) != node}
    assert changed == {"study", "report", "provenance"}


def test_names_follow_the_content_and_the_names_within_a_folder(tmp_path):
    def fits(folder, files, stop_words="a"):
        (tmp_path / folder).mkdir()
        for name, text in files.items():
            (tmp_path / folder / name).write_text(text)
        (tmp_path / "stop.txt").write_text(stop_words)
        experiments = {"e": {"stopwords": str(tmp_path / "stop.txt")}}
        datasets = {folder: {"path": str(tmp_path / folder)}}
        nodes = nodes_of({"datasets": datasets, "experiments": experiments})
        return next(name for rule, name in nodes if rule == "fit")

    files = {"train.csv": "1", "test.csv": "2"}
    first = fits("first", files)
    assert fits("copy", files) == first
    assert fits("swapped", {"train.csv": "2", "test.csv": "1"}) != first
    assert fits("renamed", {"b.csv": "1", "a.csv": "2"}) != first
    assert fits("stopped", files, stop_words="b") != first
