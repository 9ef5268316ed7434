"""The default study, and Snakemake's own tools."""

import json
import re
import zipfile

import pandas as pd
import psutil
import pytest
from PIL import Image
from studies import jobs_in, snakemake_here, summary_of, without_drawing

from reviewfit.io.sample import BLAME, PRAISE

DRAWN = ("exact-curves", "descent-roc", "regularized-grid")
PNG = ("--config", "figures={formats: png}")


@pytest.fixture(scope="module")
def default(tmp_path_factory):
    """The study that `make` runs, here by plain Snakemake, from another folder and in PNG alone."""
    folder = tmp_path_factory.mktemp("default study")
    with without_drawing(*DRAWN):
        return folder, snakemake_here(folder.parent, "-d", str(folder), *PNG)


def test_it_ends_with_its_tables_and_where_the_files_are(default):
    assert re.search(
        r"== regularized ==.*synthetic.*Report: results/report.html", default[1], re.DOTALL
    )


def test_its_numbers(default):
    summary = summary_of(default[0] / "results")
    assert summary.experiment.tolist() == ["exact"] * 4 + ["descent"] * 4 + ["regularized"] * 5
    assert summary.auc.between(0.8, 0.95).all()
    exact = summary[:4].set_index("features").objective
    assert summary.objective[4:8].tolist() == pytest.approx(
        exact[summary.features[4:8]].tolist(), rel=0.01
    )
    assert summary.weight_norm[8] > summary.weight_norm[9] > summary.weight_norm[10]
    assert all((default[0] / "results" / path).is_file() for path in summary.model)


@pytest.mark.parametrize(("sign", "planted"), [("positive", PRAISE), ("negative", BLAME)])
def test_the_term_lists_find_the_planted_words(default, sign, planted):
    terms = pd.read_csv(default[0] / f"results/terms/regularized-{sign}.csv")
    assert list(terms) == ["dataset", "rank", "term", "weight", "reviews"]
    assert terms["rank"].tolist() == list(range(1, 31))
    assert ((terms.weight > 0) == (sign == "positive")).all()
    assert len(set(terms.term) & set(planted)) >= 15


def test_figures_provenance_and_timings(default):
    results = default[0] / "results"
    for name in DRAWN:
        assert Image.open(results / f"figures/{name}.png").width > 1000
    provenance = json.loads((results / "provenance.json").read_text())
    assert provenance["config"]["experiments"]["exact"]["tf"] == "length"
    account = provenance["datasets"]["sample"]["accounting"]
    assert account["read"] == account["kept"] + sum(account["dropped"].values()) == 4000
    timings = pd.read_csv(results / "timings.csv")
    fits = timings.query("rule == 'fit'")
    assert len(fits) == 14  # the points, and the unpenalised fit that sets `auto`
    assert (fits[["seconds", "peak_memory_mb"]] > 0).all(axis=None)


def test_a_second_run_does_nothing(default):
    assert "Nothing to be done" in snakemake_here(default[0], *PNG)


@pytest.mark.filterwarnings("ignore::PendingDeprecationWarning:snakemake.report")
def test_snakemakes_own_report(default):
    snakemake_here(default[0], "--report", "own.zip", *PNG)
    assert any(
        name.endswith("exact-roc.png")
        for name in zipfile.ZipFile(default[0] / "own.zip").namelist()
    )


def test_a_given_config_stands_alone(tmp_path):
    (tmp_path / "mine.yaml").write_text(
        "datasets: {d: {path: builtin:sample}}\nexperiments: {e: {}}"
    )
    assert jobs_in(snakemake_here(tmp_path, "-n", "--configfile", "mine.yaml"))["fit"] == 1
    assert not (tmp_path / "results").exists()


def test_a_local_run_is_held_to_the_machines_memory(default):
    limit = re.search(r"Provided resources: mem_mb=\D*(\d+)", default[1])
    assert 0 < int(limit[1]) < psutil.virtual_memory().total / 1e6


def test_no_job_starts_a_snakemake_of_its_own(default):
    """That would cost 3 s a job, and shows in no output."""
    printed = snakemake_here(default[0], "-j2", "--verbose", "--forcerun", "provenance", *PNG)
    assert jobs_in(printed)["provenance"] == 1
    assert "spawned job" not in printed
