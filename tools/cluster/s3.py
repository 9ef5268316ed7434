"""`make test-s3`: jobs that share nothing but an S3 server give the numbers of a local run.

The server is moto's, on the loopback of a network that leads nowhere else. Each job starts in an
empty folder, and cannot see the submitter's: see alone.sh.
"""

import csv
import io
import os
import re
import shutil
import socket
import sys
import time
from collections import Counter
from pathlib import Path

import boto3
import yaml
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

PORT, BUCKET = 9000, "studies"
ENDPOINT = f"http://127.0.0.1:{PORT}"
ALONE = Path(__file__).with_name("alone.sh")


def start_server(folder, stack):
    """Returns a client. No key or setting of the user's is left in the environment."""
    for name in ("home", "tmp"):
        (folder / name).mkdir()
    search = os.pathsep.join([os.path.dirname(sys.executable), os.environ["PATH"]])
    os.environ.clear()
    os.environ.update(
        PATH=search,
        HOME=str(folder / "home"),
        TMPDIR=str(folder / "tmp"),
        AWS_ACCESS_KEY_ID="made-up",
        AWS_SECRET_ACCESS_KEY="made-up",
        AWS_EC2_METADATA_DISABLED="true",
        SNAKEMAKE_STORAGE_S3_ENDPOINT_URL=ENDPOINT,
    )
    server = [sys.executable, "-m", "moto.server", "--host", "127.0.0.1", "--port", str(PORT)]
    stack.enter_context(running(server, folder / "server.log"))

    def answers():
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", PORT)) == 0

    wait_for(answers, "the S3 server")
    client = boto3.client("s3", endpoint_url=ENDPOINT, region_name="us-east-1")
    client.create_bucket(Bucket=BUCKET)
    return client


def run_apart(study, *options, fails=False):
    """Through the shipped profile. Returns what it printed, and its jobs apart by their rules."""
    shutil.copy(ROOT / "Snakefile", study)
    shutil.copytree(ROOT / "workflow", study / "workflow", dirs_exist_ok=True)
    command = [*SNAKEMAKE, "--workflow-profile", "workflow/profiles/s3", "--jobs", "2"]
    command += ["--default-storage-prefix", f"s3://{BUCKET}/{study.name}", "--retries", "0"]
    command += ["--executor", "cluster-sync", "--seconds-between-status-checks", "1"]
    command += ["--cluster-sync-submit-cmd", f"sh {ALONE} {study.parent}", *options]
    log, submitted = study / "run.log", study.with_name("submitted.log")
    submitted.write_text("")
    with running(command, log, cwd=study) as run:
        require(run.wait(RUN_SECONDS) == int(fails), f"Status {run.returncode}: see {log}.")
    return log.read_text(), Counter(re.findall(r"--allowed-rules (\w+)", submitted.read_text()))


def stored(client, study, name):
    return client.get_object(Bucket=BUCKET, Key=f"{study.name}/results/{name}")["Body"].read()


def compare(client, study, expected, *options):
    """Returns the jobs that ran apart."""
    started = time.monotonic()
    _, apart = run_apart(study, *options)
    require(stored(client, study, "summary.csv") == expected, f"{study}: the summaries differ.")
    require(apart["fit"], f"{study}: no fit ran apart.")
    seconds = time.monotonic() - started
    print(
        f"{study.name}: {apart.total()} jobs apart gave a local run's summary in {seconds:.0f} s."
    )
    return apart


def check_isolation(folder):
    probe = folder / "probe.sh"
    probe.write_text(f"find {folder} -type f; echo looked")
    seen = call(["sh", ALONE, folder, probe]).split()
    require(seen == ["looked"], f"A job sees the submitter's files: {seen}.")


def check_pattern(folder):
    """Files that a glob names are read where they are."""
    config = {"datasets": {"d": {"path": "review*.jsonl"}}, "experiments": {"exact": {}}}
    _, apart = run_apart(write_study(folder / "pattern", config), "--until", "tokenize")
    require(apart == {"tokenize": 1}, f"With a glob, these ran apart: {apart}.")


def check_error(client, folder):
    """The run ends with the sentence of a job that failed elsewhere."""
    dataset = {"path": "reviews.jsonl", "generated": True, "label": "starz"}
    study = write_study(folder / "error", {"datasets": {"d": dataset}, "experiments": {"e": {}}})
    client.upload_file(study / "reviews.jsonl", BUCKET, "error/reviews.jsonl")
    printed, apart = run_apart(study, "--until", "read", fails=True)
    ending = printed.rpartition("Exiting because a job execution failed")[2]
    require(apart == {"hash_data": 1, "read": 1}, f"These ran apart: {apart}.")
    require(re.search("Error: .*starz", ending), f"It ended with {ending}")


def check_own_data(client, folder):
    """A local file is read here. One in the bucket is read by jobs apart, a shard each."""
    datasets = {
        "here": {"path": "reviews.jsonl"},
        "there": {"path": "stored.jsonl", "generated": True, "shards": 2},
    }
    experiments = {"exact": {"dataset": list(datasets), "features": 50}}
    study = write_study(folder / "own-data", {"datasets": datasets, "experiments": experiments})
    file = shutil.copy(study / "reviews.jsonl", study / "stored.jsonl")
    expected = local_summary(study)
    client.upload_file(file, BUCKET, f"{study.name}/{file.name}")
    file.unlink()
    apart = compare(client, study, expected, "--until", "summary")
    require(apart["read"] == 2 and apart["tokenize"] == 3, f"These ran apart: {apart}.")


def check_sample(client, folder):
    """The default study, whole. Then the bucket alone tells another folder what is out of date."""
    config = yaml.safe_load((ROOT / "config.yaml").read_text())
    study = write_study(folder / "sample", config)
    compare(client, study, local_summary(study))
    timings = list(csv.DictReader(io.StringIO(stored(client, study, "timings.csv").decode())))
    lost = [row for row in timings if not row["seconds"] and row["rule"] != "provenance"]
    require(timings and not lost, f"No receipt came back from {lost}.")

    def due(config):
        shutil.rmtree(study)
        printed, _ = run_apart(write_study(study, config), "--dry-run")
        return set(re.findall(r"^Job \d+: (\w+)", printed, re.MULTILINE))

    require(not (rules := due(config)), f"A fresh folder would run {rules} again.")
    rules = due(config | {"min_reviews": 7})
    require("terms" in rules and "fit" not in rules, f"A new `min_reviews` would run {rules}.")
    print("Every job's receipt came back, and a fresh folder runs only what a new config changes.")


def check(folder, stack):
    client = start_server(folder, stack)
    check_isolation(folder)
    check_pattern(folder)
    check_error(client, folder)
    check_own_data(client, folder)
    check_sample(client, folder)


if __name__ == "__main__":
    isolated(check, ["git"], "--map-root-user")
