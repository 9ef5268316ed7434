"""Run the README's commands as they are written, and check what they write.

usage: python3 tools/readme.py FRESH_CLONE

The first `sh` block runs in the clone. The others run in an empty folder with synthetic reviews,
where MODEL is a link to the model that the run names. Only the standard library is used, as
installing the rest is the first command's job.
"""

import csv
import os
import re
import shlex
import subprocess
import sys
import tempfile
from pathlib import Path
from random import Random

# What would make a command differ from that of someone who has just cloned the project.
UNSET = ("CORES", "VENV", "PYTHON", "PYTHONPATH", "MAKEFLAGS", "VIRTUAL_ENV", "PYTEST_ADDOPTS")
PRAISE, REVIEWS = ("wonderful", "gripping", "never dull"), 600
FAULTS = {"plot": "slow", "prose": "tedious", "ending": "abrupt", "cover": "ugly", "font": "tiny"}


def write_reviews(folder):
    random, rows = Random(0), [("rating", "text")]
    books = Random(1).sample(range(REVIEWS), REVIEWS)  # in order, they would give away the stars
    for number, book in enumerate(books):
        stars = 1 + number % 5
        text = f"Book {book}."
        for aspect, fault in random.sample(list(FAULTS.items()), 4):
            opinion = random.choice(PRAISE) if random.random() < stars / 6 else fault
            text += f" The {aspect} is {opinion}. See page {random.randrange(900)}."
        rows.append((stars, text))
    new = [("text",), ("It is wonderful and gripping.",), ("It is slow and tedious.",)]
    for name, own in (("reviews.csv", rows), ("new.csv", new)):
        with (folder / name).open("w", newline="") as file:
            csv.writer(file).writerows(own)


def records(path):
    with path.open(newline="") as file:
        return list(csv.DictReader(file))


def check_study(folder, printed, dataset, points):
    assert f"The best model for {dataset}" in (folder / "results/report.html").read_text()
    aucs = [float(row["auc"]) for row in records(folder / "results/summary.csv")]
    assert len(aucs) == points and min(aucs) > 0.75, aucs
    assert printed.rstrip().endswith("Report: results/report.html")
    assert re.search(r"^\[ *\d+/\d+\] fit ", printed, re.MULTILINE), "no progress was shown"
    assert not re.search("Reason:|jobid", printed), "Snakemake's job log was shown"


def check_make(folder, printed):
    check_study(folder, printed, "sample", 13)


def check_make_test(folder, printed):
    assert re.search(r"\b[1-9]\d* passed", printed)


def check_inspect(folder, printed):
    assert f"read {REVIEWS} = kept {REVIEWS} + dropped 0" in printed


def check_run(folder, printed):
    check_study(folder, printed, "reviews", 6)  # with the real encoder
    themes = [row for row in records(folder / "results/themes/reviews.csv") if row["stars"]]
    names = [set(row["theme"].split()) for row in themes]
    assert len(names) == len(FAULTS) and all(set(pair) in names for pair in FAULTS.items()), names
    assert all(float(row["stars"]) < 0 for row in themes)
    (folder / "MODEL").symlink_to(re.search(r"^Model: (.*)", printed, re.MULTILINE)[1])


def check_predict(folder, printed):
    praise, blame = (float(row["score"]) for row in records(folder / "scores.csv"))
    assert praise > blame + 1
    praise, blame = (float(row["expected_rating"]) for row in records(folder / "scores.csv"))
    assert 1 <= blame < 3 < praise <= 5


def check_explain(folder, printed):
    *shares, score = map(float, re.findall(r"^ *([-+]?\d+\.\d{6})  ", printed, re.MULTILINE))
    assert re.search(r"-[\d.]+  slow\n", printed)
    assert abs(sum(shares) - score) < 1e-4


def check_init(folder, printed):
    assert 'path: "reviews.csv"' in (folder / "config.yaml").read_text()


def check_snakemake(folder, printed):
    assert "Report: results/report.html" in printed
    assert len(records(folder / "results/summary.csv")) == 6


CHECKS = {
    "make": check_make,
    "make test": check_make_test,
    "reviewfit inspect": check_inspect,
    "reviewfit run": check_run,
    "reviewfit predict": check_predict,
    "reviewfit explain": check_explain,
    "reviewfit init": check_init,
    "snakemake -j": check_snakemake,
}


def name_of(command):
    return " ".join(shlex.split(command, comments=True)[:2])


def run(command, folder, prelude=""):
    print(f"\n$ {command}", flush=True)
    environment = {name: value for name, value in os.environ.items() if name not in UNSET}
    with subprocess.Popen(
        ["bash", "-ec", f"{prelude}\n{command}"],
        cwd=folder,
        env=environment,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    ) as process:
        printed = ""
        for line in process.stdout:
            print(line, end="", flush=True)
            printed += line
    if process.returncode:
        sys.exit(f"The README's `{name_of(command)}` failed, with status {process.returncode}.")
    CHECKS[name_of(command)](folder, printed)


def main(clone):
    blocks = re.findall(r"```sh\n(.*?)```", (clone / "README.md").read_text(), re.DOTALL)
    in_clone, elsewhere = blocks[0].splitlines(), "".join(blocks[1:]).splitlines()
    names = [name_of(command) for command in (*in_clone, *elsewhere)]
    assert sorted(names) == sorted(CHECKS), f"the README's commands are {names}"
    assert not (clone / ".venv").exists(), "the clone is not fresh"
    for command in in_clone:
        run(command, clone)
    activate = f"source {shlex.quote(str(clone / '.venv/bin/activate'))}"
    with tempfile.TemporaryDirectory() as folder:
        write_reviews(Path(folder))
        for command in elsewhere:
            run(command, Path(folder), activate)
    print("\nThe README's commands work.")


if __name__ == "__main__":
    main(Path(sys.argv[1]).resolve())
