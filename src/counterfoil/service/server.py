"""Listens until it is told to stop."""

import signal
import socket
from collections.abc import Callable
from contextlib import suppress

import uvicorn
from starlette.types import ASGIApp

from counterfoil.errors import CounterfoilError
from counterfoil.service import limits
from counterfoil.service.workers import keep_warnings_out_of_the_log


def reserve(host: str, port: int) -> socket.socket:
    """Take the port before the slow start, so that a clash shows at once. 0 takes a free one."""
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        listener = socket.create_server((host, port), family=family)
    except OSError as error:
        raise CounterfoilError(
            f"Cannot listen on {host}, port {port}: {error.strerror}. "
            "Choose another --host or --port."
        ) from None
    # Connections inherit this. Without it, a reply's body waits 40 ms behind its headers.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def run(app: ASGIApp, listener: socket.socket, ready: Callable[[str], None]) -> None:
    """`ready` gets the address. On SIGINT or SIGTERM, requests under way are finished first."""
    host, port = listener.getsockname()[:2]

    class Server(uvicorn.Server):
        async def startup(self, sockets: list[socket.socket] | None = None) -> None:
            await super().startup(sockets)
            if self.started:
                ready(f"http://{f'[{host}]' if ':' in host else host}:{port}/")

    keep_warnings_out_of_the_log()
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # uvicorn raises it again at the end
    config = uvicorn.Config(
        app,
        lifespan="on",
        ws="none",
        log_level="warning",
        access_log=False,
        server_header=False,
        timeout_graceful_shutdown=limits.REQUEST_SECONDS,
    )
    with suppress(KeyboardInterrupt):
        Server(config).run([listener])
