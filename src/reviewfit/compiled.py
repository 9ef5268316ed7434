"""Compiled kernels, and the threads that run them."""

import fcntl
import hashlib
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Mapping
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress
from numbers import Number
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any, TypeVar, cast

import numba
import numpy as np
from llvmlite import ir
from numba.core.caching import FunctionCache
from numba.core.dispatcher import Dispatcher
from numba.extending import intrinsic
from numpy.typing import NDArray

Function = TypeVar("Function", bound=Callable[..., object])
Item = TypeVar("Item")
Result = TypeVar("Result")

ALL_THREADS: int = numba.config.NUMBA_NUM_THREADS  # the cores that this process may run on
_LIBRARIES = {"llvmlite", "numba", "numpy"}  # numba compiles its own versions of their functions


class _LockedCache(FunctionCache):  # type: ignore[misc]
    """Numba's cache on disk, made safe for processes that compile at the same time.

    Numba numbers a function's files by their order in an index. Two processes that each add a
    signature would take the same number, and later calls would run code for the wrong types.
    """

    def _index_key(self, signature: object, codegen: object) -> tuple[object, ...]:
        """Add a hash of all that the kernel uses, as numba notices edits to its file only."""
        used = "\n".join(_definitions(self._py_func, set())).encode()
        return (*super()._index_key(signature, codegen), hashlib.sha256(used).hexdigest())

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


def _definitions(value: object, seen: set[object]) -> Iterator[str]:
    """Yield text that changes with a constant, or with a function or anything that it uses."""
    value = getattr(value, "py_func", None) or getattr(value, "_defn", value)  # numba's wrappers
    if isinstance(value, FunctionType):
        if value in seen or value.__module__.partition(".")[0] in _LIBRARIES:
            return
        seen.add(value)
        yield from _definitions((value.__code__, value.__defaults__), seen)
        yield from _definitions(tuple(_globals_used(value.__code__, value.__globals__)), seen)
    elif isinstance(value, CodeType):
        yield f"{value.co_code.hex()} {value.co_names}"
        yield from _definitions(value.co_consts, seen)
    elif isinstance(value, tuple | frozenset):
        for item in value if isinstance(value, tuple) else sorted(value, key=repr):
            yield from _definitions(item, seen)
    elif isinstance(value, np.ndarray):
        yield f"{value.dtype} {value.shape} {value.tobytes().hex()}"
    elif isinstance(value, Number | np.generic | str | bytes | type | None):
        yield repr(value)


def _globals_used(code: CodeType, namespace: Mapping[str, object]) -> Iterator[object]:
    """Yield the globals that code uses, including in inner functions and as `module.name`."""
    for value in (namespace[name] for name in code.co_names if name in namespace):
        if not isinstance(value, ModuleType):
            yield value
        elif value.__name__.partition(".")[0] not in _LIBRARIES:
            yield from (vars(value).get(name) for name in code.co_names)
    for inner in code.co_consts:
        if isinstance(inner, CodeType):
            yield from _globals_used(inner, namespace)


def kernel(function: Function) -> Function:
    """Compile with numba, cached on disk and releasing the GIL.

    Hot loops index with unsigned integers, which avoids a check for negative indices.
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
    """Compile a helper to be inlined in hot loops, where a call's reference counting is slow."""
    options = {"no_cpython_wrapper": True, "no_cfunc_wrapper": True}  # only kernels call it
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


@intrinsic  # type: ignore[untyped-decorator]
def _as_pointer(_: Any, address: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.inttoptr(arguments[0], ir.IntType(8).as_pointer())

    return numba.types.voidptr(address), emit


@inlined
def array_at(address: int, size: int, dtype: type[np.generic]) -> NDArray[Any]:
    """In a kernel, return a view of another array's memory. The caller must keep that alive."""
    return numba.carray(_as_pointer(address), size, dtype)  # type: ignore[no-any-return]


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
