"""`make bench`: whole jobs, from a file to report.html, beside their peers in one run.

python benchmarks/speed/bench.py [CORPUS] [--only NAME...]

CORPUS is any file that reviewfit reads. The default is ../shared/data/books-full, as JSON lines.
The comparisons `scikit-learn`, `rerun`, `counting`, `masking` and `vw` use it. `script` and
`encoder` need ../shared/data/other/hotels.csv.xz, `million` makes synthetic reviews, and
`first` times the compiler. scale.py has the benchmark of ten million reviews.
"""

import argparse
import json
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path
from statistics import median

import default_study
import encoding
import pandas as pd
import yaml
from meter import QUIET, measure, print_jobs
from peer import FEATURES, LAMBDAS

ROOT = Path(__file__).resolve().parents[2]
PYTHON = sys.executable
SHARED = ROOT.parent / "shared/data"


def study(folder, corpus, grid, mask=False, code=ROOT):
    """Run a study in a folder. Returns its cost, its summary and its timings."""
    dataset = {"path": str(corpus), "duplicates": "ignore", "split": {"test": 0.1, "validation": 0}}
    if code == ROOT:
        dataset["mask"] = mask  # the peers and the release do not mask
    folder.mkdir(exist_ok=True)
    experiments = {"ridge": {"penalty": "ridge", **grid}}
    config = {"datasets": {"corpus": dataset}, "experiments": experiments}
    (folder / "config.yaml").write_text(yaml.safe_dump(config))
    cost = measure(
        [PYTHON, "-m", "snakemake", "-s", code / "Snakefile", "-j", "2"],
        cwd=folder,
        env=default_study.environment_of(code),
        **QUIET,
    )
    return cost, *(pd.read_csv(folder / f"results/{name}.csv") for name in ("summary", "timings"))


def against_scikit_learn(scratch, corpus, rows):
    grid = {"features": FEATURES, "lambda": LAMBDAS}
    ours, summary, _ = study(scratch / "ours", corpus, grid)
    print("the six-point grid")
    print_jobs(scratch / "ours", corpus)
    theirs = measure([PYTHON, Path(__file__).with_name("peer.py"), rows, scratch / "peer.json"])
    peer = json.loads((scratch / "peer.json").read_text())
    for name, cost, auc in (
        ("reviewfit", ours, summary.auc.max()),
        ("scikit-learn", theirs, peer["auc"]),
    ):
        print(f"{name:14}{cost.seconds:7.1f} s   best AUC {auc:.4f}")
    print(f"whole job: {theirs.seconds / ours.seconds:.1f}x faster")
    for name in ("resident_gb", "shared_once_gb"):
        print(f"memory, {name}: {getattr(ours, name):.2f} against {getattr(theirs, name):.2f}")


def one_more_lambda(scratch, corpus, _):
    grid = {"features": FEATURES, "lambda": LAMBDAS}
    larger = {"points": [grid, {"features": FEATURES[-1], "lambda": 3e-7}]}
    for name, code in default_study.versions(scratch).items():
        first, second = (study(scratch / "rerun", corpus, g, code=code)[0] for g in (grid, larger))
        print(f"{name}: six fits {first.seconds:.1f} s, one more lambda {second.seconds:.1f} s")
        shutil.rmtree(scratch / "rerun")


def cost_of_masking(scratch, corpus, _):
    """Only the `read` jobs mask, so their difference is less noisy than that of whole runs."""
    reading, total = {True: [], False: []}, []
    for mask in (True, False) * 3:
        timings = study(scratch / "mask", corpus, {"features": FEATURES, "lambda": LAMBDAS}, mask)[
            2
        ]
        shutil.rmtree(scratch / "mask")
        reading[mask].append(timings.query("rule == 'read'").seconds.sum())
        total.append(timings.seconds.sum())
    cost = median(reading[True]) - median(reading[False])
    print(f"masking: {cost:.1f} of {median(total):.1f} job-seconds, or {cost / median(total):.1%}")


def against_count_vectorizer(scratch, corpus, rows):
    subprocess.run([PYTHON, Path(__file__).with_name("counting.py"), rows], check=True)


def against_vowpal_wabbit(scratch, corpus, rows):
    """Each is timed from its own text file to its test scores."""
    with (
        rows.open() as lines,
        (scratch / "train.vw").open("w") as train,
        (scratch / "test.vw").open("w") as test,
    ):
        labels = []
        for number, row in enumerate(map(json.loads, lines)):
            text = " ".join(row["text"].lower().replace("|", " ").replace(":", " ").split())
            (train if number % 10 else test).write(f"{row['rating']} | {text}\n")
            if number % 10 == 0:
                labels.append(row["rating"])
    vw = [PYTHON, "-m", "vowpalwabbit", "--quiet"]
    for passes in (1, 3):
        learning = f"-d train.vw -b 22 -f model --passes {passes}"
        if passes > 1:
            learning += " -c -k --holdout_off"
        commands = (learning, "-t -d test.vw -i model -p scores")
        seconds = sum(measure([*vw, *command.split()], cwd=scratch).seconds for command in commands)
        errors = pd.read_csv(scratch / "scores", header=None)[0] - labels
        print(
            f"Vowpal Wabbit, {passes} passes: {seconds:5.1f} s, "
            f"test RMSE {(errors**2).mean() ** 0.5:.3f}"
        )
        grid = {"features": FEATURES[-1], "lambda": 3e-8, "solver": "sgd", "max_iterations": passes}
        cost, summary, timings = study(scratch / f"sgd{passes}", corpus, grid)
        fit = timings.query("rule == 'fit'").seconds.sum()
        print(
            f"reviewfit sgd, {passes} epochs: {cost.seconds:5.1f} s to the report "
            f"(fit {fit:.1f} s), test RMSE {summary.rmse[0]:.3f}"
        )


def plain_rows(corpus, target):
    """The kept reviews as JSON lines with `rating` and `text`, which the peers read."""
    command = [PYTHON, "-m", "reviewfit", "inspect", corpus, "--rows"]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as rows, target.open("wb") as file:
        file.writelines(line.replace(b'{"label"', b'{"rating"', 1) for line in rows.stdout)
    if rows.returncode:
        sys.exit(rows.returncode)


def corpus_and_rows(scratch, named):
    rows, expand = scratch / "reviews.jsonl", SHARED / "books-full/expand.py"
    if named:
        plain_rows(named.resolve(), rows)
    elif expand.exists():
        subprocess.run([PYTHON, expand, rows], check=True)
    else:
        sys.exit("Name a corpus: make bench DATA=PATH")
    return named.resolve() if named else rows, rows


def main():
    on_corpus = {
        "scikit-learn": against_scikit_learn,
        "rerun": one_more_lambda,
        "counting": against_count_vectorizer,
        "masking": cost_of_masking,
        "vw": against_vowpal_wabbit,
    }
    names = ["script", "encoder", "million", "first", *on_corpus]
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("corpus", nargs="?", type=Path)
    parser.add_argument("--only", nargs="+", choices=names, default=names)
    arguments, hotels = parser.parse_args(), SHARED / "other/hotels.csv.xz"
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        warm_up = {"features": [50, 3000], "lambda": 1e-6, "solver": ["exact", "sgd"]}
        study(scratch / "warm", "builtin:sample", warm_up)  # numba compiles once for each install
        on_hotels = {
            "script": default_study.against_the_script,
            "encoder": encoding.against_sentence_transformers,
        }
        for peer in (peer for peer in on_hotels if peer in arguments.only):
            if hotels.exists():
                on_hotels[peer](scratch, hotels)
            else:
                print(f"There is no {hotels}, so the comparison `{peer}` is left out.")
        if "million" in arguments.only:
            default_study.at_a_million(scratch)
        if "first" in arguments.only:
            default_study.first_run(scratch)
        if wanted := [peer for peer in on_corpus if peer in arguments.only]:
            corpus, rows = corpus_and_rows(scratch, arguments.corpus)
            for peer in wanted:
                on_corpus[peer](scratch, corpus, rows)


if __name__ == "__main__":
    main()
