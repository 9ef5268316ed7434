"""Shards on the workers of a Dask cluster. No other module imports Dask.

Each shard's tasks are pinned to one worker, because Dask would otherwise balance the load by moving
whole shards. Dask does not move a pinned task when its worker dies. So each value remembers how it
is computed, and is submitted again after the lost shards have been given to other workers.
"""

import logging
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from functools import cached_property, reduce
from pathlib import Path
from typing import cast

import numpy as np

from reviewfit import __version__
from reviewfit.errors import UserError
from reviewfit.sharded import Result, Sharded, total

try:
    import cloudpickle
    import dask.config
    from distributed import Client, Future, KilledWorker, LocalCluster
    from distributed.comm import CommClosedError
except ImportError:
    raise UserError("Dask is not installed. In the clone, run `pip install '.[dask]'`.") from None

LOCAL = "local"
_CONNECT_SECONDS, _WORKER_SECONDS, _POLL_SECONDS = 5, 60, 0.5
_FAN_IN = 8  # how many partial results one task combines
_SHORT_ARRAY = 1000  # items. Sending such an array to every shard is faster than passing it on
_MOST_RECOVERIES = 3  # for one result
_SETTINGS = {
    "distributed.admin.large-graph-warning-threshold": "1TB",  # vectors of weights are large
    "distributed.worker.multiprocessing-method": "spawn",
}


@contextmanager
def connect(address: str, workers: int = 1) -> Iterator["Cluster"]:
    """Connect to a scheduler. For the address `local`, start that many workers on loopback."""
    logging.getLogger("distributed.client").setLevel(logging.CRITICAL)  # we report its errors
    with ExitStack() as stack:
        stack.enter_context(dask.config.set(_SETTINGS))
        target = stack.enter_context(_local_cluster(workers)) if address == LOCAL else address
        try:
            client = stack.enter_context(Client(target, timeout=_CONNECT_SECONDS))
        except (OSError, ValueError, RuntimeError) as error:
            raise UserError(
                f"No Dask scheduler can be reached at {address} ({error}). The key `dask` must be "
                "`local`, or the address of a running scheduler, such as tcp://HOST:8786."
            ) from None
        cluster = Cluster(client)
        cluster.check_versions()
        try:
            yield cluster
        except Exception as error:  # its type depends on what the client was doing
            if client.status == "running" and not isinstance(error, CommClosedError):
                raise
            raise UserError(
                f"The connection to the Dask scheduler at {address} was lost. Start the scheduler "
                "and its workers, and run again. Finished jobs are kept."
            ) from None


def check(address: str) -> None:
    """Raise a UserError if the scheduler cannot be reached, or has a worker that cannot be used."""
    if address != LOCAL:
        with connect(address):
            pass


def _local_cluster(workers: int) -> LocalCluster:
    return LocalCluster(
        n_workers=workers,
        threads_per_worker=1,
        memory_limit=0,  # Dask would count the mapped counts, which the system can drop at any time
        host="127.0.0.1",
        dashboard_address="127.0.0.1:0",  # without a dashboard, this still serves health checks
        scheduler_kwargs={"dashboard": False},
        silence_logs=logging.CRITICAL,
    )


@dataclass
class Cluster:
    client: Client
    placements: dict[int, list[str]] = field(default_factory=dict)  # by the number of shards

    def load(self, load: Callable[[Path], Result], files: Sequence[Path]) -> Result:
        """Return a sharded value, of which each worker loads its own shards' files."""

        def load_on_worker(file: Path) -> Result:
            if not file.exists():
                raise UserError(
                    f"A Dask worker cannot see {file}. Put `output` on a file system that all "
                    "workers have under the same path."
                )
            return load(file)

        paths = _Pieces(map(Path.absolute, files))
        return cast(Result, _Value(self, len(files), load_on_worker, (paths,)))

    def check_versions(self) -> None:
        def installed_version() -> str:  # it is sent as code, so it also runs without reviewfit
            try:
                return f"reviewfit {__import__('reviewfit').__version__}"
            except ImportError:
                return "no reviewfit"

        versions = {"the scheduler": self.client.run_on_scheduler(installed_version)}
        for worker, version in self.client.run(installed_version, on_error="ignore").items():
            versions[f"the worker {worker}"] = version
        for name, version in versions.items():
            if version != f"reviewfit {__version__}":
                raise UserError(
                    f"In the Dask cluster, {name} has {version}, but this run uses reviewfit "
                    f"{__version__}. Install that version there, and start it again."
                )

    def placement(self, n_shards: int) -> list[str]:
        """Return each shard's worker. Neighbours share one, so that most sums need no transfer."""
        if n_shards not in self.placements:
            deadline = time.monotonic() + _WORKER_SECONDS
            while not (workers := sorted(self.client.nthreads())):
                if time.monotonic() > deadline:
                    raise UserError(
                        f"The Dask scheduler has had no worker for {_WORKER_SECONDS} seconds. Run "
                        f"`dask worker {self.client.scheduler.address} --memory-limit 0`."
                    )
                time.sleep(_POLL_SECONDS)
            self.check_versions()
            numbers = (shard * len(workers) // n_shards for shard in range(n_shards))
            self.placements[n_shards] = [workers[number] for number in numbers]
        return self.placements[n_shards]

    def submit(self, worker: str, function: Callable[..., object], *arguments: object) -> Future:
        return self.client.submit(function, *arguments, workers=[worker], pure=False)

    def result(self, future: Future, workers: Sequence[str]) -> list[object]:
        """Return a list with the result, or an empty list if one of the workers is lost first."""
        while True:
            try:
                return [future.result(timeout=_POLL_SECONDS)]
            except KilledWorker:
                return []
            except TimeoutError:
                if not set(workers) <= self.client.nthreads().keys():
                    return []


class _Pieces(list[object]):
    """An argument that is sent from here, with a piece for each shard."""


@dataclass(eq=False)
class _Value(Sharded):
    """The result of a call for each shard. It is submitted when it is first needed."""

    cluster: Cluster
    n_shards: int
    function: Callable[..., object]
    arguments: tuple[object, ...]
    _submitted: tuple[list[str], list[Future]] | None = None

    def call(self, function: Callable[..., object], arguments: tuple[object, ...]) -> Sharded:
        return _Value(self.cluster, self.n_shards, function, arguments)

    def divide(self, values: np.ndarray) -> Sharded:
        return self.call(np.asarray, (_Pieces(np.split(values, np.cumsum(self._sizes)[:-1])),))

    @cached_property
    def _sizes(self) -> list[int]:
        return total(lambda value: [value.n_samples], self)

    def reduce(self, combine: Callable[..., object]) -> object:
        for _ in range(1 + _MOST_RECOVERIES):
            workers = self.cluster.placement(self.n_shards)
            future = self._combined(combine, workers)
            results = self.cluster.result(future, workers)
            future.release()  # or the worker would keep it until the garbage collector runs here
            if results:
                return results[0]
            self.cluster.placements.clear()
        raise UserError(
            "The Dask workers keep dying during a fit, most likely because their memory runs out. "
            "Add workers or memory, and start the workers with `--memory-limit 0`."
        )

    def _combined(self, combine: Callable[..., object], workers: list[str]) -> Future:
        """Submit a tree of tasks, whose shape depends only on the number of shards."""
        level = self._futures(workers)
        while len(level) > 1:
            firsts, workers = range(0, len(level), _FAN_IN), workers[::_FAN_IN]
            level = [
                self.cluster.submit(worker, reduce, combine, level[first : first + _FAN_IN])
                for worker, first in zip(workers, firsts, strict=True)
            ]
        return level[0]

    def _futures(self, workers: list[str]) -> list[Future]:
        if self._submitted is None or self._submitted[0] is not workers:
            self._submitted = workers, self._submit(workers)
        return self._submitted[1]

    def _submit(self, workers: list[str]) -> list[Future]:
        """Submit a task for each shard. Large arguments are sent once, and passed on from there."""
        by_shard: dict[int, Sequence[object]] = {}
        shared: list[object] = []
        for position, value in enumerate(self.arguments):
            if isinstance(value, _Value):
                by_shard[position] = value._futures(workers)
            elif isinstance(value, _Pieces):
                by_shard[position] = value
            shared.append(None if position in by_shard else value)
        call = _Call(cloudpickle.dumps(self.function), shared, list(by_shard))
        if not all(map(_is_small, shared)):
            call = self.cluster.submit(workers[0], call.itself)
        shards = zip(workers, *by_shard.values(), strict=True)
        return [self.cluster.submit(worker, _Call.run, call, *pieces) for worker, *pieces in shards]


def _is_small(value: object) -> bool:
    is_short_array = isinstance(value, np.ndarray) and value.size <= _SHORT_ARRAY
    return is_short_array or value is None or np.isscalar(value)


@dataclass(frozen=True)
class _Call:
    """A function with the arguments that all shards share. Each shard's own fill `positions`."""

    function: bytes  # pickled once, because Dask would do that slowly for every task
    arguments: list[object]
    positions: list[int]

    def itself(self) -> "_Call":
        return self

    def run(self, *pieces: object) -> object:
        of_shard = dict(zip(self.positions, pieces, strict=True))
        with np.errstate(over="ignore", invalid="ignore"):  # as in `solve`
            return cloudpickle.loads(self.function)(
                *(of_shard.get(n, value) for n, value in enumerate(self.arguments))
            )
