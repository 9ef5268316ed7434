import json
import re
from typing import get_args

import pytest
import yaml
from studies import ROOT, SAMPLE

from reviewfit.config import choices
from reviewfit.config.experiments import presets
from reviewfit.config.grid import read_study
from reviewfit.config.yaml_file import as_written, read_config
from reviewfit.errors import UserError
from reviewfit.features.selection import SCORES
from reviewfit.features.weighting import SCALINGS, TERM_FREQUENCIES
from reviewfit.scoring.names import DECIDING
from reviewfit.solvers.losses import LOSSES
from reviewfit.solvers.penalties import PENALTIES
from reviewfit.solvers.solve import SOLVERS
from reviewfit.text.lexicon import STOP_LISTS


def study_of(experiment=None, dataset=None, **top):
    datasets = {"sample": {**SAMPLE["sample"], **(dataset or {})}}
    return read_study({"datasets": datasets, "experiments": {"e": experiment}, **top})


def test_lists_multiply_in_the_order_written_and_points_override():
    grid = {
        "solver": ["gd", "sgd"],
        "features": 5,
        "points": [{"lambda": [1, 2]}, {"features": 9, "solver": "exact"}],
    }
    points = [(p.solver, p.features, p.lambda_) for p in study_of(grid).experiments["e"].points]
    assert points == [("gd", 5, 1), ("gd", 5, 2), ("sgd", 5, 1), ("sgd", 5, 2), ("exact", 9, 0)]


@pytest.mark.parametrize("name", presets())
def test_a_preset_is_its_keys_and_keys_beside_it_take_precedence(name):
    def points(experiment):
        return study_of(experiment).experiments["e"].points

    keys = presets()[name].keys
    assert points({"preset": name}) == points(keys) == points({"points": [{"preset": name}]})
    changes = {"lambda": [1e-3, 1e-2], "min_df": 5}
    assert points({**changes, "preset": name}) == points(keys | changes)


def test_a_list_of_presets_is_an_axis():
    points = study_of({"preset": ["tfidf", "nb-logistic"]}).experiments["e"].points
    assert [(point.scaling, point.loss) for point in points] == [
        ("idf", "squared"),
        ("nb", "logistic"),
    ]


def test_the_top_level_sample_overrides_every_datasets():
    datasets = {"a": {"path": "a.csv", "sample": 90}, "b": {"path": "b.csv"}}
    for sample, expected in ((None, [90, "all"]), ("500", [500, 500]), ("all", ["all", "all"])):
        study = study_of(datasets=datasets, sample=sample)
        assert [dataset.sample for dataset in study.datasets.values()] == expected


def test_spellings_of_one_value_are_one_point():
    grid = {
        "lambda": [5e-7, "5e-7", "0.0000005", "auto", "1.0 * auto", ".5*auto", "0.5*auto"],
        "features": [2000, "2e3"],
    }
    assert [p.lambda_ for p in study_of(grid).experiments["e"].points] == [
        5e-7,
        "auto",
        "0.5*auto",
    ]


@pytest.mark.parametrize(
    ("given", "message"),
    [
        (
            {"experiment": {"lamda": 1}},
            "at `experiments.e`: `lamda` is not a key here. Did you mean `lambda`",
        ),
        (
            {"experiment": {"points": [{"resamples": 2}]}},
            "at `experiments.e`: `resamples` is not a key in an item of `points`",
        ),
        (
            {"experiment": {"lambda": -1}},
            "`experiments.e.lambda` is `-1`, but it must be a number of 0 or more",
        ),
        ({"experiment": {"lambda": float("nan")}}, "must be a number"),
        ({"experiment": {"features": [100, 0]}}, "YAML reads .100,000. as 100 and 0"),
        ({"experiment": {"features": True}}, "must be a whole number"),
        ({"experiment": {"features": []}}, "`experiments.e`: `features` is an empty list"),
        ({"experiment": {"penalty": "lasso"}}, "one of l2norm, ridge, l1, elasticnet"),
        ({"experiment": {"solver": "sdg"}}, "one of exact, gd, sgd. Did you mean `sgd`"),
        ({"experiment": {"stopwords": False}}, "a file of words, or one of none, english"),
        ({"experiment": {"max_df": 1.0}}, "a share such as `50%`"),
        ({"experiment": {"ngrams": 4}}, "from 1 to 3"),
        ({"experiment": {"resamples": [2, 3]}}, "`experiments.e.resamples` is"),
        ({"experiment": {"dataset": "sampel"}}, "Did you mean `sample`"),
        ({"experiment": {"test_on": "dvd"}}, "names the dataset `dvd`"),
        (
            {"experiment": {"lambda": "tune"}, "dataset": {"split": {"validation": 0}}},
            "needs validation rows",
        ),
        (
            {"experiment": {"early_stopping": True}, "dataset": {"split": {"validation": 0}}},
            "needs validation rows",
        ),
        (
            {"experiment": {"resamples": 2}, "dataset": {"split": {"time": "date"}}},
            "needs random splits",
        ),
        (
            {"experiment": {"features": list(range(1, 102)), "lambda": list(range(100))}},
            "10,100 grid points",
        ),
        (
            {"dataset": {"split": {"tset": 0.1}}},
            "at `datasets.sample.split`: `tset`.*Did you mean `test`",
        ),
        ({"dataset": {"split": {"test": 0.6, "validation": 0.4}}}, "leave no training rows"),
        ({"dataset": {"split": {"time": "date", "group": "product"}}}, "cannot be combined"),
        ({"experiment": {"preset": "tf-idf"}}, "`experiments.e.preset`.*Did you mean `tfidf`"),
        ({"sample": 0}, "`sample` is `0`"),
        ({"dataset": {"rating_scale": [5, 1]}}, "lowest and the highest"),
        ({"dataset": {"join": {"path": "x"}}}, "needs the key `datasets.sample.join.key`"),
        ({"dataset": {"encoding": "utf-9"}}, "must name an encoding"),
        ({"dataset": {"sha256": "0" * 64}}, "holds no URL"),
        ({"dataset": {"generated": True}}, "a rule makes `path`"),
        ({"output": "my <new> results"}, "Snakemake would fill in"),
        ({"dataset": {"text": []}}, "`datasets.sample.text` is .*at least one entry"),
        ({"dataset": {"format": "CSV"}}, "`datasets.sample.format` is .*Did you mean `csv`"),
        ({"experiment": {"stem": "portr"}}, "one of none, .*Did you mean `porter`"),
        ({"experiments": {}}, "needs `experiments`, or a dataset with `themes`"),
        ({"outptu": "x"}, "Did you mean `output`"),
        ({"experiments": {"../up": {}}}, "cannot name a file"),
    ],
)
def test_a_fault_is_named_with_its_place(given, message):
    with pytest.raises(UserError, match=message):
        study_of(**given)


def test_data_replaces_the_only_path():
    assert study_of(data="mine.csv").datasets["sample"].path == ["mine.csv"]
    with pytest.raises(UserError, match="this study has 2"):
        study_of(data="x", datasets={"a": {"path": "a"}, "b": {"path": "b"}})


def test_the_resolved_config_is_a_config_of_the_same_study():
    study = study_of({"features": [5, 9], "lambda": ["auto", 0], "resamples": 2}, {"balance": True})
    assert read_study(study.resolved()) == study


@pytest.mark.parametrize(
    ("key", "table"),
    {
        "selection": SCORES,
        "tf": TERM_FREQUENCIES,
        "scaling": SCALINGS,
        "loss": LOSSES,
        "penalty": [*PENALTIES, "elasticnet"],
        "solver": SOLVERS,
    }.items(),
)
def test_the_config_offers_exactly_what_is_built(key, table):
    with pytest.raises(UserError) as refusal:
        study_of({key: "?"})
    assert set(str(refusal.value).partition("one of ")[2].rstrip(".").split(", ")) == set(table)
    (row,) = re.findall(rf"^\| `{key}` \|.*", (ROOT / "docs/config.md").read_text(), re.MULTILINE)
    assert set(re.findall(r"`(\w+)`", row)) == {key, *table}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a:\n  b: 1\n  b: 2\n", "`b` a second time on line 3"),
        ("a: &a {b: 1}\nc:\n  <<: *a\n  d: 1\n  d: 2\n", "`d` a second time on line 5.$"),
        ("a: [1\nb: 2", "line 2"),
        ("", "a mapping"),
    ],
)
def test_faults_that_yaml_hides_or_garbles(tmp_path, text, message):
    (tmp_path / "c.yaml").write_text(text)
    with pytest.raises(UserError, match=message):
        read_config(tmp_path / "c.yaml")


def test_merged_keys_come_first_and_may_be_overridden(tmp_path):
    text = "a: &a {x: 007, y: 1}\nb: &b {z:, <<: *a, y: 1.10}\nc: {<<: *b, x: yes}"
    (tmp_path / "c.yaml").write_text(text)
    merged = read_config(tmp_path / "c.yaml")["c"]
    assert list(merged.items()) == [("x", "yes"), ("y", "1.10"), ("z", None)]


def test_the_stop_lists_and_metrics_on_offer_are_those_that_are_built():
    assert get_args(choices.StopListName) == ("none", *STOP_LISTS)
    assert get_args(choices.MetricName) == tuple(DECIDING)


@pytest.mark.parametrize("name", ["2024_01", "yes", "off", "1.10", "007", "12:30", "2024-01-02"])
def test_a_name_keeps_its_spelling_also_through_snakemakes_yaml(tmp_path, name):
    text = f"""
        mine:
          output: {name}
          datasets:
            d: {{path: {name}, label: {name}, positive: [{name}], balance: yes, sample: 1_000}}
          experiments: {{e: {{early_stopping: on}}}}
    """
    (tmp_path / "c.yaml").write_text(text)
    loaded = yaml.safe_load(text)["mine"]
    assert loaded["output"] != name
    for config in (
        read_config(tmp_path / "c.yaml")["mine"],
        as_written(loaded, [tmp_path / "c.yaml"]),
    ):
        study = read_study(config)
        dataset = study.datasets["d"]
        assert [study.output, *dataset.path, dataset.label, *dataset.positive] == [name] * 4
        assert (dataset.balance, dataset.sample, study.points[0].early_stopping) == (
            True,
            1000,
            True,
        )
    assert as_written(loaded | {"output": "changed"}, [tmp_path / "c.yaml"])["output"] == "changed"


def test_a_study_is_the_same_when_its_values_are_read_as_text(tmp_path):
    """A config file's values are read as strings, and the string `false` is true in Python."""
    datasets = {"d": {"path": "r.csv", "split": {"time": "day", "cutoff": "2024-01-01"}}}
    grid = {"penalty": ["ridge", "elasticnet"], "covariates": [[], ["a", "b"]], "lambda": 1}
    study = read_study({"datasets": datasets, "experiments": {"e": grid}})
    (tmp_path / "config.json").write_text(json.dumps(study.resolved()))
    assert read_study(read_config(tmp_path / "config.json")) == study
    assert not study.themed
    assert read_study({"datasets": {"d": {"path": "r.csv", "unrated": "true"}}}).themed == ["d"]
