"""The rules as another workflow uses them. The Snakefiles are those of docs/extending.md."""

import contextlib
import re
import shutil
import subprocess
import tarfile
from pathlib import Path

import pandas as pd
import pytest
import yaml
from snakemake.api import SnakemakeApi
from snakemake.exceptions import WorkflowError
from snakemake.settings.types import OutputSettings, ResourceSettings
from studies import (
    ONE_FORMAT,
    ROOT,
    computed,
    contents,
    jobs_in,
    loaded_workflow,
    opinionated,
    small_study,
    snakemake_here,
    summary_of,
    write_config,
)

import reviewfit
from reviewfit.workflow.plan.table import STAGES

pytestmark = pytest.mark.usefixtures("no_figures")

PAGE = (ROOT / "docs/extending.md").read_text().replace("path/to/reviewfit", str(ROOT))
MODULE, MAKES_DATA, OVERRIDE, READS_MODELS = re.findall(r"```snakemake\n(.*?)```", PAGE, re.DOTALL)
(CONFIG,) = re.findall(r"```yaml\n(.*?)```", PAGE, re.DOTALL)


def workflow_in(folder, *parts, config=CONFIG):
    opinionated(folder / "export.csv")
    (folder / "config.yaml").write_text(config + yaml.safe_dump(ONE_FORMAT))
    (folder / "Snakefile").write_text("\n\n".join(parts))


@pytest.fixture(scope="module")
def parent(tmp_path_factory):
    folder = tmp_path_factory.mktemp("parent")
    workflow_in(folder, MODULE, MAKES_DATA, OVERRIDE, READS_MODELS)
    return folder, snakemake_here(folder, "all", "sizes", root=folder)


def test_one_run_makes_the_data_and_the_study_and_a_second_does_nothing(parent):
    folder, printed = parent
    assert jobs_in(printed)["fit"] == 2
    assert summary_of(folder / "study").auc.min() > 0.8
    assert (folder / "study/report.html").is_file()
    assert "Nothing to be done" in snakemake_here(folder, "all", "sizes", root=folder)


def test_an_overridden_output_is_written_there_and_read_from_there(parent):
    folder, _ = parent
    assert not (folder / "study/models").exists()
    models = {(folder / "study" / path).resolve() for path in summary_of(folder / "study").model}
    assert models == {path.resolve() for path in (folder / "shelf").iterdir()}
    assert reviewfit.results(folder / "study").best.predict(["good", "bad"]).argmax() == 0


def test_a_rule_of_the_users_reads_every_model_and_a_key_of_their_own(parent):
    folder, _ = parent
    sizes = pd.read_csv(folder / "sizes.csv", sep=";")
    assert sizes.terms.tolist() == summary_of(folder / "study").n_features.tolist()


def test_the_parents_memory_is_not_capped(parent):
    assert "Provided resources" not in parent[1]


def test_new_generated_data_gives_new_models_and_the_same_data_refits_nothing(parent, tmp_path):
    folder = shutil.copytree(parent[0], tmp_path / "copy")
    models, until = contents(folder / "shelf"), ("--until", "reviewfit_summary")
    printed = snakemake_here(folder, "--forcerun", "unpack_reviews", *until, root=folder)
    assert (jobs_in(printed)["hash_data"], computed(printed)) == (1, {})
    opinionated(folder / "export.csv", 230)
    assert computed(snakemake_here(folder, *until, root=folder))["fit"] == 2
    assert models.items() < contents(folder / "shelf").items()
    assert not {Path(model).name for model in summary_of(folder / "study").model} & {
        p.name for p in models
    }


def test_without_the_hooks_each_job_still_runs(tmp_path):
    workflow_in(tmp_path, MODULE.partition("onstart:")[0], MAKES_DATA)
    snakemake_here(tmp_path, "--until", "reviewfit_read", root=tmp_path)
    assert len(list(tmp_path.glob("study/nodes/read/*"))) == 2


def test_an_override_that_lacks_an_output_is_told_which(tmp_path):
    override = (
        "use rule tables from reviewfit as reviewfit_tables with:\n    output: csv='t/{node}.csv'"
    )
    workflow_in(tmp_path, MODULE, MAKES_DATA, override, config=CONFIG.replace(", 50]", "]"))
    assert "no output named `md`" in snakemake_here(tmp_path, root=tmp_path, fails=True)


def test_a_bad_config_is_an_exception_that_the_parent_can_catch(tmp_path):
    workflow_in(tmp_path, MODULE, config=CONFIG.replace("features", "featurs"))
    with (
        contextlib.chdir(tmp_path),
        pytest.raises(WorkflowError, match="Did you mean `features`"),
        SnakemakeApi(OutputSettings(enable_file_logging=False)) as api,
    ):
        api.workflow(ResourceSettings()).dag()


def test_a_module_without_a_config_does_not_run_the_checkouts_study(tmp_path):
    module = MODULE.replace('configfile: "config.yaml"', "")
    (tmp_path / "Snakefile").write_text(module)
    assert re.search("Error: .*`datasets`", snakemake_here(tmp_path, root=tmp_path, fails=True))


@pytest.mark.skipif(not shutil.which("rsync"), reason="the storage plugin needs rsync")
def test_results_in_remote_storage_open_there(tmp_path):
    opinionated(tmp_path / "r.csv")
    write_config(tmp_path, small_study())
    storage = ["--default-storage-provider", "fs", "--default-storage-prefix", f"{tmp_path}/far"]
    snakemake_here(tmp_path, "--until", "summary", *storage)
    assert not (tmp_path / "results/models").exists()
    assert reviewfit.results(tmp_path / "far/results").best.predict(["good", "bad"]).argmax() == 0
    assert jobs_in(snakemake_here(tmp_path, "--until", "summary", *storage)) == {}


def test_a_study_can_be_archived(folder):
    subprocess.run(["git", "init", "--quiet"], cwd=folder, check=True)
    snakemake_here(folder, "--archive", "study.tar")
    with tarfile.open(folder / "study.tar") as archive:
        assert "r.csv" in archive.getnames()


def test_no_rule_needs_conda_or_a_container(folder):
    with loaded_workflow(folder, small_study()) as workflow:
        software = {rule.name: (rule.conda_env, rule.container_img) for rule in workflow.rules}
    assert software == dict.fromkeys(["all", *STAGES], (None, None))
