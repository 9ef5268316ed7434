"""Results follow the content of the data and of the code, whatever the files' times say."""

import functools
import importlib
import os
import re
import shutil
import time

import grimp
import pytest
from studies import (
    COMPUTING,
    computed,
    contents,
    jobs_in,
    opinionated,
    reviewfit_here,
    small_study,
    snakemake_here,
    summary_of,
    write_config,
)

from reviewfit import files
from reviewfit.files import DigestCache
from reviewfit.workflow.engine import schedule
from reviewfit.workflow.plan import code
from reviewfit.workflow.plan.table import STAGES

pytestmark = pytest.mark.usefixtures("no_figures")

NUMBERS = "results/summary.csv"


def test_older_data_is_read_without_snakemakes_records_and_overwrites_no_model(folder):
    first, numbers = (folder / "r.csv").read_bytes(), (folder / NUMBERS).read_bytes()
    models = contents(folder / "results/models")
    opinionated(folder / "r.csv", 210)
    os.utime(folder / "r.csv", (0, 0))
    shutil.rmtree(folder / ".snakemake")
    assert computed(snakemake_here(folder, NUMBERS)).keys() == set(COMPUTING)
    assert (folder / NUMBERS).read_bytes() != numbers
    assert models.items() < contents(folder / "results/models").items()

    (folder / "r.csv").write_bytes(first)  # its nodes are all there, and older than the summary
    shutil.rmtree(folder / ".snakemake")
    assert computed(snakemake_here(folder, NUMBERS)) == {}
    assert (folder / NUMBERS).read_bytes() == numbers


def test_a_file_added_to_a_folder_is_read_from_any_working_folder(tmp_path):
    for name in ("data", "one", "other"):
        (tmp_path / name).mkdir()
    config = small_study(path=str(tmp_path / "data")) | {"output": str(tmp_path / "out")}
    for size, name in ((200, "one"), (90, "other")):
        os.utime(opinionated(tmp_path / f"data/{name}.csv", size), (0, 0))
        write_config(tmp_path / name, config)
        reviewfit_here(tmp_path / name, "--until", "summary")
    assert "Kept 290 of 290 rows" in (tmp_path / "out/summary.txt").read_text()


def test_touching_or_copying_refits_nothing(folder):
    later = time.time() + 100
    files = [folder / "r.csv", *(folder / "results/nodes").glob("[rtsvc]*/*")]
    for path in files:  # as `cp -r` may leave them
        os.utime(path, (later, later))
    shutil.rmtree(folder / ".snakemake")
    assert jobs_in(snakemake_here(folder, "-n")) == {}


def test_moved_data_is_read_under_its_new_name_and_refits_nothing(folder):
    (folder / "r.csv").rename(folder / "moved.csv")
    write_config(folder, small_study(path="moved.csv"))
    assert computed(snakemake_here(folder)) == {"read": 1, "split": 1}
    assert "r.csv" not in (folder / "results/provenance.json").read_text()
    assert summary_of(folder / "results").model.size == len(os.listdir(folder / "results/models"))


def test_a_file_is_hashed_once_and_again_when_it_changes_under_the_same_time(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    path, hashed = tmp_path / "r.csv", []

    def sha256_of(file):
        hashed.append(file)
        return files.sha256_of(file)

    def digest():
        cache = DigestCache()
        sha256 = cache.of(path, sha256_of)
        cache.save()
        return sha256

    path.write_text("one")
    before = path.stat()
    first = digest()
    assert (digest(), len(hashed)) == (first, 1)
    while path.stat().st_ctime_ns == before.st_ctime_ns:
        path.write_text("two")
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert digest() != first


@pytest.fixture
def edit_code(monkeypatch):
    """Call it with a rule, to give the stages of that rule's module another code version."""
    versions = code.code_versions(DigestCache())
    monkeypatch.setattr(schedule, "code_versions", lambda cache: versions)

    def edit(rule):
        module = STAGES[rule].module
        versions.update({name: "edited" for name in STAGES if STAGES[name].module == module})

    return edit


def test_edited_code_reruns_its_stages_even_without_snakemakes_records(folder, edit_code):
    shutil.rmtree(folder / ".snakemake")
    edit_code("figures")
    printed = snakemake_here(folder, "-n")
    assert (computed(printed), jobs_in(printed)["figures"]) == ({}, 2)
    edit_code("fit")
    assert computed(snakemake_here(folder, "--until", "evaluate")) == {"fit": 1, "evaluate": 1}
    assert jobs_in(snakemake_here(folder, "-n"))["summary"] == 1


def test_a_node_that_has_lost_one_output_is_still_checked(folder, edit_code):
    edit_code("fit")
    shutil.rmtree(folder / "results/models")  # the summary needs only the fit's scores
    assert computed(snakemake_here(folder, "-n", NUMBERS))["fit"] == 1


def test_touch_and_the_mtime_trigger_keep_the_results_of_other_code(folder, edit_code):
    edit_code("fit")
    assert jobs_in(snakemake_here(folder, "-n", "--rerun-triggers", "mtime")) == {}
    models = contents(folder / "results/models")
    assert "Best model" not in snakemake_here(folder, "--touch")
    assert jobs_in(snakemake_here(folder, "-n")) == {}
    assert [path.read_bytes() for path in models] == [content for content, _ in models.values()]


def test_the_mtime_trigger_ignores_new_settings_but_notices_new_data(folder):
    write_config(folder, small_study() | {"min_reviews": 7})
    assert jobs_in(snakemake_here(folder, "-n", "--rerun-triggers", "mtime"))["terms"] == 0
    assert (
        jobs_in(snakemake_here(folder, "-n", "--rerun-triggers", "mtime", "params"))["terms"] == 1
    )
    opinionated(folder / "r.csv", 210)
    assert jobs_in(snakemake_here(folder, "-n", "--rerun-triggers", "mtime"))["summary"] == 1


@pytest.mark.parametrize("pattern", ["nodes/count/*", "nodes/split/*.arrow", "models/*"])
def test_zeros_in_a_file_are_noticed_although_its_size_and_time_are_unchanged(folder, pattern):
    (path,) = (folder / "results").glob(pattern)
    snakemake_here(folder, "-n", NUMBERS)  # so that the cache has the sound file's checksum
    whole, status = path.read_bytes(), path.stat()
    middle = len(whole) // 2
    path.write_bytes(whole[:middle] + bytes(500) + whole[middle + 500 :])
    os.utime(path, ns=(status.st_atime_ns, status.st_mtime_ns))
    assert path.read_bytes() != whole
    assert f"{path.name} is damaged" in snakemake_here(folder, "--until", "evaluate")
    assert path.read_bytes() == whole


def test_a_job_that_is_due_runs_although_one_far_above_it_runs_too(folder):
    next(folder.glob("results/nodes/count/*")).unlink()
    (folder / "results/logs/tables/e.log").unlink()
    assert jobs_in(snakemake_here(folder, "-n", "results/tables/e.md"))["tables"] == 1


def test_forcing_a_rule_runs_all_that_follows_it(folder):
    assert computed(snakemake_here(folder, "-n", "--forcerun", "read")).keys() == set(COMPUTING)


def test_a_costly_job_that_is_due_is_not_overlooked_when_the_data_has_moved(folder):
    (folder / "r.csv").rename(folder / "moved.csv")
    write_config(folder, small_study(path="moved.csv"))
    next(folder.glob("results/logs/selection/*")).unlink()
    assert computed(snakemake_here(folder, "-n"))["selection"] == 1


def test_until_reaches_a_fit_that_needs_another_fit_even_in_a_dry_run(folder):
    write_config(folder, small_study() | {"experiments": {"e": {"lambda": "auto"}}})
    for options in (["-n"], []):
        assert jobs_in(snakemake_here(folder, *options, "--until", "fit")) == {"fit": 2}


@pytest.fixture(scope="module")
def package(tmp_path_factory):
    """A copy of the source, with the versions of its code before any edit."""
    copy = tmp_path_factory.mktemp("source") / "reviewfit"
    shutil.copytree(code.PACKAGE, copy, ignore=shutil.ignore_patterns("__pycache__"))
    cache = DigestCache(copy / "cache.json")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(code, "PACKAGE", copy)
        yield copy, cache, code.code_versions(cache)


@pytest.mark.parametrize(
    ("file", "pattern", "replacement", "modules"),
    [
        ("sklearn.py", r"\Z", "EDITED = True", ""),
        ("config/experiments.py", r"\Z", "EDITED = True", "study"),
        ("errors.py", r'\A"""', '# A comment\n"""Another docstring. ', ""),
        ("solvers/solve.py", r"raise UserError\(\s*", 'raise UserError("Sorry. " ', ""),
        ("report/page/templates/page.css", r"\Z", "p {}", "study"),
        ("solvers/exact.py", r"\Z", "EDITED = True", "fit"),
        ("io/headings.toml", r"\Z", "# edited", "corpus features encoder fit themes outputs study"),
    ],
)
def test_an_edit_changes_the_versions_of_the_stages_that_use_the_code(
    package, file, pattern, replacement, modules
):
    copy, cache, before = package
    source = (copy / file).read_text()
    edited, count = re.subn(pattern, replacement, source, count=1)
    (copy / file).write_text(edited)
    after = code.code_versions(cache)
    (copy / file).write_text(source)
    assert count == 1
    assert {STAGES[rule].module for rule in STAGES if before[rule] != after[rule]} == set(
        modules.split()
    )


def test_a_librarys_version_changes_the_versions_of_the_stages_that_use_it(monkeypatch):
    before, version = code.code_versions(DigestCache()), code.version
    monkeypatch.setattr(code, "version", lambda name: "0" if name == "jinja2" else version(name))
    after = code.code_versions(DigestCache())
    assert {STAGES[rule].module for rule in STAGES if before[rule] != after[rule]} == {"study"}


def test_a_stages_version_covers_what_an_independent_import_graph_finds():
    graph = grimp.build_graph("reviewfit", exclude_type_checking_imports=True, cache_dir=None)

    @functools.cache
    def describe(module):
        return (
            [""]
            if module in code.LIBRARIES
            else code.summarise_source(code._source_file(module)).split()
        )

    for rule, stage in STAGES.items():
        module = f"reviewfit.workflow.stages.{stage.module}"
        assert graph.find_upstream_modules(module) <= set(code.imported_by(module, describe))
        assert callable(getattr(importlib.import_module(module), f"run_{rule}"))
