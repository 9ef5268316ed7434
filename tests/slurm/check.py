"""`make test-slurm`: the default study gives the same numbers through SLURM as on this machine.

It starts a one-node cluster in network and mount namespaces of its own, so it needs root, and
Debian's slurmctld, slurmd, slurm-client, munge and iproute2.
"""

import os
import shutil
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
SNAKEMAKE = [sys.executable, "-m", "snakemake", "-s", str(ROOT / "Snakefile")]
ON_SLURM = (
    "--slurm-status-command squeue --slurm-no-account --default-resources slurm_partition=test "
    "--slurm-init-seconds-before-status-checks 2 --seconds-between-status-checks 2"
)


def configuration(folder):
    host = socket.gethostname().partition(".")[0]
    settings = {
        "ClusterName": "reviewfit",
        "SlurmctldHost": f"{host}(127.0.0.1)",
        "SlurmUser": "root",
        "AuthInfo": f"socket={folder}/munge",
        **{key: folder / key for key in ("StateSaveLocation", "SlurmdSpoolDir")},
        **{key: folder / key for key in ("SlurmctldPidFile", "SlurmdPidFile")},
        "ProctrackType": "proctrack/linuxproc",  # no cgroups
        "MailProg": shutil.which("true"),
        "SelectType": "select/cons_tres",
        "SelectTypeParameters": "CR_CPU_Memory",
        "SlurmdParameters": "config_overrides",
        "MinJobAge": 3600,  # without a database, squeue is the only record of finished jobs
        "NodeName": f"{host} NodeAddr=127.0.0.1 CPUs=2 RealMemory=8000",
        "PartitionName": "test Nodes=ALL Default=YES",
    }
    return "".join(f"{key}={value}\n" for key, value in settings.items())


def wait_until(ready, what):
    for _ in range(60):
        if ready():
            return
        time.sleep(0.5)
    sys.exit(f"{what} did not start.")


def output(command):
    return subprocess.run(command.split(), capture_output=True, text=True).stdout


def start_cluster(folder, stack):
    def daemon(*command):
        log = stack.enter_context((folder / f"{command[0]}.log").open("w"))
        process = stack.enter_context(subprocess.Popen(command, stdout=log, stderr=log))
        stack.callback(process.terminate)

    folder.chmod(0o755)
    for name in ("etc", "StateSaveLocation", "SlurmdSpoolDir"):
        (folder / name).mkdir()
    (folder / "etc/slurm.conf").write_text(configuration(folder))
    for command in (
        "ip link set lo up",
        "ip address add 127.0.0.2/8 dev lo",  # name look-ups want an address besides 127.0.0.1
        f"mount --bind {folder}/etc /etc/slurm",  # jobs do not inherit SLURM_CONF
        f"mungekey --create --keyfile {folder}/key",
    ):
        subprocess.run(command.split(), check=True)
    files = {"key-file": "key", "socket": "munge", "pid-file": "pid", "seed-file": "seed"}
    daemon("munged", "--foreground", *(f"--{key}={folder / name}" for key, name in files.items()))
    wait_until((folder / "munge").exists, "munged")
    daemon("slurmctld", "-D")
    daemon("slurmd", "-D")
    wait_until(lambda: output("sinfo --noheader --format %T").strip() == "idle", "SLURM")


def main():
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        start_cluster(folder, stack)
        profile = ["--workflow-profile", str(ROOT / "workflow/profiles/slurm"), *ON_SLURM.split()]
        for name, options in (("local", ["-j", "2"]), ("cluster", profile)):
            (folder / name).mkdir()
            subprocess.run([*SNAKEMAKE, *options], cwd=folder / name, check=True)
        states = output("squeue --noheader --states all --format %T").split()
        local, cluster = (folder / name / "results/summary.csv" for name in ("local", "cluster"))
        if set(states) != {"COMPLETED"} or local.read_bytes() != cluster.read_bytes():
            sys.exit(f"The runs differ, or a job did not complete: {states}")
        print(f"{len(states)} SLURM jobs gave the summary.csv of a local run, byte for byte.")


if __name__ == "__main__":
    if sys.argv[1:] == ["--inside"]:
        main()
    elif os.geteuid() or not all(
        map(shutil.which, ("slurmd", "slurmctld", "sbatch", "munged", "ip"))
    ):
        sys.exit(__doc__)
    else:
        os.execvp("unshare", ["unshare", "--net", "--mount", sys.executable, __file__, "--inside"])
