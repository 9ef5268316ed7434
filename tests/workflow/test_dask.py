"""Fits on a Dask cluster, with real worker processes on loopback.

`make test` runs the quick cases, and `make test-dask` all of them.
"""

import contextlib
import gc
import os
import shutil
import signal
import socket
import subprocess
import sys
import time

import cloudpickle
import numpy as np
import psutil
import pytest
from distributed import Client, LocalCluster
from studies import (
    ROOT,
    compute,
    opinionated,
    reviewfit_here,
    small_study,
    snakemake,
    summary_of,
    write_config,
)

import reviewfit
from reviewfit import cluster
from reviewfit.errors import UserError
from reviewfit.solvers.monitor import Monitor

SHARDED = {"sample": {"path": "builtin:sample", "shards": 3, "sample": 1500}}
TUNED = {"tuned": {"preset": "tfidf"}, "logistic": {"preset": "nb-logistic", "lambda": 1e-4}}
SMALL = {"features": 60, "lambda": 1e-3, "tolerance": 1e-7}


@contextlib.contextmanager
def running(n_workers, **options):
    """Yield a client of a cluster on loopback."""
    options |= {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "memory_limit": 0}
    with (
        LocalCluster(n_workers=n_workers, threads_per_worker=1, **options) as workers,
        Client(workers, set_as_default=False) as client,
    ):
        yield client


@contextlib.contextmanager
def extra_worker(client, **environment):
    """Yield the process of a worker that nothing restarts."""
    expected, address = len(client.nthreads()) + 1, client.scheduler.address
    options = ["--no-nanny", "--nthreads=1", "--host=127.0.0.1", "--dashboard-address=127.0.0.1:0"]
    command = [sys.executable, "-m", "distributed.cli.dask_worker", address, *options]
    process = subprocess.Popen(command, env=os.environ | environment, stderr=subprocess.DEVNULL)
    try:
        client.wait_for_workers(expected, timeout=120)
        yield process
    finally:
        process.kill()
        process.wait()


@pytest.fixture(scope="module")
def two_workers():
    with running(2) as client:
        yield client


def fitted(folder, experiments, client=None, datasets=SHARDED, **top):
    """Return the summary of a study, and each model's weights."""
    top |= {"dask": client.scheduler.address} if client else {}
    summary = compute(folder, experiments, datasets, **top)
    return summary, [reviewfit.load(folder / path).table().weight for path in summary.model]


def assert_same_fits(remote, local, tolerance):
    columns = ["lambda_value", "auc", "n_train", "n_features"]
    assert remote[0][columns].to_numpy() == pytest.approx(local[0][columns].to_numpy(), nan_ok=True)
    assert list(remote[0].status) == list(local[0].status)
    for weights, expected in zip(remote[1], local[1], strict=True):
        assert np.abs(weights - expected).max() <= tolerance * np.abs(expected).max()


def assert_identical(first, second):
    assert first[0].equals(second[0])
    assert [list(weights) for weights in first[1]] == [list(weights) for weights in second[1]]


def test_the_workers_fit_and_tune_as_one_machine_does(tmp_path, two_workers, monkeypatch):
    before, states = len(two_workers.get_task_stream()), []
    monkeypatch.setattr("reviewfit.workflow.engine.worker.throttled", lambda *_: states.append)
    remote = fitted(tmp_path / "remote", TUNED, two_workers)
    tasks = two_workers.get_task_stream()[before:]
    assert {task["worker"] for task in tasks} == set(two_workers.nthreads())
    assert any(state.endswith(", busy Dask workers: 2") for state in states)
    assert_same_fits(remote, fitted(tmp_path / "local", TUNED), 1e-4)


def test_an_unreachable_scheduler_stops_the_run_before_its_first_job(tmp_path):
    opinionated(tmp_path / "r.csv")
    with socket.socket() as reserved:  # nothing listens on this port
        reserved.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{reserved.getsockname()[1]}"
        write_config(tmp_path, small_study() | {"dask": address})
        printed = reviewfit_here(tmp_path, fails=True)
    assert f"No Dask scheduler can be reached at {address}" in printed
    assert not (tmp_path / "results/nodes/read").exists()


@pytest.mark.dask
@pytest.mark.parametrize(
    "keys",
    [
        {"solver": "gd", "tolerance": 1e-7, "scaling": "standard", "row_norm": "l2"},
        {"loss": "multinomial", "scaling": "minmax"},
        {"penalty": "elasticnet", "l1_ratio": 0.5, "scaling": "l2", "class_weight": "balanced"},
        {"penalty": "l2norm", "lambda": "auto", "rare": "bin", "train_size": 500},
        {"covariates": [["product"]], "refit": True, "early_stopping": True},
        {"loss": "logistic", "lambda": 0, "features": 10, "tf": "binary"},
        {"solver": "sgd"},
    ],
    ids=lambda keys: "-".join(keys),
)
def test_every_kind_of_fit_matches_the_local_one(tmp_path, two_workers, keys):
    remote = fitted(tmp_path / "remote", {"e": SMALL | keys}, two_workers)
    assert_same_fits(remote, fitted(tmp_path / "local", {"e": SMALL | keys}), 1e-4)


@pytest.mark.dask
def test_inner_folds_and_a_metric_tune_as_on_one_machine(tmp_path, two_workers):
    datasets = {"d": SHARDED["sample"] | {"split": {"inner_folds": 2}}}
    arguments = {"experiments": {"e": TUNED["tuned"]}, "datasets": datasets, "metric": "auc"}
    remote = fitted(tmp_path / "remote", client=two_workers, **arguments)
    assert_same_fits(remote, fitted(tmp_path / "local", **arguments), 1e-4)


@pytest.mark.dask
def test_a_shard_may_have_no_rows_in_a_part(tmp_path, two_workers):
    datasets = {"d": {"path": opinionated(tmp_path / "r.csv", 30), "shards": 9}}
    experiments = {loss: SMALL | {"loss": loss} for loss in ("logistic", "multinomial")}
    experiments["tuned"] = {"lambda": "tune", "scaling": "minmax"}
    remote = fitted(tmp_path / "remote", experiments, two_workers, datasets)
    assert_same_fits(remote, fitted(tmp_path / "local", experiments, None, datasets), 1e-4)


@pytest.mark.dask
def test_the_number_of_workers_changes_no_bit(tmp_path, two_workers):
    expected = fitted(tmp_path / "2", TUNED, two_workers)
    for count in (1, 3):
        with running(count) as client:
            assert_identical(fitted(tmp_path / str(count), TUNED, client), expected)


@pytest.mark.dask
@pytest.mark.parametrize("is_restarted", [False, True])
def test_a_killed_worker_changes_no_bit(tmp_path, two_workers, monkeypatch, is_restarted):
    expected, record = fitted(tmp_path / "calm", TUNED, two_workers), Monitor.record
    with running(1) as client, contextlib.ExitStack() as stack:
        if is_restarted:  # by its nanny
            victims = list(client.run(os.getpid).values())
        else:
            victims = [stack.enter_context(extra_worker(client)).pid]

        def record_and_kill(monitor, point):
            if victims and monitor.iterations >= 3:
                os.kill(victims.pop(), signal.SIGKILL)
            record(monitor, point)

        monkeypatch.setattr(Monitor, "record", record_and_kill)
        assert_identical(fitted(tmp_path / "disturbed", TUNED, client), expected)
        assert not victims


@pytest.mark.dask
def test_an_iteration_sends_nothing_that_grows_with_the_rows(tmp_path, two_workers, monkeypatch):
    """Ten times the rows, with the same terms. One number for each row would be 320 kB more."""

    sent, totals = [0], []
    submit, result, record = cluster.Cluster.submit, cluster.Cluster.result, Monitor.record

    def counted(value):
        sent[0] += len(cloudpickle.dumps(value))
        return value

    def bytes_from_other_workers(dask_worker):
        log = dask_worker.transfer_incoming_log
        return sum(log.pop()["total"] for _ in range(len(log)))

    def record_and_count(monitor, point):
        record(monitor, point)
        sent[0] += sum(two_workers.run(bytes_from_other_workers).values())
        totals.append(sent[0])

    monkeypatch.setattr(cluster.Cluster, "submit", lambda self, *task: submit(self, *counted(task)))
    monkeypatch.setattr(cluster.Cluster, "result", lambda *arguments: counted(result(*arguments)))
    monkeypatch.setattr(Monitor, "record", record_and_count)
    per_iteration = []
    for size in (5000, 50_000):
        datasets = {"d": {"path": opinionated(tmp_path / f"{size}.csv", size), "shards": 4}}
        experiments = {"e": {"features": 12, "solver": "gd", "max_iterations": 5, "lambda": 1e-3}}
        fitted(tmp_path / str(size), experiments, two_workers, datasets)
        per_iteration.append((totals[-1] - totals[-4]) / 3)
    assert per_iteration[0] > 0
    assert per_iteration[1] == pytest.approx(per_iteration[0], abs=50_000)


@pytest.mark.dask
def test_a_worker_forgets_a_sum_once_it_is_fetched(tmp_path, two_workers):
    """A slow result is awaited with timeouts, whose tracebacks last until garbage is collected."""

    def slow_length(path):
        time.sleep(3 * cluster._POLL_SECONDS)
        return len(path.name)

    def sums_held():
        return [key for key in two_workers.who_has() if key.startswith("reduce")]

    with cluster.connect(two_workers.scheduler.address) as connected, contextlib.ExitStack() as end:
        gc.disable()
        end.callback(gc.enable)
        assert connected.load(slow_length, [tmp_path] * 2).reduce(max) == len(tmp_path.name)
        deadline = time.monotonic() + 10
        while sums_held() and time.monotonic() < deadline:
            time.sleep(0.1)
        assert not sums_held()


@pytest.mark.dask
def test_a_worker_with_another_version_is_refused(tmp_path):
    older = shutil.copytree(ROOT / "src/reviewfit", tmp_path / "reviewfit") / "__init__.py"
    older.write_text(older.read_text().replace(reviewfit.__version__, "1.9.0"))
    refusal = pytest.raises(UserError, match=r"the worker tcp://\S+ has reviewfit 1\.9\.0, but")
    with running(1) as client, extra_worker(client, PYTHONPATH=str(tmp_path)), refusal:
        fitted(tmp_path / "results", TUNED, client)


@pytest.mark.dask
@pytest.mark.parametrize("seconds_until_next_call", [0, 8])
def test_a_scheduler_that_dies_during_a_fit_is_reported(
    tmp_path, monkeypatch, seconds_until_next_call
):
    file, record = tmp_path / "scheduler.json", Monitor.record
    options = ["--host=127.0.0.1", "--port=0", "--dashboard-address=127.0.0.1:0"]
    command = [sys.executable, "-m", "distributed.cli.dask_scheduler", *options]
    process = subprocess.Popen([*command, f"--scheduler-file={file}"], stderr=subprocess.DEVNULL)

    def kill_and_record(monitor, point):
        process.kill()
        time.sleep(seconds_until_next_call)
        record(monitor, point)

    monkeypatch.setattr(Monitor, "record", kill_and_record)
    refusal = pytest.raises(UserError, match=r"connection to the Dask scheduler at \S+ was lost")
    try:
        client = Client(scheduler_file=str(file), set_as_default=False)
        with client, extra_worker(client), refusal:
            fitted(tmp_path / "results", {"e": SMALL | {"solver": "gd"}}, client)
    finally:
        process.kill()
        process.wait()


@pytest.mark.dask
def test_a_scheduler_without_workers_is_reported(tmp_path, monkeypatch):
    monkeypatch.setattr(cluster, "_WORKER_SECONDS", 1)
    with running(0) as client, pytest.raises(UserError, match="has had no worker"):
        fitted(tmp_path, TUNED, client)


@pytest.mark.dask
def test_a_file_that_the_workers_cannot_see_is_reported(tmp_path, two_workers):
    refusal = pytest.raises(UserError, match="A Dask worker cannot see")
    with cluster.connect(two_workers.scheduler.address) as connected, refusal:
        connected.load(len, [tmp_path / "missing"]).reduce(max)


@pytest.mark.dask
def test_the_local_cluster_listens_on_loopback_only_and_then_ends():
    def listening():
        family = [psutil.Process(), *psutil.Process().children(recursive=True)]
        connections = (c for member in family for c in member.net_connections())
        return {c.laddr for c in connections if c.status == psutil.CONN_LISTEN}

    before = listening()
    with cluster.connect("local", 2):
        opened = listening() - before
    assert len(opened) >= 3
    assert {address.ip for address in opened} == {"127.0.0.1"}
    deadline = time.monotonic() + 30
    while listening() & opened and time.monotonic() < deadline:
        time.sleep(0.1)
    assert not listening() & opened


@pytest.mark.dask
def test_a_study_runs_with_a_local_cluster(tmp_path):
    opinionated(tmp_path / "r.csv")
    write_config(tmp_path, small_study(shards=2))
    snakemake(tmp_path)
    printed = snakemake(tmp_path, "--config", "dask=local", "output=remote")
    assert "Traceback" not in printed
    remote, local = (summary_of(tmp_path / folder) for folder in ("remote", "results"))
    assert list(remote.rmse) == pytest.approx(list(local.rmse))
