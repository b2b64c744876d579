"""Listens until it is told to stop."""

import asyncio
import os
import signal
import socket
from collections.abc import Callable
from contextlib import suppress

import uvicorn
from fastapi import FastAPI

from counterfoil.errors import CounterfoilError
from counterfoil.service import limits, logs


def reserve(host: str, port: int) -> socket.socket:
    """Take the port before the slow start, so that a clash shows at once. 0 takes a free one."""
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        listener = socket.create_server((host, port), family=family)
    except OSError as error:
        raise CounterfoilError(
            f"Cannot listen on {host}, port {port}: {error.strerror}. "
            "Choose another --port, or another address."
        ) from None
    # Connections inherit this. Without it, a reply's body waits 40 ms behind its headers.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def run(app: FastAPI, listener: socket.socket, ready: Callable[[str], None]) -> None:
    """Serve until SIGINT or SIGTERM, and then finish the requests under way.

    Args:
        app: From `bare_app`. SIGHUP reloads its workers, if it has any.
        listener: From `reserve`.
        ready: Gets the address once requests are answered.
    """
    had_terminal = os.isatty(2)
    reloads: set[asyncio.Task[None]] = set()

    async def try_reload() -> None:
        with suppress(CounterfoilError):  # which is in the log
            await app.state.workers.reload()

    def hang_up() -> None:
        if had_terminal and not os.isatty(2):  # closing the terminal sends SIGHUP too
            server.should_exit = True
        else:
            reloads.add(task := asyncio.create_task(try_reload()))
            task.add_done_callback(reloads.discard)

    host, port = listener.getsockname()[:2]

    class Server(uvicorn.Server):
        async def startup(self, sockets: list[socket.socket] | None = None) -> None:
            await super().startup(sockets)
            if app.state.workers and hasattr(signal, "SIGHUP"):
                asyncio.get_running_loop().add_signal_handler(signal.SIGHUP, hang_up)
            if self.started:
                ready(f"http://{f'[{host}]' if ':' in host else host}:{port}/")

    logs.set_up()
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # uvicorn raises it again at the end
    config = uvicorn.Config(
        app,
        lifespan="on",
        ws="none",
        log_config=None,
        log_level="warning",
        access_log=False,
        server_header=False,
        timeout_graceful_shutdown=limits.REQUEST_SECONDS,
    )
    server = Server(config)
    with suppress(KeyboardInterrupt):
        server.run([listener])
