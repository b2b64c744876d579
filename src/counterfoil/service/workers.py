"""Runs operations beside the server: in processes, as threads would all wait for Python's lock."""

import asyncio
import os
import signal
import threading
import time
import warnings
from collections.abc import Callable
from concurrent.futures import BrokenExecutor, Executor, ThreadPoolExecutor
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, TypeVar
from uuid import uuid4

from joblib.externals.loky import ProcessPoolExecutor

from counterfoil.explainer.workers import pack, unpack
from counterfoil.service import limits
from counterfoil.service.compiling import compile_search
from counterfoil.service.operations import Operations
from counterfoil.service.refusals import Reply, log, refusal

# The workers already share out the cores.
_ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")

T = TypeVar("T")

_installed: dict[str, Operations] = {}  # in a worker process: one edition, by its key


@dataclass(frozen=True)
class _Edition:
    """The operations under one policy."""

    operations: Operations
    key: str = field(default_factory=lambda: uuid4().hex)

    @cached_property
    def pickled(self) -> bytes:
        return pack(self.operations)


class _Process:
    """Does one thing at a time, so that losing it fails one request."""

    def __init__(self) -> None:
        self._executor = ProcessPoolExecutor(1, initializer=_settle_in, env=_ONE_THREAD)

    async def install(self, edition: _Edition) -> None:
        await _run(self._executor, _install, edition.key, edition.pickled)

    async def call(self, edition: _Edition, name: str, body: bytes) -> Reply:
        while not (reply := await _run(self._executor, _call, edition.key, name, body)):
            await self.install(edition)
        return reply

    def stop(self) -> None:
        self._executor.shutdown(kill_workers=True)


class _Thread:
    def __init__(self) -> None:
        self._executor = ThreadPoolExecutor(1)

    async def call(self, edition: _Edition, name: str, body: bytes) -> Reply:
        return await _run(self._executor, edition.operations.call, name, body)

    def stop(self) -> None:
        self._executor.shutdown(wait=False)


class Workers:
    """`count` processes behind one bounded queue. With 0, one thread of this process."""

    def __init__(self, operations: Operations, count: int) -> None:
        self._count, self._pending = count, 0
        self._all: list[_Process | _Thread] = []
        self._idle: asyncio.Queue[_Process | _Thread] = asyncio.Queue()
        compile_search()
        self.switch_to(operations)

    @property
    def operations(self) -> Operations:
        return self._edition.operations

    def switch_to(self, operations: Operations) -> None:
        """Every request that starts from now on is answered by these."""
        operations.warm_up()
        self._edition = _Edition(operations)

    async def start(self) -> None:
        self._all += (processes := [_Process() for _ in range(self._count)])
        installs = (process.install(self._edition) for process in processes)
        if any(await asyncio.gather(*installs, return_exceptions=True)):
            log.warning("The model cannot be copied to other processes, so it runs on one core.")
            self.stop()
        self._all = self._all or [_Thread()]
        for worker in self._all:
            self._idle.put_nowait(worker)

    def stop(self) -> None:
        while self._all:
            self._all.pop().stop()

    async def call(self, name: str, body: bytes) -> Reply:
        if self._pending >= len(self._all) + limits.WAITING:
            return refusal("busy", f"{limits.WAITING} requests are waiting. Try again shortly.")
        self._pending += 1
        try:
            return await self._call(await self._idle.get(), name, body)
        finally:
            self._pending -= 1

    async def _call(self, worker: _Process | _Thread, name: str, body: bytes) -> Reply:
        try:
            async with asyncio.timeout(limits.REQUEST_SECONDS):
                return await worker.call(self._edition, name, body)
        except TimeoutError:
            worker = self._replace(worker, "took too long")
            return refusal("timed_out", f"There was no answer in {limits.REQUEST_SECONDS} seconds.")
        except BrokenExecutor:
            worker = self._replace(worker, "died")
            return refusal("worker_lost", "The process that ran this request died.")
        finally:
            self._idle.put_nowait(worker)

    def _replace(self, worker: _Process | _Thread, why: str) -> _Process | _Thread:
        log.error("A worker %s, and is replaced.", why)
        worker.stop()
        successor = self._all[self._all.index(worker)] = type(worker)()
        return successor


def keep_warnings_out_of_the_log() -> None:
    """A model's warnings may quote the values that it was given."""
    warnings.simplefilter("ignore")


async def _run(executor: Executor, function: Callable[..., T], *arguments: Any) -> T:
    return await asyncio.wrap_future(executor.submit(function, *arguments))


def _settle_in() -> None:
    """The server lets a worker finish before it stops it. Should the server die, so does this."""

    def follow(server: int) -> None:
        while os.getppid() == server:
            time.sleep(1)
        os._exit(1)

    for stop in (signal.SIGINT, signal.SIGTERM):
        signal.signal(stop, signal.SIG_IGN)
    threading.Thread(target=follow, args=(os.getppid(),), daemon=True).start()
    keep_warnings_out_of_the_log()


def _install(key: str, pickled: bytes) -> None:
    _installed.clear()
    _installed[key] = unpack(pickled)
    _installed[key].warm_up()


def _call(key: str, name: str, body: bytes) -> Reply | None:
    """None if this process is new, or has an earlier policy."""
    return _installed[key].call(name, body) if key in _installed else None
