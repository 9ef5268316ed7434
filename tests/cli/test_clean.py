import os
import shutil
from pathlib import Path

import pytest
from studies import contents, opinionated, small_study, write_config

from reviewfit.cli.main import main

pytestmark = pytest.mark.usefixtures("no_figures")

MINE = ["models/mine.arrow", "figures/logo.png", "tables/notes.md", "logs/fit/notes.log"]
MINE += ["models/keep-5-plain-exact-0123456789ab.arrow", "models/prod-202612260800.arrow"]
MINE += ["nodes/fit/notes.txt"]


@pytest.fixture(scope="module")
def two_runs(tmp_path_factory):
    """Last month's data under the experiment `old`, and this month's under `e`."""
    folder = tmp_path_factory.mktemp("two runs")
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder)
        for size, name in ((200, "old"), (230, "e")):
            opinionated(folder / "r.csv", size)
            keys = {"experiments": {name: {"features": 5}}, "figures": {"formats": ["png", "svg"]}}
            write_config(folder, small_study() | keys)
            assert main(["run", "-j1"]) == 0
    for name in MINE:
        (folder / "results" / name).write_text("mine")
    return folder


@pytest.fixture
def results(two_runs, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(two_runs, tmp_path / "copy"))
    return Path("results")


def test_it_deletes_what_it_lists_and_nothing_that_a_run_needs(results, capsys):
    before = contents(results)
    assert main(["clean", "-n"]) == 0
    listed = {Path(line) for line in capsys.readouterr().out.splitlines() if " " not in line}
    assert contents(results) == before
    assert {results / "tables/old.tex", results / "figures/old-roc.png"} < listed
    assert main(["clean"]) == 0
    assert before.keys() - contents(results).keys() == listed
    assert len(list(results.glob("nodes/read/*.arrow"))) == 1
    assert len(list(results.glob("models/5-*"))) == 2

    (blend := results / "models/blend-0123456789ab.arrow").touch()
    assert main(["clean", "results", "--models"]) == 0
    assert not blend.exists()
    assert len(list(results.glob("models/5-*"))) == 1
    assert all((results / name).exists() for name in MINE)
    capsys.readouterr()
    assert main(["run"]) == 0
    assert capsys.readouterr().out == "Everything is up to date.\n"


def test_without_a_config_file_the_last_runs_config_counts(results):
    Path("config.yaml").unlink()
    assert main(["clean", "--models"]) == 0
    assert [path.name for path in results.glob("tables/*.csv")] == ["e.csv"]


def test_another_studys_config_deletes_nothing(results, capsys):
    before = contents(results)
    write_config(Path(), small_study(path="builtin:sample"))
    assert main(["clean", "--models"]) == 1
    assert "The last run in results read r.csv" in capsys.readouterr().err
    assert contents(results) == before
    assert main(["clean", "--config", "data=r.csv"]) == 0
    assert (results / "tables/e.csv").exists() and not (results / "tables/old.csv").exists()


def test_a_config_from_before_the_last_run_does_not_count(results):
    write_config(Path(), small_study() | {"experiments": {"old": {"features": 5}}})
    os.utime("config.yaml", (0, 0))
    assert main(["clean"]) == 0
    assert [path.name for path in results.glob("tables/*.csv")] == ["e.csv"]


def test_another_file_under_the_datas_name_deletes_nothing(results, capsys):
    before = contents(results)
    opinionated(Path("r.csv"), 200)
    assert main(["clean", "--models"]) == 1
    assert "r.csv is not the file that the last run in results read" in capsys.readouterr().err
    assert contents(results) == before


def test_a_folder_that_is_not_ours_is_refused(results, capsys):
    Path("other/nodes/read").mkdir(parents=True)
    Path("other/nodes/read/a.json").write_text("{}")
    assert main(["clean", "other", "--configfile", "config.yaml"]) == 1
    assert "holds no results of reviewfit" in capsys.readouterr().err
    assert Path("other/nodes/read/a.json").exists()
