"""Compiles by `njit`, for any version of numba on any platform, and imports no internals."""

from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from functools import cache
from typing import Any, TypeVar

import numpy as np
from numba import config, njit
from numba.extending import is_jitted, register_jitable

from counterfoil._jit import progress
from counterfoil._jit.sources import DIGEST

Class = TypeVar("Class", bound=type)

# A de Bruijn sequence: each of its 64 shifts to the left begins with other six bits.
_SEQUENCE = np.uint64(0x03F79D71B4CB0A89)
_SHIFTS = np.argsort(_SEQUENCE << np.arange(64, dtype=np.uint64) >> np.uint64(58))


def compiled(function: Callable[..., Any], *, inner: bool, fastmath: bool = False) -> Any:
    """An inner function is kept on disk as a part of those that call it."""
    options = {"error_model": "numpy", "fastmath": fastmath, **_without_counting()}
    if inner:
        return register_jitable(**options)(function)
    if config.DISABLE_JIT:  # compiled arithmetic wraps and divides by 0 in silence too
        return np.errstate(all="ignore")(function)
    function.__qualname__ += f"_{DIGEST}"  # numba names its files so, and then finds no stale one
    kernel = njit(function, nogil=True, **options)
    with suppress(RuntimeError):  # no folder can be written, so each process compiles anew
        kernel = njit(function, nogil=True, cache=True, **options)
    kernel.compile = progress.compiling()(kernel.compile)
    return kernel


@cache
def _without_counting() -> dict[str, bool]:
    """Counting references makes a search seven times slower. numba may drop the option to stop."""
    try:
        njit("void()", _nrt=False)(lambda: None)
    except Exception:
        return {}
    return {"_nrt": False}


def by_reference(named_tuple: Class) -> Class:
    """Here it is passed by value, like any other."""
    return named_tuple


def each(function: Any) -> Callable[..., None]:
    """Here the loop over the batch is Python's."""
    kernel = function if is_jitted(function) else compiled(function, inner=False)

    def run(*columns: Any) -> None:
        for own in zip(*columns, strict=False):
            kernel(*own)

    return run


def store(tuples: Sequence[Any], columns: Sequence[Iterable[Any]]) -> None:
    """Here each call takes them as they are."""


@register_jitable  # type: ignore[untyped-decorator]
def trailing_zeros(word: int) -> Any:
    """The position of the lowest bit that is set."""
    bits = np.uint64(word)
    return _SHIFTS[(bits & (~bits + np.uint64(1))) * _SEQUENCE >> np.uint64(58)]
