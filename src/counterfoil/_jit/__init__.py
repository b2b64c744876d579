"""How the inner loops are compiled.

Kernels are serial and release the GIL, so a threaded server can run them side by side. They never
allocate: callers pass in scratch arrays. That lets reference counting be switched off, which
would otherwise cost more than the work whenever one kernel hands a tuple of arrays to another.
"""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numpy as np
from numba import njit

from counterfoil._arrays import Floats
from counterfoil._jit.reference import by_reference as by_reference

Function = TypeVar("Function", bound=Callable[..., Any])


def _compiler(**options: Any) -> Callable[[Function], Function]:
    shared = {"nogil": True, "error_model": "numpy", "_nrt": False, "no_cfunc_wrapper": True}
    return cast("Callable[[Function], Function]", njit(**shared, **options))


kernel = _compiler(cache=True)  # can be called from Python
inner = _compiler(no_cpython_wrapper=True)  # called by kernels alone, and cached as part of them
inner_finite = _compiler(no_cpython_wrapper=True, fastmath=True)  # never sees NaN or infinity


@inner
def differs(a: float, b: float) -> bool:
    """Two missing values are the same value."""
    return (a != b) & ((a == a) | (b == b))  # without a branch, loops over it vectorise


@inner
def copy(source: Floats, target: Floats) -> None:
    for i in range(len(target)):
        target[i] = source[i]


@inner
def first_at_least(values: Floats, start: int, stop: int, x: float) -> int:
    """The first position in sorted `values[start:stop]` that holds `x` or more, else `stop`."""
    size = stop - start
    while size > 1:  # halves without a branch to mispredict
        half = size >> 1
        start += half * (values[np.uint64(start + half - 1)] < x)
        size -= half
    return start + (size == 1 and bool(values[start] < x))
