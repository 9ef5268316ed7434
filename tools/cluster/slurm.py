"""`make test-slurm`: a sharded study on two SLURM nodes gives the numbers of a local run.

On the way, SLURM kills one job for its memory, and one node is switched off under another job.
It needs root, and Debian's slurmctld, slurmd, slurm-client, munge and iproute2.
"""

import os
import re
import shutil
import socket
import sys
import time
from collections import Counter, namedtuple
from pathlib import Path

from harness import (
    ROOT,
    RUN_SECONDS,
    SNAKEMAKE,
    call,
    isolated,
    local_summary,
    require,
    running,
    wait_for,
    write_study,
)

CONTROLLER = "192.0.2.1"  # the block that is set aside for examples, on a bridge of our own
NODES = {"node1": "192.0.2.11", "node2": "192.0.2.12"}
STUDY = {
    "datasets": {"reviews": {"path": "reviews.jsonl", "shards": 2}},
    "experiments": {"exact": {"features": [50, 200]}},
    "figures": {"formats": "svg"},
}
HUNGRY, INTERRUPTED = "selection", "fit"  # the rules that meet the two faults
# This cluster has no accounts and no database, and its jobs take seconds.
ON_SLURM = (
    "--slurm-status-command squeue --slurm-no-account --default-resources slurm_partition=test "
    "--slurm-init-seconds-before-status-checks 2 --seconds-between-status-checks 2"
)

Job = namedtuple("Job", "id state node memory comment")


def configuration(folder):
    settings = {
        "ClusterName": "reviewfit",
        "SlurmctldHost": f"{socket.gethostname().partition('.')[0]}({CONTROLLER})",
        "SlurmUser": "root",
        "AuthInfo": f"socket={folder}/munge",
        "StateSaveLocation": folder / "state",
        "SlurmctldPidFile": folder / "slurmctld.pid",
        "SlurmdSpoolDir": folder / "%n",
        "SlurmdPidFile": folder / "%n.pid",
        "SlurmdTimeout": 15,  # seconds of silence, after which a node is down
        "MailProg": shutil.which("true"),
        "SelectType": "select/cons_tres",
        "SelectTypeParameters": "CR_CPU_Memory",
        "SlurmdParameters": "config_overrides",
        "SchedulerParameters": "batch_sched_delay=0",
        "MinJobAge": 3600,  # without a database, squeue is the only record of finished jobs
        # Without control groups, SLURM looks at each job's memory once a second.
        "ProctrackType": "proctrack/linuxproc",
        "JobAcctGatherType": "jobacct_gather/linux",
        "JobAcctGatherFrequency": 1,
        "JobAcctGatherParams": "OverMemoryKill",
        "NodeName": f"{','.join(NODES)} NodeAddr={','.join(NODES.values())} CPUs=2 RealMemory=8000",
        "PartitionName": "test Nodes=ALL Default=YES LLN=YES",  # a job goes to the idlest node
    }
    return "".join(f"{key}={value}\n" for key, value in settings.items())


def start_cluster(folder, stack):
    """Returns each node's process."""
    folder.chmod(0o755)
    for name in ("etc", "state", *NODES):
        (folder / name).mkdir()
    (folder / "etc/slurm.conf").write_text(configuration(folder))
    call(f"mount --bind {folder}/etc /etc/slurm")  # jobs do not inherit SLURM_CONF
    call("ip link add name switch up type bridge")
    call(f"ip address add {CONTROLLER}/24 dev switch")
    call(f"mungekey --create --keyfile {folder}/key")
    files = {"key-file": "key", "socket": "munge", "pid-file": "pid", "seed-file": "seed"}
    munged = ["munged", "--foreground", *(f"--{key}={folder / own}" for key, own in files.items())]
    stack.enter_context(running(munged, folder / "munged.log"))
    wait_for((folder / "munge").exists, "munged")
    stack.enter_context(running(["slurmctld", "-D"], folder / "slurmctld.log"))
    nodes = {name: start_node(name, folder, stack) for name in NODES}
    wait_for(lambda: call("sinfo --noheader --format %T").split() == ["idle"], "the nodes")
    return nodes


def start_node(name, folder, stack):
    """It has its own network, name and processes, which all end when this one is killed."""
    boot = (
        f"ip link add name eth0 up type veth peer name {name} netns {os.getpid()} && "
        f"ip address add {NODES[name]}/24 dev eth0 && ip link set lo up && hostname {name} && "
        f"exec unshare --pid --mount-proc --kill-child sh -c 'slurmd -D -N {name} & wait'"
    )
    command = ["unshare", "--net", "--uts", "sh", "-c", boot]
    process = stack.enter_context(running(command, folder / f"{name}.log"))
    wait_for(lambda: f"{name}@" in call("ip -brief link"), f"the cable of {name}")
    call(f"ip link set dev {name} up master switch")
    return process


def jobs(rule=None):
    """All that were submitted so far, in that order."""
    lines = call("squeue --noheader --states all --sort i --format %i|%T|%N|%m|%k").splitlines()
    listed = [Job(*line.split("|")) for line in lines]
    return [job for job in listed if not rule or job.comment.startswith(f"rule_{rule}_")]


def run_with_faults(study, nodes):
    """Returns the job whose node was switched off."""
    ballast = f"{sys.executable} {Path(__file__).with_name('ballast.py')} {HUNGRY} ballast.txt"
    command = [*SNAKEMAKE, "-s", ROOT / "Snakefile", *ON_SLURM.split()]
    command += ["--workflow-profile", ROOT / "workflow/profiles/slurm"]
    command += ["--precommand", f"{{ {ballast} & }}"]
    with running(command, study / "run.log", cwd=study) as run:

        def at_work():
            require(run.poll() is None, f"The run ended early: see {study / 'run.log'}.")
            steps = call("squeue --noheader --steps --format %i").split()
            return next((job for job in jobs(INTERRUPTED) if f"{job.id}.0" in steps), None)

        victim = wait_for(at_work, f"a job of `{INTERRUPTED}`", RUN_SECONDS)
        nodes[victim.node].kill()
        print(f"Switched off {victim.node} under job {victim.id}.")
        require(run.wait(RUN_SECONDS) == 0, f"The run failed: see {study / 'run.log'}.")
    return victim


def check_nodes(victim):
    done = Counter(job.node for job in jobs() if job.state == "COMPLETED")
    require(done.keys() == NODES.keys(), f"A node completed no job: {done}.")
    tries = [job for job in jobs() if job.comment == victim.comment]
    states = [job.state for job in tries]
    require(states == ["NODE_FAIL", "COMPLETED"], f"The stopped job's tries were {tries}.")
    print(f"Its next try completed on {tries[1].node}. Completed jobs: {dict(done)}.")


def check_memory(study):
    tries = jobs(HUNGRY)
    require(len(tries) == 2 and tries[1].state == "COMPLETED", f"`{HUNGRY}` had the tries {tries}.")
    (log,) = study.glob(f".snakemake/slurm_logs/**/{tries[0].id}.log")
    require("exceeded memory limit" in log.read_text().lower(), f"{log} tells of no kill.")
    first, second = (int(job.memory.removesuffix("M")) for job in tries)
    require(second == 2 * first, f"`{HUNGRY}` asked for {first} MB, then for {second}.")
    print(f"`{HUNGRY}` was killed at {first} MB, and completed with {second}.")


def check_allocation(study):
    """A local run inside a job keeps to that job's share of the node."""
    inside = f"{sys.executable} -m reviewfit run --verbose --until study"
    options = [
        "--wait",
        "--cpus-per-task=1",
        "--mem=1000",
        f"--chdir={study}",
        "--output=inside.log",
    ]
    call(["sbatch", *options, "--wrap", inside])
    log = (study / "inside.log").read_text()
    given = re.findall(r"Provided (?:cores: |resources: mem_mb=)\D*(\d+)", log)
    require(given == ["1", "891"], f"In 1 core and 1,000 MiB, a run took {given}.")
    print("A local run in a job of 1 core and 1,000 MiB took 1 core and 891 MB.")


def check(folder, stack):
    study = write_study(folder / "study", STUDY)
    expected = local_summary(study)
    nodes = start_cluster(folder, stack)
    started = time.monotonic()
    victim = run_with_faults(study, nodes)
    print(f"{len(jobs())} SLURM jobs took {time.monotonic() - started:.0f} s.")
    check_nodes(victim)
    check_memory(study)
    failed = [job for job in jobs() if job.state != "COMPLETED"]
    require(len(failed) == 2, f"Other jobs failed too: {failed}.")
    require((study / "results/summary.csv").read_bytes() == expected, "The summaries differ.")
    print("summary.csv is that of a local run, byte for byte.")
    check_allocation(write_study(folder / "inside", STUDY))


if __name__ == "__main__":
    require(os.geteuid() == 0, "SLURM's daemons need root.")
    isolated(check, ["slurmd", "slurmctld", "sbatch", "munged"])
