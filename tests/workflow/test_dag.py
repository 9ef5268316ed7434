from collections import Counter

import pytest
from studies import SAMPLE, nodes_of

from reviewfit.workflow import resources
from reviewfit.workflow.code import PACKAGE, files_used
from reviewfit.workflow.nodes import OUTPUTS

COMPUTING = ("read", "tokenize", "split", "vocab", "selection", "count", "fit", "evaluate")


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
        ({}, {"neutral": "keep"}, "split"),
        ({}, {"min_tokens": 3}, "split"),
        ({"stem": "porter"}, {}, "vocab"),
        ({"stopwords": "english"}, {}, "vocab"),
        ({"ngrams": 2}, {}, "vocab"),
        ({"min_df": 2}, {}, "selection"),
        ({"rare": "bin"}, {}, "count"),
        ({"scaling": "idf"}, {}, "fit"),
    ],
)
def test_a_setting_changes_the_nodes_from_its_own_stage_on(experiment, dataset, first):
    changed = computing({"e": experiment}, **dataset) - computing({"e": {}})
    assert {rule for rule, _ in changed} == set(COMPUTING[COMPUTING.index(first) :])


def test_a_large_file_is_cut_into_shards_and_asks_for_more(tmp_path):
    def planned(size):
        with (tmp_path / "r.jsonl").open("wb") as file:
            file.truncate(size)
        return nodes_of(
            {"datasets": {"d": {"path": str(tmp_path / "r.jsonl")}}, "experiments": {"e": {}}}
        )

    small, large = planned(10**6), planned(10**10)
    assert [sum(rule == "tokenize" for rule, _ in nodes) for nodes in (small, large)] == [1, 18]
    less, more = (
        resources.demands(next(n for n in d.values() if n.rule == "fit"), False)
        for d in (small, large)
    )
    assert all(less[name] < more[name] for name in ("mem_mb", "disk_mb", "runtime"))


@pytest.mark.parametrize(
    ("file", "rules"),
    [
        ("report/figures.py", {"figures"}),
        ("report/templates/page.css", {"report"}),
        ("solvers/sgd.py", {"fit"}),
        ("features/selection.py", {"selection"}),
        ("io/formats/snap.py", {"read"}),
        ("scoring/intervals.py", {"evaluate", "compare", "transfer"}),
    ],
)
def test_a_file_is_in_the_code_digest_of_just_the_stages_that_use_it(file, rules):
    assert {rule for rule in OUTPUTS if PACKAGE / file in files_used(rule)} == rules
