"""How the inner loops are compiled. With NUMBA_DISABLE_JIT=1 they run as plain Python.

Compiled functions are serial and release the GIL, so a threaded server can run them side by side.
They never allocate: callers pass in scratch arrays. That lets reference counting be switched off,
which would otherwise cost more than the work whenever one hands a tuple of arrays to another.

| Module | Its job |
| --- | --- |
| `tuned` | Compiles through numba's internals, on the versions and platform it was tested on. |
| `public` | Compiles by `njit` everywhere else, and with COUNTERFOIL_PUBLIC_NUMBA=1. |
| `parts` | An array that is cut into a part for each fact. |
| `sources` | Tells when code on disk is out of date. |
"""

import os
import platform
import sys
from collections.abc import Callable, Iterable, Mapping
from itertools import repeat
from typing import TYPE_CHECKING, Any, TypeVar, cast

import numba
import numpy as np

from counterfoil._arrays import Floats
from counterfoil._jit.parts import Parts as Parts

Function = TypeVar("Function", bound=Callable[..., Any])
Tuple = TypeVar("Tuple", bound=tuple[Any, ...])

IS_TUNED = (
    (0, 61) <= numba.version_info.short <= (0, 68)
    and (sys.platform, platform.machine()) == ("linux", "x86_64")
    and os.environ.get("COUNTERFOIL_PUBLIC_NUMBA") != "1"
    and not numba.config.DISABLE_JIT
)
if IS_TUNED and not TYPE_CHECKING:
    from counterfoil._jit import tuned as _way
else:
    from counterfoil._jit import public as _way

by_reference, trailing_zeros = _way.by_reference, _way.trailing_zeros


def jit(function: Function) -> Function:
    """Compile a function that Python calls, and compiled code too."""
    return cast(Function, _way.compiled(function, inner=False))


def jit_inner(function: Function) -> Function:
    """Compile a function that only compiled code calls."""
    return cast(Function, _way.compiled(function, inner=True))


def jit_finite(function: Function) -> Function:
    """As `jit_inner`, with faster arithmetic for a function that never sees NaN or infinity."""
    return cast(Function, _way.compiled(function, inner=True, fastmath=True))


def jit_each(function: Callable[..., None]) -> Callable[..., None]:
    """Compile a function of one fact, or take a `jit` one, into one with a column per argument.

    A column is a sequence of numbers or of `by_reference` tuples, an array with a row for each
    fact, `Parts`, or `itertools.repeat` of what all facts share.
    """
    return _way.each(function)


def stacked(kind: type[Tuple], own: Mapping[str, Iterable[Any]], **shared: Any) -> list[Tuple]:
    """A `by_reference` tuple for each fact. Its `own` fields are columns, as for `jit_each`.

    Scratch is never `shared`, or what one fact left there could steer another's search.
    """
    names: tuple[str, ...] = kind._fields  # type: ignore[attr-defined]
    columns = [own[name] if name in own else repeat(shared[name]) for name in names]
    tuples = [tuple.__new__(kind, fields) for fields in zip(*columns, strict=False)]
    _way.store(tuples, columns)
    return tuples


@jit_inner
def differs(a: float, b: float) -> bool:
    """Two missing values are the same value."""
    return (a != b) & ((a == a) | (b == b))  # without a branch, loops over it vectorise


@jit_inner
def copy(source: Floats, target: Floats) -> None:
    for i in range(len(target)):
        target[i] = source[i]


@jit_inner
def first_at_least(values: Floats, start: int, stop: int, x: float) -> int:
    """The first position in sorted `values[start:stop]` that holds `x` or more, else `stop`."""
    size = stop - start
    while size > 1:  # halves without a branch to mispredict
        half = size >> 1
        start += half * (values[np.uint64(start + half - 1)] < x)
        size -= half
    return start + (size == 1 and bool(values[start] < x))
