"""Says on a terminal why the first run takes so long."""

import sys
from typing import Any

from numba.core import event


class Progress(event.Listener):  # type: ignore[misc]
    """numba tells it of every function that it compiles, and of none that it finds on disk."""

    def __init__(self) -> None:
        self._open, self._done = 0, 0

    def on_start(self, compiling: Any) -> None:
        if _is_ours(compiling):
            self._open += 1
            _show(f"Compiling the search, which happens only once: {self._done} functions so far")

    def on_end(self, compiling: Any) -> None:
        if _is_ours(compiling):
            self._open, self._done = self._open - 1, self._done + 1
            if not self._open:
                _show("")


def _is_ours(compiling: Any) -> bool:
    return bool(str(compiling.data["dispatcher"].py_func.__module__).startswith("counterfoil."))


def _show(line: str) -> None:
    if sys.stderr is not None and sys.stderr.isatty():
        print(f"\r{line:<75}\r", end="", file=sys.stderr, flush=True)
