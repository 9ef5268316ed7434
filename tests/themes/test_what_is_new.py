"""New complaints, the periods in which they are sought, and `since`."""

import shutil
from unittest import mock

import numpy as np
import pandas as pd
import pytest
import yaml
from corpus.saved_reviews import shard
from planted_reviews import SUBJECTS, emerging_finder, planted, with_new_complaint
from scipy import stats
from scipy.sparse import csr_array
from studies import compute, reviewfit_here, write_reviews

import reviewfit
from reviewfit.config.keys import Dataset
from reviewfit.config.specs import Source
from reviewfit.errors import UserError
from reviewfit.themes.divisions import periods_of
from reviewfit.themes.emerging import corrected_p_values

pytestmark = pytest.mark.usefixtures("no_figures")


@pytest.fixture(scope="module")
def frame():
    return with_new_complaint(planted(2, size=3000), 0.04).sort_values("year", ignore_index=True)


def test_a_planted_complaint_comes_first_and_random_periods_rarely_give_any(frame):
    find, latest = emerging_finder(frame.text, frame.rating, SUBJECTS), frame.year == "2024"
    (rise,) = find(latest.to_numpy())
    assert "lift" in rise.name and rise.words == ["lift"] and rise.earlier_share == 0
    assert rise.reviews == frame.text.str.contains("lift").sum()
    assert rise.share == rise.reviews / latest.sum() == pytest.approx(0.04, abs=0.002)
    random = np.random.default_rng(0)
    assert sum(bool(find(random.permutation(latest))) for _ in range(20)) <= 2


def test_a_new_complaint_is_found_even_if_it_is_the_only_one_of_no_theme(frame):
    everything = SUBJECTS | {"rest": ["lobby", "garden", "terrace"]}
    (rise,) = emerging_finder(frame.text, frame.rating, everything)((frame.year == "2024").values)
    assert rise.words == ["lift"]


def test_a_rise_of_a_cluster_is_not_reported_under_words_that_did_not_rise(frame):
    find, latest = emerging_finder(frame.text, frame.rating, SUBJECTS), frame.year == "2024"
    with mock.patch(
        "reviewfit.themes.emerging._Search.entries",
        return_value=["lift", "lobby", "garden", "terrace"],
    ):
        assert find(latest.to_numpy()) == []


def test_p_values_are_binomial_and_corrected_for_the_groups_that_differ():
    is_latest, once = np.arange(4000) < 1000, np.zeros((1, 4000), int)
    once[0, 970:1030] = 1
    exact = stats.binomtest(30, 60, 0.25, alternative="greater").pvalue
    repeated, separate = np.tile(once, (50, 1)), [np.roll(once[0], 60 * n) for n in range(50)]
    assert 1 <= corrected_p_values(csr_array(repeated), is_latest, 0.25)[0] / exact < 2.5
    assert 25 < corrected_p_values(csr_array(np.array(separate)), is_latest, 0.25)[0] / exact < 200


def days(first, last, count=600):
    return pd.date_range(first, last, periods=count).strftime("%Y-%m-%d").tolist()


@pytest.mark.parametrize(
    ("dates", "last_period", "cut_off"),
    [
        (days("2024-01-01", "2024-12-30"), "2024-12", ""),
        (days("2024-01-01", "2024-12-12"), "2024-12", "2024-12-12"),
        (["1999-01-01", *days("2024-01-01", "2024-12-31")], "2024-12", ""),
        (days("2024-01-01", "2024-12-31", 150), "2024-Q4", ""),  # too few for each month
        (days("2021-01-01", "2024-11-30"), "2024-Q4", "2024-11-30"),
        (days("2015-01-01", "2024-12-31"), "2024", ""),
        (["2023", "2024"] * 500, "2024", ""),
        ([f"2024-{month:02}" for month in range(1, 7)] * 50, "2024-06", ""),
        (
            [f"{year}-{month:02}" for year in range(2015, 2025) for month in (1, 2)] * 30,
            "2024",
            "2024-02",
        ),
    ],
)
def test_the_period_suits_the_dates_and_an_incomplete_one_is_marked(
    tmp_path, dates, last_period, cut_off
):
    path = write_reviews(
        tmp_path / "r.csv", [(5, "ok", d) for d in dates], ("rating", "text", "date")
    )
    shards = [shard(Source.of_segments(Dataset(path=path, themes="auto", date="date")))]
    periods = periods_of(shards, np.arange(len(dates)), "date", "auto", 0)
    assert (periods.names[-1], periods.cut_off) == (last_period, cut_off)


@pytest.fixture(scope="module")
def earlier(frame, tmp_path_factory):
    folder = tmp_path_factory.mktemp("since")
    frame[frame.year < "2024"][["rating", "text"]].to_csv(folder / "may.csv", index=False)
    compute(folder / "may", {}, {"may": {"path": str(folder / "may.csv"), "themes": SUBJECTS}})
    return folder / "may"


def since(frame, folder, earlier, themes=SUBJECTS):
    frame[["rating", "text"]].to_csv(folder / "june.csv", index=False)
    dataset = {"path": str(folder / "june.csv"), "themes": themes, "since": str(earlier)}
    compute(folder / "june", {}, {"june": dataset}, ["provenance"])
    return reviewfit.results(folder / "june")


def test_the_reviews_that_an_earlier_run_lacked_are_the_latest_period(frame, earlier, tmp_path):
    again = frame[:3]  # further reviews with the same texts are new too
    study = since(pd.concat([frame, again]).sample(frac=1, random_state=0), tmp_path, earlier)
    sizes = study.themes_periods.groupby("period").reviews.first()
    assert dict(sizes) == {
        "earlier": sum(frame.year < "2024"),
        "new": sum(frame.year == "2024") + 3,
    }
    (rise,) = study.themes_emerging.itertuples()
    assert list(study.themes_emerging)[:5] == ["theme", "reviews", "share", "earlier_share", "q"]
    assert rise.reviews == frame.text.str.contains("lift").sum() and rise.q < 0.001
    assert f"`{rise.yaml}`" in (study.folder / "summary.txt").read_text()

    study = since(frame, tmp_path, earlier, SUBJECTS | yaml.safe_load(rise.yaml))
    assert study.themes.set_index("theme").complaints[rise.theme] == rise.reviews
    assert study.themes_emerging.empty


def test_the_same_reviews_again_get_a_note(frame, earlier, tmp_path):
    study = since(frame[frame.year < "2024"], tmp_path, earlier)
    assert study.themes_emerging.empty
    assert "earlier and 0 new" in " ".join((study.folder / "summary.txt").read_text().split())


def test_an_unusable_earlier_run_is_refused_with_its_cause(frame, earlier, tmp_path):
    for rows, folder, cause in (
        (
            frame[frame.year == "2024"][
                lambda rows: ~rows.text.isin(frame.text[frame.year < "2024"])
            ],
            earlier,
            "had none of these reviews",
        ),
        (frame, tmp_path / "absent", "does not exist"),
        (frame, tmp_path, "not the output folder of a run with themes"),
        (frame, tmp_path / "june", "this run would overwrite"),
    ):
        with pytest.raises(UserError, match=cause):
            since(rows, tmp_path, folder)


def test_the_option_reaches_the_workflow(frame, earlier, tmp_path):
    frame[["rating", "text"]].to_csv(tmp_path / "june.csv", index=False)
    shutil.copytree(earlier, tmp_path / "may")
    options = ["--since", "may", "--quotes", "none", "--until", "theme_table"]
    reviewfit_here(tmp_path, "june.csv", *options)
    periods = pd.read_csv(tmp_path / "results/themes/june-periods.csv")
    assert set(periods.period) == {"earlier", "new"}
    assert pd.read_csv(tmp_path / "results/themes/june.csv").passage_1.isna().all()
