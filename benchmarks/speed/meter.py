"""Time a command and watch the memory of all its processes. Linux only.

python benchmarks/speed/meter.py COMMAND...
"""

import os
import re
import select
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import pandas as pd
import psutil

QUIET = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}


class Cost(NamedTuple):
    seconds: float
    resident_gb: float  # the sum over all processes; a file that two of them map counts twice
    shared_once_gb: float  # the same with each page counted once (PSS), sampled less often
    private_gb: float  # the most that any one process held, without mapped files


def measure(command, watch=lambda: None, **options):
    """Run a command and return its cost. `watch` is called five times a second."""
    started, resident, once, private, ticks = time.perf_counter(), 0, 0, 0, 0
    with subprocess.Popen(command, **options) as process:
        ended = os.pidfd_open(process.pid)
        while process.poll() is None:
            family, ticks = _family(process.pid), ticks + 1
            sizes = [process_sizes(member.pid, "status") for member in family]
            if ticks % 5 == 0:  # the kernel walks every page for this
                once = max(
                    once, sum(process_sizes(m.pid, "smaps_rollup").get("Pss", 0) for m in family)
                )
            resident = max(resident, sum(size.get("VmRSS", 0) for size in sizes))
            private = max([private, *(size.get("RssAnon", 0) for size in sizes)])
            watch()
            select.select([ended], [], [], 0.2)  # unlike `wait`, it returns the moment that it ends
        os.close(ended)
    if process.returncode:
        sys.exit(f"This command failed: {command}")
    return Cost(
        time.perf_counter() - started, *(kb * 1024 / 1e9 for kb in (resident, once, private))
    )


def timed(function, *arguments):
    started = time.perf_counter()
    result = function(*arguments)
    return time.perf_counter() - started, result


def print_jobs(folder, data):
    """Where a study's time, memory and disk went."""
    jobs = pd.read_csv(folder / "results/timings.csv").groupby("rule", sort=False)
    print("  job seconds:", jobs.seconds.sum().round(1).to_dict())
    print("  largest job, MB:", jobs.peak_memory_mb.max().nlargest(8).to_dict())
    stored = {
        rule.name: round(sum(file.stat().st_size for file in rule.iterdir()) / 1e6)
        for rule in (folder / "results/nodes").iterdir()
    }
    size, large = data.stat().st_size / 1e6, {rule: mb for rule, mb in stored.items() if mb}
    print(f"  nodes/ is {sum(stored.values()) / size:.1f} times {size:.0f} MB:", large, flush=True)


def _family(pid):
    with suppress(psutil.Error):
        return [psutil.Process(pid), *psutil.Process(pid).children(recursive=True)]
    return []


def process_sizes(pid, file):
    with suppress(OSError):
        status = Path(f"/proc/{pid}/{file}").read_text()
        return {name: int(size) for name, size in re.findall(r"(\w+):\s+(\d+) kB", status)}
    return {}


if __name__ == "__main__":
    print(measure(sys.argv[1:]))
