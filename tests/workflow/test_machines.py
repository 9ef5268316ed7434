"""What jobs ask for, here and on a cluster. tools/cluster/ runs them on real ones."""

import os
import shutil
from types import SimpleNamespace

import psutil
import pytest
from snakemake.exceptions import WorkflowError
from snakemake.workflow import Workflow
from studies import loaded_workflow, opinionated, small_study

from reviewfit.workflow.plan import machine

GB = 10**9
V1_UNLIMITED = str(2**63 - 4096)


@pytest.fixture
def host(tmp_path, monkeypatch):
    """64 cores and 100 GB. Call it to put the process into an allocation."""
    monkeypatch.setattr(os, "environ", {k: v for k, v in os.environ.items() if "SLURM" not in k})
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: range(64), raising=False)
    monkeypatch.setattr(psutil, "virtual_memory", lambda: SimpleNamespace(total=100 * GB))
    monkeypatch.setattr(machine, "_MEMBERSHIP", tmp_path / "own")
    monkeypatch.setattr(machine, "_GROUPS", tmp_path / "groups")

    def allocate(own_groups="", files=(), **slurm):
        os.environ.update({f"SLURM_{name}": str(value) for name, value in slurm.items()})
        (tmp_path / "own").write_text(own_groups)
        for name, text in dict(files).items():
            (tmp_path / "groups" / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / "groups" / name).write_text(f"{text}\n")

    return allocate


def test_a_machine_without_control_groups_is_used_whole(host):
    assert (machine.cores(), machine.usable_megabytes()) == (64, 85_000)


@pytest.mark.parametrize(
    ("variables", "cores", "megabytes"),
    [
        ({"CPUS_ON_NODE": 4, "MEM_PER_NODE": 1000}, 4, 891),
        ({"CPUS_ON_NODE": 4, "MEM_PER_CPU": 250}, 4, 891),
        ({"CPUS_ON_NODE": 128, "MEM_PER_NODE": 0}, 64, 85_000),
        ({"CPUS_ON_NODE": "", "MEM_PER_NODE": "lots", "MEM_PER_CPU": 250}, 64, 85_000),
    ],
)
def test_a_run_keeps_to_its_slurm_job(host, variables, cores, megabytes):
    host(**variables)
    assert (machine.cores(), machine.usable_megabytes()) == (cores, megabytes)


@pytest.mark.parametrize(
    ("own", "files"),
    [
        pytest.param(
            "0::/job/step/task\n",
            {
                "job/memory.max": 2 * GB,
                "job/step/memory.max": 9 * GB,
                "job/step/task/memory.max": "max",
                "job/step/cpu.max": "250000 100000",
                "job/step/task/cpu.max": "max 100000",
                "other/memory.max": GB,
            },
            id="version 2",
        ),
        pytest.param(
            "4:memory:/job/step\n3:cpuset:/other\n2:cpu,cpuacct:/job\n0::/\n",
            {
                "memory/job/memory.limit_in_bytes": 2 * GB,
                "memory/job/step/memory.limit_in_bytes": V1_UNLIMITED,
                "memory/other/memory.limit_in_bytes": GB,
                "cpu,cpuacct/cpu.cfs_quota_us": -1,
                "cpu,cpuacct/cpu.cfs_period_us": 100000,
                "cpu,cpuacct/job/cpu.cfs_quota_us": 300000,
                "cpu,cpuacct/job/cpu.cfs_period_us": 100000,
            },
            id="version 1",
        ),
        pytest.param(
            "4:memory:/docker/a1\n2:cpu:/docker/a1\n",
            {
                "memory/memory.limit_in_bytes": 2 * GB,
                "cpu/cpu.cfs_quota_us": 300000,
                "cpu/cpu.cfs_period_us": 100000,
            },
            id="a container that sees only its own group",
        ),
    ],
)
def test_a_run_keeps_to_the_tightest_group_above_it(host, own, files):
    host(own, files)
    assert (machine.cores(), machine.usable_megabytes()) == (3, 1700)


def fit_asks(folder, attempts=(1,)):
    """On each try, for a fit on 30 MB of text."""
    with (folder / "r.csv").open("wb") as file:
        file.truncate(30 * 10**6)
    with loaded_workflow(folder, small_study()) as workflow:
        workflow._prepare_dag(forceall=False, ignore_incomplete=True, lock_warn_only=True)
        (name,) = (
            name for rule, name in workflow.globals["study"]._schedule.nodes if rule == "fit"
        )
        return [workflow.get_rule("fit").expand_resources({"node": name}, [], n) for n in attempts]


def test_a_cluster_job_asks_for_twice_as_much_on_each_try_whatever_submits_it(
    host, tmp_path, monkeypatch
):
    host(CPUS_ON_NODE=1, MEM_PER_NODE=100)
    monkeypatch.setattr(Workflow, "local_exec", False)
    tries = fit_asks(tmp_path, attempts=(1, 2, 3))
    assert tries[0].mem_mb > 100
    for name, growth in {"mem_mb": [1, 2, 4], "runtime": [1, 2, 4], "disk_mb": [1, 1, 1]}.items():
        assert [one[name] / tries[0][name] for one in tries] == growth
    assert [one["_cores"] for one in tries] == [8, 8, 8]


def test_a_cluster_job_uses_the_threads_that_were_asked_for_it(host, tmp_path, monkeypatch):
    host(CPUS_ON_NODE=2)
    monkeypatch.setattr(Workflow, "remote_exec", True)
    assert fit_asks(tmp_path)[0]["_cores"] == 8


def test_a_local_job_asks_for_more_up_to_what_the_allocation_has(host, tmp_path):
    host(CPUS_ON_NODE=3, MEM_PER_NODE=10_000)
    first, second, tenth = fit_asks(tmp_path, attempts=(1, 2, 10))
    assert (first["_cores"], second.mem_mb, tenth.mem_mb) == (3, 2 * first.mem_mb, 8912)


@pytest.mark.skipif(not shutil.which("rsync"), reason="the storage plugin needs rsync")
def test_a_job_that_cannot_see_the_data_gets_the_plan_from_the_storage(host, tmp_path, monkeypatch):
    storage = {"default_storage_provider": "fs", "default_storage_prefix": f"{tmp_path}/far"}
    opinionated(tmp_path / "r.csv")
    (job := tmp_path / "job").mkdir()
    with loaded_workflow(tmp_path, small_study(), **storage) as workflow:
        study = workflow.globals["study"]
        study._schedule._send_plan()
    monkeypatch.setattr(Workflow, "is_main_process", False)
    with loaded_workflow(job, small_study(), **storage) as workflow:
        assert workflow.globals["study"]._schedule.nodes == study._schedule.nodes
    (plan,) = (tmp_path / "far/results/nodes/plan").iterdir()
    plan.write_bytes(plan.read_bytes()[:-1])
    with (
        pytest.raises(WorkflowError, match="gone or changed"),
        loaded_workflow(job, small_study(), **storage),
    ):
        pass
