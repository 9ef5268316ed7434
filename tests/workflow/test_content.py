"""Results follow the content of the data and of the code, whatever the files' times say."""

import os
import shutil
import time

import grimp
import pytest
from studies import (
    COMPUTING,
    ROOT,
    computed,
    contents,
    jobs_in,
    opinionated,
    reviewfit_here,
    small_study,
    snakemake,
    snakemake_here,
    summary_of,
    write_config,
)

from reviewfit.workflow import code, digests
from reviewfit.workflow.digests import DigestCache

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
    assert computed(snakemake_here(folder, "-n")).keys() <= {"split"}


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
        return digests.sha256_of(file)

    def digest():
        cache = DigestCache()
        found = cache.of(path, sha256_of)
        cache.save()
        return found

    path.write_text("one")
    before = path.stat()
    first = digest()
    assert (digest(), len(hashed)) == (first, 1)
    while path.stat().st_ctime_ns == before.st_ctime_ns:
        path.write_text("two")
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert digest() != first


@pytest.fixture
def checkout(tmp_path):
    root = tmp_path / "checkout"
    caches = shutil.ignore_patterns("*.nb[ci]*", "*digests.*.json*")  # but for the bytecode
    for name in ("src", "workflow"):
        shutil.copytree(ROOT / name, root / name, ignore=caches)
    shutil.copy(ROOT / "Snakefile", root)
    return root


def test_edited_code_reruns_its_level_even_without_snakemakes_records(folder, checkout):
    shutil.rmtree(folder / ".snakemake")

    def after_adding(file, line):
        with (checkout / "src/reviewfit" / file).open("a") as source:
            source.write(f"\n{line}\n")
        return snakemake(folder, "-n", root=checkout)

    assert "Nothing to be done" in after_adding("errors.py", "# A comment")
    printed = after_adding("report/figures.py", "EDITED = True")
    assert (computed(printed), jobs_in(printed)["figures"]) == ({}, 2)
    assert computed(after_adding("solvers/exact.py", "EDITED = True")) == {"fit": 1, "evaluate": 1}


def test_a_job_that_is_due_runs_although_one_far_above_it_runs_too(folder):
    next(folder.glob("results/nodes/count/*")).unlink()
    (folder / "results/logs/tables/e.log").unlink()
    assert jobs_in(snakemake_here(folder, "-n", "results/tables/e.md"))["tables"] == 1


def test_forcing_a_rule_runs_all_that_follows_it(folder):
    assert computed(snakemake_here(folder, "-n", "--forcerun", "read")).keys() == set(COMPUTING)


def test_a_librarys_version_changes_the_codes_but_not_that_of_download(monkeypatch):
    before, version = code.code_versions(DigestCache()), code.version
    monkeypatch.setattr(code, "version", lambda name: "0" if name == "pystemmer" else version(name))
    after = code.code_versions(DigestCache())
    assert [rule for rule in code.RULES if before[rule] == after[rule]] == ["download"]


def test_every_module_that_a_stage_imports_is_in_its_version():
    graph = grimp.build_graph("reviewfit", exclude_type_checking_imports=True, cache_dir=None)
    covered = set()
    for level in code.LEVELS:
        for file in code.source_files(level):
            parts = file.relative_to(code.PACKAGE.parent).with_suffix("").parts
            covered.add(".".join(parts).removesuffix(".__init__"))
        for rule in level.rules.split():
            assert graph.find_upstream_modules(f"reviewfit.workflow.stages.{rule}") <= covered, rule
    stages = {path.stem for path in (code.PACKAGE / "workflow/stages").glob("[!_]*.py")}
    assert stages == set(code.RULES)
