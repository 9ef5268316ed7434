"""The comparisons of `reviewfit run FILE`: with a script, with release 1.0.0, and with itself."""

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
RELEASE = "e4d8a08"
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


def against_the_release(scratch, corpus):
    """Each runs the config that its own `init` writes, with single words for terms."""
    code = scratch / "release"
    subprocess.run(["git", "clone", "--quiet", "--no-checkout", HERE.parents[1], code], check=True)
    subprocess.run(["git", "-C", code, "checkout", "--quiet", RELEASE], check=True)
    released = {**os.environ, "PYTHONPATH": str(code / "src")}
    run(scratch / "compiling", "builtin:sample", env=released)
    results = {}
    for name, environment in (("reviewfit", None), (RELEASE, released)):
        (folder := scratch / f"default-{name}").mkdir()
        unmasked = [] if environment else ["--no-mask", "--encoder=none"]  # like the release
        measure([*REVIEWFIT, "init", corpus, *unmasked], cwd=folder, env=environment, **QUIET)
        config = folder / "config.yaml"
        config.write_text(config.read_text().replace("ngrams: 2", "ngrams: 1"))
        results[name] = run(folder, "--configfile", config, env=environment)
        print(f"{name} has {most_terms(folder):,} terms")
    share = results["reviewfit"][0].seconds / results[RELEASE][0].seconds
    print(f"the default study with ngrams: 1: {share:.2f} of the release's time")
    for name, result in results.items():
        show(name, *result)
    print_jobs(scratch / "default-reviewfit", corpus)


def at_a_million(scratch):
    costs = []
    for size in (100_000, 1_000_000):
        reviews, folder = scratch / "synthetic.jsonl", scratch / f"synthetic{size}"
        subprocess.run([PYTHON, HERE / "synthetic.py", reviews, str(size)], check=True)
        cost, auc = run(folder, reviews)
        print(f"reviewfit run, {size:,} synthetic reviews, {most_terms(folder):,} terms")
        show("reviewfit", cost, auc)
        print_jobs(folder, reviews)
        costs.append(cost)
    print(f"ten times the reviews: {costs[1].seconds / costs[0].seconds:.1f} times the time")
