"""The private parts of Snakemake that workflow/engine/internals.py uses are still there."""

import ast
import importlib.metadata
import inspect
import operator
import re
import tomllib

import pytest
from snakemake import cli
from snakemake.dag import DAG
from snakemake.workflow import Workflow
from studies import ROOT, opinionated, small_study, snakemake_here, write_config

from reviewfit.workflow.engine import internals

ADVICE = "Snakemake has changed. Update internals.py, and the bound in pyproject.toml."
PUBLIC_MODULES = {"api", "exceptions", "io", "iocontainers", "logging", "settings"}
# The attributes of `workflow` that internals.py reads or calls.
ATTRIBUTES = """
    config_settings.config config_settings.config_args config_settings.configfiles configfiles
    dag.forcefiles dag.forcerules dag.jobs dag.needrun_jobs dag.set_until_jobs dag.targetjobs
    dag.targetfiles dag.untilfiles dag.untilrules dryrun executor_plugin global_resources
    is_main_process
    local_exec localrules modifier.globals modifier.is_main_snakefile non_local_exec
    register_envvars register_resource remote_exec rerun_triggers resource_settings.cores rules
    scheduler.get_executor scheduler.job_rate_limiter storage_registry.default_storage_provider
    storage_settings.default_storage_prefix storage_settings.shared_fs_usage touch
"""


def test_the_bound_is_the_installed_minor_version():
    major, minor = map(int, importlib.metadata.version("snakemake").split(".")[:2])
    dependencies = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["dependencies"]
    assert f"snakemake>={major}.{minor},<{major}.{minor + 1}" in dependencies


def test_a_running_workflow_has_every_attribute_that_is_used(tmp_path, monkeypatch):
    missing = []

    def check(state):
        workflow = state._workflow
        executor = workflow.scheduler.get_executor(next(workflow.dag.needrun_jobs()))
        owners = [(workflow, ATTRIBUTES), (executor, "use_threads")]
        owners.append(
            (workflow.get_rule("fit"), "snakefile lineno module_globals input output log")
        )
        owners.append((cli, "parse_args args_to_api get_argument_parser"))
        for owner, names in owners:
            for name in names.split():
                try:
                    operator.attrgetter(name)(owner)
                except AttributeError:
                    missing.append(name)
        missing.append("checked")
        executor.use_threads = True

    monkeypatch.setattr(internals.WorkflowState, "run_jobs_in_threads", check)
    opinionated(tmp_path / "r.csv")
    write_config(tmp_path, small_study())
    snakemake_here(tmp_path, "--until", "study")
    assert missing == ["checked"], ADVICE


def test_the_list_of_attributes_is_complete():
    used = set(re.findall(r"\b_?workflow\.(\w+)", inspect.getsource(internals)))
    listed = {name.partition(".")[0] for name in ATTRIBUTES.split()}
    assert used - {"folder", "plan", "stages"} == listed


@pytest.mark.parametrize(
    ("function", "expected"),
    [
        (DAG.update_needrun, "self.forcefiles.isdisjoint"),
        (DAG.init, "self.set_until_jobs()"),
        (DAG.update_checkpoint_dependencies, "self.set_until_jobs()"),
        (Workflow.execute, "self._onstart("),
    ],
)
def test_snakemake_still_reads_what_is_set(function, expected):
    """Setting an attribute that Snakemake no longer reads would fail silently."""
    assert expected in inspect.getsource(function), ADVICE


def test_no_other_module_uses_private_parts():
    for path in (ROOT / "src/reviewfit/workflow/engine").glob("*.py"):
        for node in ast.walk(ast.parse(path.read_text())):
            if path.name != "internals.py" and isinstance(node, ast.ImportFrom):
                package, module, *_ = [*node.module.split("."), ""]
                is_public = module in PUBLIC_MODULES and all(n.name[0] != "_" for n in node.names)
                assert package != "snakemake" or is_public, f"{path.name} imports {node.module}"
