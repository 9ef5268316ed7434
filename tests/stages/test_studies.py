"""Whole studies, for what only the stages together can get wrong."""

import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from studies import compute, without_drawing, write_reviews
from xopen import xopen

import reviewfit
from reviewfit.errors import UserError
from reviewfit.solvers.solve import SOLVERS, Solver

NUMBERS = ["rating_rmse", "objective", "auc", "rmse", "lift", "auc_low", "val_auc", "weight_norm"]
RIDGE = {"penalty": "ridge", "lambda": 1e-5}


def noise(size, terms, seed=0):
    random = np.random.default_rng(seed)
    texts = (" ".join(f"w{word}" for word in random.integers(terms, size=40)) for _ in range(size))
    return [(random.choice([1, 5]), text) for text in texts]


def opinions(size, good="good", bad="bad"):
    return [(stars, f"{text} {good if stars == 5 else bad}") for stars, text in noise(size, 300)]


def dataset(tmp_path, rows, name="r.csv", **keys):
    return {"d": {"path": write_reviews(tmp_path / name, rows), **keys}}


def test_selection_does_not_see_the_test_rows(tmp_path):
    datasets = dataset(tmp_path, noise(2000, 5000), split={"test": 0.5})
    row = compute(tmp_path / "out", {"e": {"features": 50}}, datasets).iloc[0]
    assert row.auc == pytest.approx(0.5, abs=0.055)
    assert "No better than the constant" in (tmp_path / "out/summary.txt").read_text()


def test_nothing_learned_depends_on_the_test_rows(tmp_path):
    grid = {
        "ngrams": 2,
        "features": 80,
        "scaling": ["standard", "nb", "idf"],
        "stem": "porter",
        "penalty": "ridge",
        "lambda": "tune",
    }
    models = []
    for seed in (1, 2):
        rows = [(*row, "train") for row in opinions(300)] + [
            (*row, "test") for row in noise(100, 900, seed)
        ]
        path = write_reviews(tmp_path / "r.csv", rows, ("rating", "text", "part"))
        summary = compute(
            tmp_path / str(seed), {"e": grid}, {"d": {"path": path, "split": {"column": "part"}}}
        )
        models.append(
            pd.concat(reviewfit.load(tmp_path / str(seed) / m).table() for m in summary.model)
        )
    pd.testing.assert_frame_equal(*models, check_exact=True)


@pytest.mark.parametrize(("duplicates", "auc"), [("together", 0.5), ("drop", 0.5), ("ignore", 1)])
def test_shuffled_labels_give_chance_although_every_review_is_repeated(tmp_path, duplicates, auc):
    rows = [(stars, f"{text} item{n}") for stars, text in noise(1000, 5000) for n in range(4)]
    datasets = dataset(tmp_path, rows, duplicates=duplicates, split={"test": 0.3})
    assert compute(tmp_path / "out", {"e": RIDGE}, datasets).auc[0] == pytest.approx(auc, abs=0.09)


def test_a_model_holds_only_its_features(tmp_path):
    rows = [
        (stars, text + "".join(f" once{n}x{k}" for k in range(200)))
        for n, (stars, text) in enumerate(opinions(500))
    ]
    path = (
        tmp_path
        / "out"
        / compute(tmp_path / "out", {"e": {"features": 10}}, dataset(tmp_path, rows)).model[0]
    )
    model = reviewfit.load(path)
    replace(model, calibration=None).save(bare := tmp_path / "bare.arrow")
    assert len(model.terms) == 10
    assert bare.stat().st_size < 4000
    assert path.stat().st_size - bare.stat().st_size < 2000  # the rating map


@pytest.mark.parametrize(
    ("name", "keys"),
    [
        ("r.jsonl", {}),
        (
            "r.jsonl.gz",
            {"subwords": True, "negation": True, "stopwords": "english", "loss": "multinomial"},
        ),
    ],
)
def test_numbers_depend_on_neither_order_format_shards_threads_nor_other_points(
    tmp_path, name, keys
):
    rows, grid = opinions(600), {"features": 100, "ngrams": 2, "stem": "porter", **RIDGE, **keys}
    lines = (json.dumps({"rating": int(stars), "text": text}) + "\n" for stars, text in rows[::-1])
    with xopen(tmp_path / name, "w") as file:
        file.writelines(lines)
    first = compute(tmp_path / "a", {"e": grid}, dataset(tmp_path, rows))
    sharded = {"d": {"path": str(tmp_path / name), "shards": 3}}
    second = compute(tmp_path / "b", {"e": grid | {"features": [100, 7]}}, sharded, threads=2)
    assert second[NUMBERS].iloc[0].to_dict() == pytest.approx(
        first[NUMBERS].iloc[0].to_dict(), rel=1e-9
    )


def test_every_output_is_made_from_a_file_that_several_jobs_read(tmp_path):
    lines = (json.dumps({"rating": int(stars), "text": text}) for stars, text in opinions(300))
    (tmp_path / "r.jsonl").write_text("\n".join(lines))
    for shards in (1, 3):
        keys = {"path": str(tmp_path / "r.jsonl"), "shards": shards, "theme_encoder": "none"}
        datasets = {"d": keys | {"themes": {"plot": ["plot"]}}, "other": keys | {"sample": 200}}
        experiments = {"e": {"dataset": "d", "test_on": ["other"], "features": 20, **RIDGE}}
        with without_drawing():
            compute(tmp_path / str(shards), experiments, datasets, ["provenance"])
    assert len(list(tmp_path.glob("3/nodes/read/*.arrow"))) == 3
    for name in ("transfer/e.md", "themes/d.csv", "nodes/examples/d.json"):
        assert (tmp_path / "3" / name).read_text()[:500] == (tmp_path / "1" / name).read_text()[
            :500
        ]


def test_auto_is_the_unpenalised_loss_over_its_penalty(tmp_path):
    grid = {
        "features": 40,
        "points": [{}, {"lambda": ["auto", "3*auto"]}, {"lambda": "auto", "penalty": "ridge"}],
    }
    summary = compute(tmp_path, {"e": grid}, rules=["tables"])
    loss, size = summary.objective[0], summary.weight_norm[0]
    assert summary.lambda_value.tolist() == pytest.approx(
        [0, loss / size, 3 * loss / size, loss / size**2]
    )
    assert pd.read_csv(tmp_path / "tables/e.csv").unpenalised_weight_norm[
        2:
    ].tolist() == pytest.approx([size] * 3)


def test_more_terms_than_reviews_are_noted(tmp_path):
    grid = {"features": 10**6, "lambda": [0, "auto"]}
    compute(tmp_path / "out", {"e": grid}, dataset(tmp_path, noise(150, 900)), rules=["tables"])
    table = (tmp_path / "out/tables/e.md").read_text()
    for note in (
        "many solutions",
        "memorises them",
        "too small to have much effect",
        "all are used",
    ):
        assert note in table


def test_a_diverged_point_keeps_its_row_and_does_not_win(tmp_path):
    grid = {"loss": "logistic", "tf": "count", "penalty": "ridge", "lambda": [0, 1000]}
    summary = compute(tmp_path / "out", {"e": grid}, dataset(tmp_path, opinions(300)))
    assert summary.status.tolist() == ["diverged", "converged"]
    assert summary.best.tolist() == [False, True]


def test_a_fit_without_finite_weights_costs_no_output(tmp_path, monkeypatch):
    monkeypatch.setitem(
        SOLVERS, "sgd", Solver(lambda point, run: point.problem.at(point.weights + np.nan), 1)
    )
    grid = {"features": [20, 30], "solver": ["sgd", "exact"]}
    summary = compute(tmp_path, {"e": grid, "alone": {"solver": "sgd"}}, rules=["provenance"])
    assert summary.status.tolist() == ["diverged", "converged"] * 2 + ["diverged"]
    assert summary.auc.isna().tolist() == [True, False, True, False, True]
    assert "Diverged" in (tmp_path / "report.html").read_text()


def test_resamples_give_a_row_each_and_the_table_their_mean_and_spread(tmp_path):
    grid = {"features": [3, 60], "resamples": 3, "condition": True}
    summary = compute(tmp_path, {"e": grid}, rules=["tables", "figures"])
    assert summary["resample"].tolist() == [0, 1, 2] * 2
    assert summary.auc.nunique() == 6
    assert (summary.condition_number > 1).all()
    table, by_point = pd.read_csv(tmp_path / "tables/e.csv")[1:], summary.groupby("features").auc
    assert table.auc.tolist() == pytest.approx(by_point.mean().tolist())
    assert table.auc_sd.tolist() == pytest.approx(by_point.std().tolist())
    assert table.tied_with_best.tolist() == [False, True]
    assert (tmp_path / "figures/e-resamples.svg").exists()


def test_a_model_is_tested_on_other_datasets(tmp_path):
    kinds = {"same": opinions(300), "opposite": opinions(400, "bad", "good")}
    datasets = {name: dataset(tmp_path, rows, f"{name}.csv")["d"] for name, rows in kinds.items()}
    grid = {"dataset": "same", "features": 2, "test_on": "opposite"}
    summary = compute(tmp_path / "out", {"e": grid}, datasets, rules=["report"])
    table = pd.read_csv(tmp_path / "out/transfer/e.csv").set_index("test")
    assert table.auc.to_dict() == {"same": 1, "opposite": 0}
    assert table.rmse["same"] == summary.rmse[0]
    for name in ("transfer/e.md", "transfer/e.tex", "summary.txt", "report.html"):
        assert "0.000 (0.000–0.000)" in (tmp_path / "out" / name).read_text().replace("--", "–")


@pytest.mark.parametrize("ending", ["", " item{}"], ids=["identical", "differ by a word"])
def test_a_corpus_of_copies_gets_a_message_that_names_them(tmp_path, ending):
    text = "one two three four five six seven eight nine ten eleven twelve"
    rows = [(1 + 4 * (n % 2), text + ending.format(n)) for n in range(500)]
    message = r"copies.*`similarity`.*`duplicates: ignore`"
    for duplicates in ("together", "drop"):
        with pytest.raises(UserError, match=message) as refusal:
            compute(tmp_path / "out", {"e": {}}, dataset(tmp_path, rows, duplicates=duplicates))
        assert "Add reviews" not in str(refusal.value)
    cured = dataset(tmp_path, rows, duplicates="ignore")
    assert compute(tmp_path / "out", {"e": {"features": 5}}, cured).auc[0] == 0.5


def test_the_profile_counts_the_training_rows(tmp_path):
    texts = {5: "new york is good", 1: "new york is bad. truly"}
    rows = [
        (stars, f"{text} n{n}", "train" if n < 10 else "test")
        for stars, text in texts.items()
        for n in range(12)
    ]
    path = write_reviews(
        tmp_path / "r.csv",
        [*rows, (5, "alone", "train"), (3, "so so", "train")],
        ("rating", "text", "part"),
    )
    datasets = {"d": {"path": path, "split": {"column": "part", "validation": 0}}}
    datasets["d"]["neutral"] = "drop"
    summary = compute(
        tmp_path / "out", {"e": {"phrases": 2, "features": [1, "all"]}}, datasets, rules=["profile"]
    )
    profile = json.loads((tmp_path / "out/profiles/d.json").read_text())
    (vocabulary,), account = profile["vocabularies"], profile["split"]["accounting"]
    assert (account["read"], account["kept"], account["dropped"]) == (26, 25, {"neutral": 1})
    assert (vocabulary["distinct"], vocabulary["rare_share"]) == ([17, 24], 11 / 17)
    assert vocabulary["words"][:3] == [["is", 20], ["new", 20], ["york", 20]]
    assert [term for term, _ in vocabulary["collocations"][:2]] == ["new york", "york is"]
    assert summary.n_features.tolist() == [1, 19]
    assert [entry["share"] for entry in profile["empty"]] == [11 / 21, 0]
    assert "test AUC picked the best point" in (tmp_path / "out/summary.txt").read_text()


def test_tune_is_refused_where_a_supplied_split_leaves_no_validation_rows(tmp_path):
    rows = [(*row, "train" if n % 2 else "test") for n, row in enumerate(opinions(60))]
    path = write_reviews(tmp_path / "r.csv", rows, ("rating", "text", "part"))
    with pytest.raises(UserError, match="need validation rows"):
        compute(
            tmp_path / "out",
            {"e": {"lambda": "tune"}},
            {"d": {"path": path, "split": {"column": "part", "validation": 0}}},
        )


@pytest.mark.parametrize("loss", ["squared", "logistic"])
def test_tune_settles_equal_aucs_by_the_loss(tmp_path, loss):
    rows = [(5, f"good w{n % 7} x{n}") if n % 3 else (1, f"bad w{n % 7} x{n}") for n in range(300)]
    grid = {"loss": loss, "tf": "binary", "min_df": 2, "penalty": "ridge", "lambda": [100, "tune"]}
    summary = compute(tmp_path / "out", {"e": grid}, dataset(tmp_path, rows), metric="auc")
    assert summary.val_auc.tolist() == [1, 1]
    assert summary.accuracy[summary.best].tolist() == [1]


def test_intervals_count_a_group_once(tmp_path):
    """Copies add no evidence, so they must not narrow an interval. One group gives none."""

    def interval_width(name, copies, groups):
        rows = [(*row, n % groups) for n, row in enumerate(noise(400, 60))] * copies
        path = write_reviews(tmp_path / "r.csv", rows, ("rating", "text", "shop"))
        datasets = {"d": {"path": path, "similarity": 1, "split": {"group": "shop"}}}
        row = compute(tmp_path / name, {"e": {"features": 5}}, datasets).iloc[0]
        return row.auc_high - row.auc_low

    assert interval_width("copied", 9, 400) == pytest.approx(
        interval_width("once", 1, 400), rel=0.3
    )
    assert np.isnan(interval_width("few", 1, 8))
    assert "there are no intervals" in " ".join((tmp_path / "few/summary.txt").read_text().split())


def test_neutral_rows_count_in_a_scaling_but_not_in_the_logistic_loss(tmp_path):
    rows = [
        (stars, f"{word} x{n}")
        for n in range(60)
        for stars, word in ((1, "bad"), (3, "meh"), (5, "good"))
    ]
    grid = {
        "min_df": 2,
        "tf": "count",
        "scaling": "idf",
        "loss": "logistic",
        "penalty": "ridge",
        "lambda": 0.1,
        "features": 3,
    }
    summary = compute(
        tmp_path / "out", {"e": grid}, dataset(tmp_path, rows, neutral="keep"), rules=["terms"]
    )
    model = reviewfit.load(tmp_path / "out" / summary.model[0])
    assert model.weighting.scale == pytest.approx([np.log(3)] * 3)
    assert model.predict(["meh"]) == pytest.approx([0], abs=1e-6)
    listed = pd.read_csv(tmp_path / "out/terms/e-positive.csv").iloc[0]
    assert (listed.term, listed.weight) == ("good", pytest.approx(model.predict(["good"])[0]))


def test_phrases_are_chosen_among_the_pairs_that_pass_the_filters(tmp_path):
    summary = compute(tmp_path, {"e": {"min_df": 300, "phrases": [0, 12]}})
    assert summary.n_features[1] - summary.n_features[0] == 12
