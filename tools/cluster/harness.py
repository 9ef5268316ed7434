"""What the cluster checks share: a private network, servers, and runs of the workflow."""

import os
import shutil
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack, contextmanager
from pathlib import Path

import yaml

import reviewfit

ROOT = Path(__file__).resolve().parents[2]
SNAKEMAKE = [sys.executable, "-m", "snakemake"]
RUN_SECONDS = 1800


def isolated(check, needs, *unshare):
    """Run `check(folder, stack)` in namespaces of its own, which no packet or process leaves."""
    if sys.argv[1:] != ["--inside"]:
        if missing := [name for name in ("unshare", "ip", *needs) if not shutil.which(name)]:
            sys.exit(f"This check needs {', '.join(missing)}: see docs/clusters.md.")
        own = ["--net", "--mount", "--pid", "--mount-proc", "--kill-child", *unshare]
        os.execvp("unshare", ["unshare", *own, sys.executable, "-u", sys.argv[0], "--inside"])
    call("ip link set lo up")
    folder = Path(tempfile.mkdtemp(prefix="reviewfit-"))
    print(f"Working in {folder}, which is kept if the check fails.")
    with ExitStack() as stack:
        check(folder, stack)
    shutil.rmtree(folder)


def call(command):
    """What it printed."""
    words = command.split() if isinstance(command, str) else command
    return subprocess.run(words, stdout=subprocess.PIPE, text=True, check=True, timeout=120).stdout


@contextmanager
def running(command, log, **options):
    """A process in the background, which ends with the block."""
    with (
        log.open("w") as file,
        subprocess.Popen(command, stdout=file, stderr=file, **options) as process,
    ):
        try:
            yield process
        finally:
            process.kill()


def wait_for(find, what, seconds=60):
    """The first thing that `find` returns."""
    deadline = time.monotonic() + seconds
    while not (found := find()):
        require(time.monotonic() < deadline, f"Waited {seconds} s for {what}.")
        time.sleep(0.2)
    return found


def require(condition, complaint):
    if not condition:
        sys.exit(f"FAILED: {complaint}")


def write_study(folder, config):
    """A working folder with a config, and with synthetic reviews in a file."""
    folder.mkdir()
    (folder / "config.yaml").write_text(yaml.safe_dump(config, sort_keys=False))
    reviewfit.sample().to_json(folder / "reviews.jsonl", orient="records", lines=True)
    return folder


def local_summary(study):
    """The summary.csv of a run on this machine alone, in a copy of the working folder."""
    copy = shutil.copytree(study, study.with_name(f"{study.name}-local"))
    command = [*SNAKEMAKE, "-s", ROOT / "Snakefile", "-j", "2", "--until", "summary"]
    with running(command, copy / "run.log", cwd=copy) as run:
        require(run.wait(RUN_SECONDS) == 0, f"The local run failed: see {copy / 'run.log'}.")
    return (copy / "results/summary.csv").read_bytes()
