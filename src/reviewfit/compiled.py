"""Compiled kernels, and the threads that run them."""

import fcntl
import functools
import hashlib
import inspect
import re
import sys
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from llvmlite import ir
from numba.core.caching import FunctionCache
from numba.core.dispatcher import Dispatcher
from numba.extending import intrinsic

Function = TypeVar("Function", bound=Callable[..., object])
Item = TypeVar("Item")
Result = TypeVar("Result")

ALL_THREADS: int = numba.config.NUMBA_NUM_THREADS  # the cores that this process may run on


class _LockedCache(FunctionCache):  # type: ignore[misc]
    """Numba's cache on disk, made safe for processes that compile at the same time.

    Numba numbers a function's files by their order in an index. Two processes that each add a
    signature would take the same number, and later calls would run code for the wrong types.
    """

    def __init__(self, function: Callable[..., object]) -> None:
        super().__init__(function)
        self._sources = _source_digest(function.__module__)

    def _index_key(self, signature: object, codegen: object) -> tuple[object, ...]:
        """Add a hash of the imported modules, as numba notices edits to the kernel's file only."""
        return (*super()._index_key(signature, codegen), self._sources)

    def load_overload(self, signature: object, context: object) -> object:
        with self._locked(fcntl.LOCK_SH):
            return super().load_overload(signature, context)

    def has(self, signature: object, context: Any) -> bool:
        with self._locked(fcntl.LOCK_SH), suppress(OSError):
            return self._index_key(signature, context.codegen()) in self._cache_file._load_index()
        return False

    def save_overload(self, signature: object, compiled: object) -> None:
        with suppress(OSError), self._locked(fcntl.LOCK_EX):  # a full disk costs only the cache
            super().save_overload(signature, compiled)

    @contextmanager
    def _locked(self, mode: int) -> Iterator[None]:
        with ExitStack() as stack:
            with suppress(OSError):  # a file system without locks
                fcntl.flock(stack.enter_context(Path(self.cache_path, "lock").open("a+")), mode)
            yield


@functools.cache
def _source_digest(module: str) -> str:
    """Return a hash of the module's source, and of all that it imports from its own package."""
    source = Path(inspect.getfile(sys.modules[module])).read_text(encoding="utf-8")
    package = module.partition(".")[0]
    imported = re.findall(rf"^from ({package}\.[\w.]+) import", source, re.MULTILINE)
    return hashlib.sha256("".join([source, *map(_source_digest, imported)]).encode()).hexdigest()


def kernel(function: Function) -> Function:
    """Compile with numba, cached on disk and releasing the GIL.

    Hot loops index with unsigned integers, which avoids a check for negative indices. Import
    what a kernel uses as `from reviewfit.MODULE import NAME`, so that edits to it are noticed.
    """
    compiled = numba.njit(nogil=True, error_model="numpy", no_cfunc_wrapper=True)(function)
    with suppress(RuntimeError):  # numba found no folder to write to, so each process compiles
        compiled._cache = _LockedCache(function)
    return cast(Function, compiled)


def is_cached(compiled: Dispatcher, signature: object) -> bool | None:
    """Return whether the cache on disk has this signature, or None if there is no cache."""
    cache = vars(compiled)["_cache"]
    return cache.has(signature, compiled.targetctx) if isinstance(cache, _LockedCache) else None


def inlined(function: Function) -> Function:
    """Compile a helper for kernels. It skips slow reference counting, so it cannot make arrays."""
    options = {"no_cpython_wrapper": True, "no_cfunc_wrapper": True, "_nrt": False}
    return cast(Function, numba.njit(forceinline=True, error_model="numpy", **options)(function))


def _prefetch(_: Any, array: Any, index: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        data = context.make_array(signature.args[0])(context, builder, arguments[0]).data
        address = builder.bitcast(builder.gep(data, [arguments[1]]), ir.IntType(8).as_pointer())
        int32 = ir.IntType(32)
        kind = ir.FunctionType(ir.VoidType(), [address.type, int32, int32, int32])
        hint = builder.module.declare_intrinsic("llvm.prefetch", [address.type], kind)
        builder.call(hint, [address, int32(0), int32(3), int32(1)])  # read, keep cached, data

    return numba.void(array, index), emit


# In a kernel, prefetch(array, i) starts loading the array's i-th item, counted as if it were flat.
# It never faults, so i may be past the end.
prefetch: Callable[[object, object], None] = intrinsic(_prefetch)


def threaded_map(
    function: Callable[[Item], Result], items: Iterable[Item], threads: int, pending: int = 0
) -> Iterator[Result]:
    """Run `map` on threads, with few results pending, so a stream need not fit in memory.

    By default one result is pending for each thread. Items of very unequal cost need more.
    """
    if threads <= 1:
        yield from map(function, items)
        return
    with ThreadPoolExecutor(threads) as pool:
        waiting: deque[Future[Result]] = deque()
        for item in items:
            waiting.append(pool.submit(function, item))
            if len(waiting) > (pending or threads):
                yield waiting.popleft().result()
        while waiting:
            yield waiting.popleft().result()
