"""One tuned fit on many synthetic reviews: in memory, on Dask workers, and short of memory.

python benchmarks/speed/scale.py FOLDER [--reviews N] [--only NAME...]

FOLDER keeps the reviews and the results between calls, and needs 4 kB for each review. Linux only.
`capped` needs the right to create a control group, which limits the page cache too.
"""

import argparse
import os
import re
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pandas as pd
import psutil
import yaml
from meter import measure, print_jobs, process_sizes

import reviewfit

HERE = Path(__file__).resolve().parent
RUN = [sys.executable, "-m", "reviewfit", "run", "--configfile", "config.yaml"]
FIT_AGAIN = [*RUN, "--forcerun", "fit", "--until", "fit"]
WORKERS = 2


def last_fit(folder):
    """Return the fit's seconds and its model's weights."""
    (log,) = folder.glob("results/logs/fit/*.log")
    seconds = float(re.search(r'"seconds": ([\d.]+)', log.read_text())[1])
    return seconds, reviewfit.load(folder / f"results/models/{log.stem}.arrow").weights


def count_files(folder):
    return list(folder.glob("results/nodes/count/*.arrow"))


def evict(files):
    """Remove files from the page cache."""
    os.sync()
    for path in files:
        with path.open("rb") as file:
            os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)


def whole_study(folder):
    cost = measure(RUN, cwd=folder)
    summary = pd.read_csv(folder / "results/summary.csv").iloc[0]
    print(f"study: {cost.seconds:.0f} s, {cost.private_gb:.2f} GB in the largest process")
    print(" ", summary[["n_train", "n_features", "iterations", "lambda_value", "auc"]].to_dict())
    print_jobs(folder, folder / "reviews.jsonl")


def in_memory(folder):
    cost = measure(FIT_AGAIN, cwd=folder)
    seconds, weights = last_fit(folder)
    print(f"in memory: fit {seconds:.0f} s, {cost.private_gb:.2f} GB besides the mapped counts")
    return seconds, weights


def on_dask(folder):
    """The traffic is all that crosses the loopback interface, to and from the scheduler too."""
    from distributed import Client, LocalCluster

    options = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "memory_limit": 0}
    with (
        LocalCluster(n_workers=WORKERS, threads_per_worker=1, **options) as cluster,
        Client(cluster) as client,
    ):
        pids, peaks, traffic = list(client.run(os.getpid).values()), {}, {}
        log, first = folder / "dask.log", loopback_bytes()

        def watch():
            for sizes in (process_sizes(pid, "status") for pid in pids):
                for name in ("RssAnon", "VmRSS"):
                    peaks[name] = max(peaks.get(name, 0), sizes.get(name, 0) * 1024 / 1e9)
            for iteration in re.findall(r"iteration (\d+)", log.read_text()):
                traffic.setdefault(int(iteration), loopback_bytes())

        with log.open("w") as file:
            command = [*FIT_AGAIN, "--config", f"dask={cluster.scheduler_address}"]
            cost = measure(command, watch, cwd=folder, stderr=file)
    seconds, weights = last_fit(folder)
    print(
        f"on {WORKERS} Dask workers: fit {seconds:.0f} s. A worker has at most "
        f"{peaks['RssAnon']:.2f} GB, or {peaks['VmRSS']:.2f} GB with its counts, and the job "
        f"{cost.private_gb:.2f} GB. Sent in all: {(loopback_bytes() - first) / 1e9:.1f} GB"
    )
    if len(traffic) > 1:  # a job reports its progress only every ten seconds
        start, end = min(traffic), max(traffic)
        megabytes = (traffic[end] - traffic[start]) / (end - start) / 1e6
        print(f"  an iteration sends {megabytes:.0f} MB. A vector is {weights.nbytes / 1e6:.0f} MB")
    return seconds, weights


def loopback_bytes():
    return psutil.net_io_counters(pernic=True)["lo"].bytes_sent


@contextmanager
def memory_group(limit):
    """Yield a function that moves a process into a new control group, below this process's."""
    lines = (line.split(":", 2) for line in Path("/proc/self/cgroup").read_text().splitlines())
    paths = {controllers: path for _, controllers, path in lines}
    version = "memory" if "memory" in paths else ""
    group = Path(f"/sys/fs/cgroup/{version}{paths[version]}", f"reviewfit-{os.getpid()}")
    group.mkdir()
    try:
        (group / ("memory.limit_in_bytes" if version else "memory.max")).write_text(str(limit))
        yield lambda: (group / "cgroup.procs").write_text(str(os.getpid()))
    finally:
        group.rmdir()


def capped(folder):
    size = sum(path.stat().st_size for path in count_files(folder))
    evict(count_files(folder))  # cached pages would be charged to the process that first read them
    read = psutil.disk_io_counters().read_bytes
    with memory_group(size // 3) as enter:
        measure(FIT_AGAIN, cwd=folder, preexec_fn=enter)
    (seconds, weights), read = last_fit(folder), psutil.disk_io_counters().read_bytes - read
    print(
        f"with {size / 3e9:.1f} GB for {size / 1e9:.1f} GB of counts: fit {seconds:.0f} s, "
        f"{read / 1e9:.0f} GB read from disk"
    )
    return seconds, weights


def main():
    ways = {"memory": in_memory, "dask": on_dask, "capped": capped}
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--reviews", type=int, default=10_000_000)
    parser.add_argument("--only", nargs="*", choices=["study", *ways], default=["study", *ways])
    arguments = parser.parse_args()
    folder = arguments.folder.resolve()
    folder.mkdir(exist_ok=True)
    if not (reviews := folder / "reviews.jsonl").exists():
        command = [sys.executable, HERE / "synthetic.py", reviews, str(arguments.reviews)]
        subprocess.run(command, check=True)
    config = {"datasets": {"d": {"path": reviews.name}}, "experiments": {"e": {"preset": "tfidf"}}}
    config["experiments"]["e"]["min_df"] = round((reviews.stat().st_size / 34e6) ** 0.5)
    (folder / "config.yaml").write_text(yaml.safe_dump(config))
    if "study" in arguments.only:
        whole_study(folder)
    results = {name: way(folder) for name, way in ways.items() if name in arguments.only}
    if "memory" in results:
        local_seconds, expected = results.pop("memory")
        for name, (seconds, weights) in results.items():
            gap = np.abs(weights - expected).max() / np.abs(expected).max()
            print(f"{name}: {seconds / local_seconds:.2f} times as long, weights within {gap:.1g}")


if __name__ == "__main__":
    main()
