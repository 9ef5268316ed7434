"""The comparisons of `reviewfit run FILE`: with a script, and with release 1.1.0."""

import functools
import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pandas as pd
from meter import QUIET, measure, print_jobs

HERE = Path(__file__).resolve().parent
PYTHON = sys.executable
REVIEWFIT = [PYTHON, "-m", "reviewfit"]
RELEASE = "c3243af"  # 1.1.0
RUNS = {2000: 5, 10_000: 5, 100_000: 1}  # short runs are the noisiest, so a median counts


def run(folder, *arguments, **options):
    """In an empty folder. Returns its cost, and the test AUC of the model that it recommends."""
    for made in ("results", ".snakemake"):
        shutil.rmtree(folder / made, ignore_errors=True)
    folder.mkdir(exist_ok=True)
    cost = measure([*REVIEWFIT, "run", *arguments], cwd=folder, **QUIET, **options)
    summary = pd.read_csv(folder / "results/summary.csv")
    return cost, summary.auc[summary.val_auc.idxmax()]


def most_terms(folder):
    return pd.read_csv(folder / "results/summary.csv").n_features.max()


def peer(script, reviews):
    answer = reviews.with_suffix(".json")
    cost = measure([PYTHON, HERE / script, reviews, answer])
    return cost, json.loads(answer.read_text())["auc"]


def show(name, cost, auc):
    print(
        f"  {name:14}{cost.seconds:7.1f} s   AUC {auc:.4f}   {cost.shared_once_gb:.2f} GB (PSS)   "
        f"{cost.resident_gb:.2f} GB (RSS)",
        flush=True,
    )


def against_the_script(scratch, hotels):
    """The peers are given the study's own split, so all three AUCs are of the same rows."""
    everyone = pd.read_csv(hotels, keep_default_na=False).sample(frac=1, random_state=0)
    for size, runs in RUNS.items():
        reviews, folder = everyone[:size].reset_index(drop=True), scratch / f"hotels{size}"
        plain, with_parts = scratch / "hotels.csv", scratch / "parts.csv"
        reviews.to_csv(plain, index=False)
        ours, theirs = [], []
        for _ in range(runs):
            ours.append(run(folder, plain, "--encoder", "none"))
            split = pd.read_parquet(folder / "results/splits/hotels.parquet")
            parts = pd.Series(split.part.astype(str).to_numpy(), split.id.astype(int) - 1)
            if "validation" not in set(parts):  # the study cross-validates, and the script does not
                training = parts[parts == "train"]
                parts[training.sample((parts == "test").sum(), random_state=0).index] = "validation"
            reviews.assign(part=parts).to_csv(with_parts, index=False)
            theirs.append(peer("study_peer.py", with_parts))
        own, other = (sorted(each)[runs // 2] for each in (ours, theirs))
        print(f"reviewfit run, {size:,} reviews: {other[0].seconds / own[0].seconds:.2f}x")
        show("reviewfit", *own)
        show("scikit-learn", *other)
        show("fastText", *peer("fasttext_peer.py", with_parts))
        print_jobs(folder, plain)
        if size >= 10_000:
            subprocess.run([PYTHON, HERE / "one_fit.py", with_parts], check=True)


@functools.cache
def versions(scratch):
    """Return the source folder of this version and of the release, by name."""
    code = scratch / "release"
    subprocess.run(["git", "clone", "--quiet", "--no-checkout", HERE.parents[1], code], check=True)
    subprocess.run(["git", "-C", code, "checkout", "--quiet", RELEASE], check=True)
    run(scratch / "compiling", "builtin:sample", env=environment_of(code))
    return {"reviewfit": HERE.parents[1], "1.1.0": code}


def environment_of(code):
    return {**os.environ, "PYTHONPATH": str(code / "src")}


def first_run(scratch):
    """Compare a run that must compile the kernels with the next one."""
    for name, code in versions(scratch).items():
        environment = environment_of(code) | {"NUMBA_CACHE_DIR": str(scratch / f"kernels-{name}")}
        first, second = (run(scratch / "first", "builtin:sample", env=environment) for _ in "12")
        print(f"{name}: the first run takes {first[0].seconds - second[0].seconds:.1f} s longer")


def at_a_million(scratch):
    reviews, results = scratch / "synthetic.jsonl", {}
    subprocess.run([PYTHON, HERE / "synthetic.py", reviews, "1000000"], check=True)
    for name, code in versions(scratch).items():
        folder = scratch / "million"
        results[name] = run(folder, reviews, env=environment_of(code))
        print(f"reviewfit run, a million synthetic reviews, {most_terms(folder):,} terms")
        show(name, *results[name])
        print_jobs(folder, reviews)
    share = results["reviewfit"][0].seconds / results["1.1.0"][0].seconds
    print(f"a million reviews: {share:.2f} of the release's time")
