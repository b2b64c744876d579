"""Runs operations beside the server: in processes, as threads would all wait for Python's lock."""

import asyncio
import signal
import warnings
from concurrent.futures import BrokenExecutor, Executor, Future, ThreadPoolExecutor
from pickle import loads
from typing import NamedTuple

import cloudpickle
from joblib.externals.loky import ProcessPoolExecutor

from counterfoil.service import limits
from counterfoil.service.operations import Operations
from counterfoil.service.refusals import Reply, log, refusal

# The workers already share out the cores.
_ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")

_installed: Operations  # in a worker process


class _Edition(NamedTuple):
    """The operations under one policy."""

    operations: Operations
    pickled: bytes | None  # None keeps them in this process


class _Worker:
    """One process that does one thing at a time, so that losing it fails one request."""

    def __init__(self, edition: _Edition) -> None:
        self._edition: _Edition | None = None
        self._executor: Executor = (
            ProcessPoolExecutor(1, env=_ONE_THREAD) if edition.pickled else ThreadPoolExecutor(1)
        )

    async def prepare(self, edition: _Edition) -> None:
        if edition.pickled and edition is not self._edition:
            await asyncio.wrap_future(self._executor.submit(_install, edition.pickled))
        self._edition = edition

    def call(self, name: str, body: bytes) -> Future[Reply]:
        assert self._edition is not None
        call = _call if self._edition.pickled else self._edition.operations.call
        return self._executor.submit(call, name, body)

    def stop(self) -> None:
        if isinstance(self._executor, ProcessPoolExecutor):
            self._executor.shutdown(kill_workers=True)
        else:
            self._executor.shutdown(wait=False)


class Workers:
    """`count` processes behind one bounded queue. With 0, one thread of this process."""

    def __init__(self, operations: Operations, count: int) -> None:
        self._count, self._pending = count, 0
        self._idle: asyncio.Queue[_Worker] = asyncio.Queue()
        self._all: set[_Worker] = set()
        self.switch_to(operations)

    @property
    def operations(self) -> Operations:
        return self._edition.operations

    def switch_to(self, operations: Operations) -> None:
        """Every request that starts from now on is answered by these."""
        operations.warm_up()
        self._edition = _Edition(operations, _pickled(operations) if self._count else None)

    async def start(self) -> None:
        workers = [self._hire() for _ in range(self._count if self._edition.pickled else 1)]
        await asyncio.gather(*(worker.prepare(self._edition) for worker in workers))
        for worker in workers:
            self._idle.put_nowait(worker)

    def stop(self) -> None:
        for worker in self._all:
            worker.stop()

    async def call(self, name: str, body: bytes) -> Reply:
        if self._pending >= len(self._all) + limits.WAITING:
            return refusal("busy", f"{limits.WAITING} requests are waiting. Try again shortly.")
        self._pending += 1
        try:
            return await self._run(await self._idle.get(), name, body)
        finally:
            self._pending -= 1

    async def _run(self, worker: _Worker, name: str, body: bytes) -> Reply:
        try:
            await worker.prepare(self._edition)
            async with asyncio.timeout(limits.REQUEST_SECONDS):
                return await asyncio.shield(asyncio.wrap_future(worker.call(name, body)))
        except TimeoutError:
            worker = self._replace(worker, "took too long")
            return refusal("timed_out", f"There was no answer in {limits.REQUEST_SECONDS} seconds.")
        except BrokenExecutor:
            worker = self._replace(worker, "died")
            return refusal("worker_lost", "The process that ran this request died.")
        finally:
            self._idle.put_nowait(worker)

    def _hire(self) -> _Worker:
        self._all.add(worker := _Worker(self._edition))
        return worker

    def _replace(self, worker: _Worker, why: str) -> _Worker:
        log.error("A worker %s, and is replaced.", why)
        self._all.remove(worker)
        worker.stop()
        return self._hire()


def keep_warnings_out_of_the_log() -> None:
    """A model's warnings may quote the values that it was given."""
    warnings.simplefilter("ignore")


def _pickled(operations: Operations) -> bytes | None:
    try:
        return bytes(cloudpickle.dumps(operations))
    except Exception:  # pickling runs the model's own code, which may raise anything
        log.warning("The model cannot be copied to other processes, so it runs on one core.")
        return None


def _install(pickled: bytes) -> None:
    global _installed
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl+C is for the server, which stops us
    keep_warnings_out_of_the_log()
    _installed = loads(pickled)
    _installed.warm_up()


def _call(name: str, body: bytes) -> Reply:
    return _installed.call(name, body)
