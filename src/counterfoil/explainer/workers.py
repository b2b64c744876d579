"""Spreads work over processes, each of which receives the explainer once."""

import pickle
import signal
import zlib
from collections import deque
from collections.abc import Callable, Generator, Iterable
from concurrent.futures import BrokenExecutor, Future
from functools import lru_cache
from typing import Any, TypeVar

from counterfoil.errors import CounterfoilError, ModelError, SettingsError

Result = TypeVar("Result")

_IDLE_SECONDS = 30  # after which a worker whose parent was killed ends by itself
_THREAD_POOLS = ("OMP", "OPENBLAS", "MKL")
_own_parcel = b""  # in a worker


def pack(shared: Any) -> bytes:
    import cloudpickle

    try:
        return zlib.compress(cloudpickle.dumps(shared), 1)
    except Exception as error:  # whatever the model's own pickling raises
        raise ModelError(
            f"The model cannot be sent to other processes ({error}). Use one worker, or give a "
            "function from an importable module that calls it."
        ) from error


@lru_cache(maxsize=2)
def unpack(parcel: bytes) -> Any:
    """Once per process, however many tasks bring the parcel."""
    return pickle.loads(zlib.decompress(parcel))


def count_workers(workers: int) -> int:
    if not isinstance(workers, int) or not (workers >= 1 or workers == -1):
        raise SettingsError(f"workers must be 1 or more, or -1 for one per core, not {workers!r}.")
    if workers > 0:
        return workers
    from joblib import cpu_count

    return int(cpu_count())


def in_order(
    function: Callable[..., Result], shared: Any, tasks: Iterable[tuple[Any, ...]], workers: int
) -> Generator[Result, None, None]:
    """`function(shared, *task)` for each task. Only a few are taken ahead, so they can stream."""
    if (workers := count_workers(workers)) == 1:
        yield from (function(shared, *task) for task in tasks)
        return
    from joblib.externals.loky import ProcessPoolExecutor

    pool = ProcessPoolExecutor(
        workers,
        timeout=_IDLE_SECONDS,
        initializer=_receive,
        initargs=(pack(shared),),
        env={f"{name}_NUM_THREADS": "1" for name in _THREAD_POOLS},
    )
    pending: deque[Future[Result]] = deque()
    try:
        for task in tasks:
            pending.append(pool.submit(_call, function, task))
            if len(pending) > 2 * workers:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
    except BrokenExecutor as error:
        raise CounterfoilError(
            "A worker process died, perhaps for lack of memory. Try fewer workers."
        ) from error
    finally:
        pool.shutdown(kill_workers=True)


def _receive(parcel: bytes) -> None:
    global _own_parcel
    _own_parcel = parcel
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is for the parent to act on


def _call(function: Callable[..., Result], task: tuple[Any, ...]) -> Result:
    return function(unpack(_own_parcel), *task)
