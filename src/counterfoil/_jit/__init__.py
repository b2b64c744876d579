"""How the inner loops are compiled. With NUMBA_DISABLE_JIT=1 they run as plain Python.

Compiled functions are serial and release the GIL, so a threaded server can run them side by side.
They never allocate: callers pass in scratch arrays. That lets reference counting be switched off,
which would otherwise cost more than the work whenever one hands a tuple of arrays to another.
"""

from collections.abc import Callable
from functools import cache
from hashlib import blake2b
from pathlib import Path
from typing import Any, TypeVar, cast

import numpy as np
from numba import config, njit
from numba.core import event
from numba.cpython.unsafe import numbers

from counterfoil._arrays import Floats
from counterfoil._jit.progress import Progress
from counterfoil._jit.reference import by_reference as by_reference

Function = TypeVar("Function", bound=Callable[..., Any])

_SHARED = {"nogil": True, "error_model": "numpy", "_nrt": False, "no_cfunc_wrapper": True}
_INNER = _SHARED | {"no_cpython_wrapper": True}

event.register("numba:compile", Progress())


def jit(function: Function) -> Function:
    """Compile a function that Python calls, and keep the result on disk."""
    if config.DISABLE_JIT:  # compiled arithmetic wraps and divides by 0 in silence too
        return np.errstate(all="ignore")(function)
    # numba notices a change in the function's own file alone, but names its cache after this.
    function.__qualname__ += f"_{_digest()}"
    return cast(Function, njit(**_SHARED, cache=True)(function))


def jit_inner(function: Function) -> Function:
    """Compile a function that only compiled code calls. It is cached as part of its callers."""
    return cast(Function, njit(**_INNER)(function))


def jit_finite(function: Function) -> Function:
    """As `jit_inner`, with faster arithmetic for a function that never sees NaN or infinity."""
    return cast(Function, njit(**_INNER, fastmath=True)(function))


def sources() -> list[Path]:
    """The files that compiled code, or a constant in it, comes from."""
    package = Path(__file__).parent.parent
    compiled = [path for path in package.rglob("*.py") if b"counterfoil._jit" in path.read_bytes()]
    return sorted([*compiled, *package.glob("_jit/*.py"), *package.glob("search/**/tuning.py")])


@cache
def _digest() -> str:
    return blake2b(b"".join(map(Path.read_bytes, sources())), digest_size=6).hexdigest()


def _lowest_bit(word: int) -> int:
    return (int(word) & -int(word)).bit_length() - 1


# One instruction where it is compiled; numba's own function cannot be run as Python.
trailing_zeros = _lowest_bit if config.DISABLE_JIT else numbers.trailing_zeros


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
