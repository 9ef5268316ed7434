import shutil
from contextlib import nullcontext
from pathlib import Path

import pytest
from studies import ROOT, plan_of

from reviewfit.errors import UserError
from reviewfit.paths import locate, would_read
from reviewfit.workflow.folder.ownership import left_over, refuse_harm

RELEASED = ROOT / "tests/released/1.0.0/study/results"


@pytest.fixture(autouse=True)
def in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    make("r.csv", "data/a.csv")


def make(*names, text="x"):
    for path in map(Path, names):
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)


def check(path="r.csv", output=".", experiment=None, **dataset):
    config = {"output": output, "datasets": {"d": {"path": path, **dataset}}}
    config["experiments"] = {"e": experiment or {}}
    refuse_harm(plan := plan_of(config))
    return plan


@pytest.mark.parametrize(
    ("path", "harms"),
    [
        ("data", True),
        ("d*", True),
        ("data/*/*/*.csv", True),
        ("data/**/*.csv", True),
        ("data/*.csv", False),
        ("data/**/a.csv", False),
    ],
)
def test_a_link_from_the_data_to_the_output_is_followed(path, harms):
    make("out/notes.md", "data/more/deep/b.csv")
    Path("data/more/link").symlink_to("../../out")
    with pytest.raises(UserError, match="would be read") if harms else nullcontext():
        check(path, "out")


def test_no_kind_of_input_is_replaced_even_in_a_folder_of_ours():
    shutil.copytree(RELEASED, "out")
    make("out/summary.txt")
    Path("link.csv").symlink_to("out/summary.csv")
    check(output="out")
    for keys in (
        {"path": "out/../out/summary.csv"},
        {"path": ["r.csv", "link.csv"]},
        {"join": {"path": "out/timings.csv", "key": "k"}},
        {"experiment": {"stopwords": "out/summary.txt"}},
    ):
        with pytest.raises(UserError, match="is an input"):
            check(output="out", **keys)


@pytest.mark.parametrize(
    ("path", "output", "harms"),
    [
        ("*.csv", ".", True),
        ("*.csv", "out", False),
        ("**/*.csv", "out", True),
        ("*/*.csv", "out", True),
        ("*", "out", True),
        ("r*.csv", ".", False),
        ("data", "data/out", True),
        ("data", ".", False),
        ("data/*.csv", "data/../data", True),
        ("data/**/*.csv", "out", False),
    ],
)
def test_an_output_that_the_path_would_read_is_refused(path, output, harms):
    if harms:
        with pytest.raises(UserError, match="would be read as reviews"):
            check(path, output)
    else:
        check(path, output)


@pytest.mark.parametrize(
    "place",
    ["*", "**", "**/*.csv", "*/*", "d*/**/b.*", "data", "data/[ab].csv", ".h*/*", "*/*/*", "[x]"],
)
def test_what_a_place_would_read_is_what_it_reads(place):
    make("data/b.txt", "data/deep/b.csv", "data/.hid.csv", ".hid/a.csv", "data/.d/b.csv", "[x]/a")
    files = {path.resolve() for path in Path().rglob("*") if path.is_file()}
    assert set(filter(would_read(place), files)) == {path.resolve() for path in locate(place)}


@pytest.mark.parametrize(
    "name", ["summary.csv", "tables/e.tex", "figures/e-roc.png", "logs/report.log"]
)
def test_a_strangers_file_is_not_replaced_whatever_its_folder_calls_its_files(name):
    make("tables/other.tex", "logs/train.log", "models/mine.pkl")
    check()
    make(name, "logs/fit/1.log", "logs/summary.log")
    make("provenance.json", text='{"format_version": 1, "versions": {"other": "1"}}')
    with pytest.raises(UserError, match=f"would replace .*{name}"):
        check()


def test_a_file_where_a_folder_belongs_is_named():
    with pytest.raises(UserError, match=r"r\.csv is a file, where the study needs a folder"):
        check(output="r.csv")


@pytest.mark.parametrize("lost", ["provenance.json", "logs/summary.log"])
def test_the_first_releases_provenance_or_logs_alone_make_a_folder_ours(lost):
    shutil.copytree(RELEASED, "out")
    Path("out", lost).unlink()
    check(output="out")
    shutil.rmtree("out/logs")
    Path("out/provenance.json").unlink(missing_ok=True)
    with pytest.raises(UserError, match="would replace"):
        check(output="out")


def test_left_over_files_are_ours_and_not_the_users():
    stale = ["figures/e-path.png", "figures/e-path.svg", "tables/old.csv"]
    make(*stale, "figures/e-roc.png", "figures/e-roc.svg")
    make("figures/logo.png", "figures/logo.svg", "tables/notes.md", "models/old.arrow")
    logs = ["logs/tables/old.log", "logs/figures/e-path.log", "logs/figures/e-roc.log"]
    make(*logs, text=(RELEASED / "logs/summary.log").read_text())
    assert left_over(check()) == {"figures": stale[:2], "tables": stale[2:]}
