import shutil

import numpy as np
import openpyxl
import pandas as pd
import pytest
import yaml
from corpus.saved_reviews import shard
from planted_reviews import BAD_HOTEL, BAD_THEME, SUBJECTS, analysed, planted
from studies import (
    ONE_FORMAT,
    compute,
    jobs_in,
    nodes_of,
    reviewfit_here,
    snakemake_here,
    write_config,
    write_reviews,
)
from themes.checks import assert_predict_repeats_the_study

import reviewfit
from reviewfit.cli.main import main
from reviewfit.config.keys import Dataset
from reviewfit.config.specs import Source
from reviewfit.config.theme_lists import read_themes
from reviewfit.config.yaml_file import read_config
from reviewfit.errors import UserError
from reviewfit.themes.divisions import periods_of, segments_of

pytestmark = pytest.mark.usefixtures("no_figures")

# Those of the contract, which come first.
COLUMNS = {
    "": "theme mention_share complaint_share stars stars_low stars_high stars_beyond_usual "
    "stars_lost_per_100",
    "-by": "segment theme reviews share overall_share q",
    "-periods": "period theme reviews share change q",
}
TINY_HOTEL = "=007"


def config_of(**keys):
    dataset = {"path": "r.csv", "label": "rating", "split": {"validation": 0}, **keys}
    experiment = {"loss": "logistic", "penalty": "ridge", "lambda": 1e-6}
    return {"datasets": {"d": dataset}, "experiments": {"e": experiment}, **ONE_FORMAT}


@pytest.fixture(scope="module")
def frame():
    frame = planted(1, size=2000)
    frame.loc[:4, "hotel"], frame.loc[5:6, "hotel"], frame.loc[7:9, "date"] = TINY_HOTEL, "", ""
    return frame


@pytest.fixture(scope="module")
def folder(frame, tmp_path_factory):
    """The study drops neutral reviews, balances its classes, and has two shards."""
    folder = tmp_path_factory.mktemp("themes")
    frame[["hotel", "date", "rating", "text"]].to_csv(folder / "r.csv", index=False)
    (folder / "t.yaml").write_text(yaml.safe_dump(SUBJECTS, sort_keys=False))
    keys = {"themes": "t.yaml", "by": "hotel", "date": "date", "balance": True, "shards": 2}
    write_config(folder, config_of(**keys, period="quarter", neutral="drop"))
    snakemake_here(folder)
    return folder


@pytest.fixture
def copy(folder, tmp_path):
    return shutil.copytree(folder, tmp_path / "copy")


def test_the_tables_count_every_review(frame, folder):
    for ending, columns in COLUMNS.items():
        table = pd.read_csv(folder / f"results/themes/d{ending}.csv")
        assert " ".join(table).startswith(columns)
    themes = reviewfit.results(folder / "results").themes.set_index("theme")
    assert dict(themes.complaint_share) == pytest.approx(dict(frame[list(SUBJECTS)].mean()))
    expected = {theme.name: theme.stars.value for theme in analysed(frame).themes}
    assert dict(themes.stars) == pytest.approx(expected)
    lost = -100 * themes.complaint_share * themes.stars
    assert list(themes.stars_lost_per_100) == pytest.approx(sorted(lost, reverse=True))


def test_every_count_is_a_count_of_the_file_of_tags(frame, folder):
    tags = pd.read_parquet(folder / "results/themes/d-reviews.parquet")
    assert list(tags) == ["id", "theme", "sentiment", "clause"] and not tags.duplicated().any()
    assert all(
        clause in frame.text[id - 1] for id, clause in zip(tags.id, tags.clause, strict=True)
    )
    other = tags[tags.theme == "(other)"]
    assert set(other.sentiment) == {"complaint"} and other.clause.str.contains("lobby").any()
    for theme in reviewfit.results(folder / "results").themes.itertuples():
        rows = tags[tags.theme == theme.theme]
        reviews = rows.groupby("sentiment").id.nunique()
        assert (theme.complaints, theme.praise_share) == (reviews.complaint, reviews.praise / 2000)
        assert theme.mention_share == rows.id.nunique() / 2000


def test_segments_and_periods_have_their_shares_and_verdicts(frame, folder):
    study = reviewfit.results(folder / "results")
    by = study.themes_by[study.themes_by.theme == BAD_THEME].set_index("segment")
    shares = frame.replace({"hotel": {"": "(none)"}}).groupby("hotel")[BAD_THEME].mean()
    assert dict(by.share) == pytest.approx(dict(shares))
    assert by.verdict[[BAD_HOTEL, TINY_HOTEL]].tolist() == ["worse", "too_few_reviews"]
    assert np.isnan(by.q[TINY_HOTEL])
    periods = study.themes_periods[study.themes_periods.theme == BAD_THEME]
    quarters = pd.to_datetime(frame.date).dt.to_period("Q").dt.strftime("%Y-Q%q")
    assert dict(zip(periods.period, periods.reviews, strict=True)) == dict(quarters.value_counts())
    closing = " ".join((folder / "results/summary.txt").read_text().split())
    assert "without a readable `date` (3) are in no period." in closing
    assert "is an association" in closing
    assert "the rougher method" in closing and "hub could not be reached" in closing


def test_the_workbook_has_a_summary_and_every_review_with_its_themes(frame, folder):
    book = openpyxl.load_workbook(folder / "results/themes/d.xlsx")
    assert [(sheet.title, sheet.freeze_panes) for sheet in book] == [
        ("Summary", "A2"),
        ("Reviews", "A2"),
    ]
    assert book["Reviews"].auto_filter.ref == "A1:K2001"
    assert [cell.data_type for cell in book["Reviews"][2][:6]] == ["n", "n", "d", "s", "s", "s"]
    summary, reviews = pd.read_excel(book, None, engine="openpyxl").values()
    assert reviews.id.tolist() == list(frame.index + 1) and reviews.segment[0] == TINY_HOTEL
    assert reviews.rating.equals(frame.rating) and reviews.text.equals(frame.text)
    assert reviews.date.dt.strftime("%Y-%m-%d").fillna("").tolist() == frame.date.tolist()
    assert (reviews[list(SUBJECTS)] == 1).equals(frame[list(SUBJECTS)])
    counts = summary.dropna(subset="reviews").set_index("theme").reviews
    assert dict(counts) == dict(reviews.iloc[:, 6:].sum())


def test_editing_the_lists_judges_and_fits_nothing_again(copy):
    (copy / "t.yaml").write_text("bedding: [towels]\n")
    expected = {"themes": 1, "theme_table": 4, "summary": 1, "report": 1, "provenance": 1}
    assert jobs_in(snakemake_here(copy)) == expected
    assert list(reviewfit.results(copy / "results").themes.theme) == ["bedding"]


def test_no_key_of_themes_is_above_a_fit(folder, monkeypatch):
    monkeypatch.chdir(folder)
    plain = nodes_of(config_of())
    split = {"validation": 0, "date_order": "day_first"}
    themed = nodes_of(config_of(themes="auto", by="hotel", date="date", split=split))
    changed = {key[0] for key, node in plain.items() if themed.get(key) != node}
    assert changed == {"study", "summary", "report", "provenance"}


def test_an_edited_draft_is_used_and_never_lost(copy, monkeypatch):
    monkeypatch.chdir(copy)
    write_config(copy, config_of(themes="auto", balance=True, shards=2))
    assert "d-by.csv" in snakemake_here(copy).split("left over")[1]
    draft, study = copy / "results/themes/d.yaml", reviewfit.results(copy / "results")
    assert set(study.themes.theme) == set(read_themes(draft)) and study.themes_by.empty
    draft.write_text(edited := draft.read_text() + "sights: [saw]\n")
    assert "draft" not in jobs_in(snakemake_here(copy))
    assert "sights" in set(reviewfit.results(copy / "results").themes.theme)
    write_config(copy, config_of(balance=True, shards=2))
    assert main(["clean"]) == 0
    assert [path.name for path in draft.parent.iterdir()] == ["d.yaml"]
    assert draft.read_text() == edited


@pytest.mark.parametrize(
    ("keys", "cause"),
    [
        ({"by": "hotl"}, "no column `hotl`, which `by` names.*Did you mean `hotel`"),
        ({"date": "hotel"}, "`date` names the column `hotel`, but .* such as `=007`"),
        ({"themes": "none.yaml"}, "There is no themes file at none.yaml"),
    ],
)
def test_a_wrong_column_or_file_is_named(folder, tmp_path, keys, cause):
    config = config_of(**{"themes": SUBJECTS, **keys})
    with pytest.raises(UserError, match=cause):
        compute(tmp_path, config["experiments"], config["datasets"], cwd=folder)


def test_unreadable_dates_stop_the_run_before_its_first_job(folder, tmp_path):
    shutil.copytree(folder, tmp_path, dirs_exist_ok=True, ignore=shutil.ignore_patterns("results"))
    write_config(tmp_path, config_of(themes=SUBJECTS, date="rating"))
    for _ in range(2):  # the first stop leaves the folder free for another run
        printed = reviewfit_here(tmp_path, fails=True)
        assert "a date in `rating` that cannot be read, such as `3`" in printed
    assert list(tmp_path.glob("results/nodes/*/*")) == []


def test_segments_and_periods_as_they_are_read(tmp_path):
    rows = [(5, "fine", "(none)", "2024-03-25 10:00 XYZ"), (1, "poor", "", "2024-03-25 10:00 XYZ")]
    path = write_reviews(tmp_path / "r.csv", rows, ("rating", "text", "shop", "date"))
    dataset = Dataset(path=path, themes="auto", by="shop", date="date")
    shards, both = [shard(Source.of_segments(dataset))], np.arange(2)
    assert segments_of(shards, both, "shop").names == ["(none)", "(none) (empty)"]
    assert periods_of(shards, both, "date", "year", 0).notes == ["Times in `XYZ` are read as UTC."]


def test_the_options_of_a_file_become_its_config(folder, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert main(["init", str(folder / "r.csv"), "--by", "hotel", "--date", "date"]) == 0
    keys = read_config(tmp_path / "config.yaml")["datasets"]["r"]
    assert [keys["themes"], keys["by"], keys["date"]] == ["auto", "hotel", "date"]
    assert main(["run", str(folder / "r.csv"), "--themes", "-j1", "--until", "draft"]) == 0
    assert read_themes(tmp_path / "results/themes/r.yaml")


def test_predict_gives_the_studys_tags(folder, tmp_path):
    assert_predict_repeats_the_study(folder, folder / "t.yaml", tmp_path / "s.csv")


def test_without_a_tagger_or_the_hub_predict_judges_with_its_model(folder, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    texts = {
        "The coffee was lovely. The carpet was awful. The noise was awful.": "noise; cleanliness",
        "The porter was superb. The lobby was awful.": "",
        "?": "",
    }
    pd.DataFrame({"text": list(texts)}).to_csv("new.csv", index=False)
    reviewfit.results(folder / "results").best.save("m.arrow")
    words = [
        "m.arrow",
        "new.csv",
        "--reasons",
        "--themes",
        shutil.copy(folder / "t.yaml", tmp_path),
        "-o",
        "s.csv",
    ]
    assert main(["predict", *words]) == 0
    scored = pd.read_csv("s.csv", keep_default_na=False)
    assert list(scored.themes) == list(texts.values())
    assert scored.reason[1] == "The lobby was awful."


def test_a_joined_table_gives_the_segments_and_its_own_order_of_dates(frame, tmp_path):
    frame = frame[10:610].assign(id=range(600))
    frame[["id", "rating", "text"]].to_csv(tmp_path / "r.csv", index=False)
    days = [f"{(5, 25)[number % 2]}/01/{year}" for number, year in enumerate(frame.year)]
    frame.assign(date=days)[::-1][["id", "hotel", "date"]].to_csv(tmp_path / "j.csv", index=False)
    keys = {"themes": SUBJECTS, "by": "hotel", "date": "date", "period": "month"}
    config = config_of(**keys, join={"path": "j.csv", "key": "id"})
    compute(
        tmp_path / "o", config["experiments"], config["datasets"], ["theme_table"], cwd=tmp_path
    )
    by, periods = (pd.read_csv(tmp_path / f"o/themes/d-{end}.csv") for end in ("by", "periods"))
    assert dict(by.groupby("segment").reviews.first()) == dict(frame.hotel.value_counts())
    assert set(periods.period) == {f"{year}-01" for year in frame.year}


def test_an_empty_draft_keeps_its_report_and_can_be_filled(tmp_path):
    rows = [(1 + n % 2 * 4, f"{('bad', 'good')[n % 2]} x{n}", n % 3) for n in range(240)]
    write_reviews(tmp_path / "r.csv", rows, ("rating", "text", "hotel"))
    write_config(tmp_path, config_of(themes="auto", by="hotel"))
    assert "No themes could be drafted" in snakemake_here(tmp_path)
    assert "List the themes yourself" in (tmp_path / "results/report.html").read_text()
    assert reviewfit.results(tmp_path / "results").themes_by.empty
    with (tmp_path / "results/themes/d.yaml").open("a", encoding="utf-8") as draft:
        draft.write("шум: [bad]\n")
    snakemake_here(tmp_path)
    assert list(reviewfit.results(tmp_path / "results").themes.complaint_share) == [0.5]
