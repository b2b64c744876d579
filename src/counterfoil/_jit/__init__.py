"""How the inner loops are compiled. With NUMBA_DISABLE_JIT=1 they run as plain Python.

Compiled functions are serial and release the GIL, so a threaded server can run them side by side.
They never allocate: callers pass in scratch arrays. That lets reference counting be switched off,
which would otherwise cost more than the work whenever one hands a tuple of arrays to another.

| Module | Its job |
| --- | --- |
| `kernel` | Finds a function's compiled code on disk, or has it made. |
| `pipeline` | Bytecode to LLVM's language, with shortcuts in `inference` and `lowering`. |
| `linking` | LLVM's language to machine code. |
| `reference` | Passes named tuples by their address. |

They use numba's internals, which is why the project bounds its version.
"""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numpy as np
from numba import config
from numba.cpython.unsafe import numbers

from counterfoil._arrays import Floats
from counterfoil._jit.kernel import Kernel
from counterfoil._jit.reference import by_reference as by_reference

Function = TypeVar("Function", bound=Callable[..., Any])


def jit(function: Function) -> Function:
    """Compile a function that Python calls, and compiled code too."""
    if config.DISABLE_JIT:  # compiled arithmetic wraps and divides by 0 in silence too
        return np.errstate(all="ignore")(function)
    return cast(Function, Kernel(function, inner=False))


def jit_inner(function: Function) -> Function:
    """Compile a function that only compiled code calls."""
    return function if config.DISABLE_JIT else cast(Function, Kernel(function, inner=True))


def jit_finite(function: Function) -> Function:
    """As `jit_inner`, with faster arithmetic for a function that never sees NaN or infinity."""
    if config.DISABLE_JIT:
        return function
    return cast(Function, Kernel(function, inner=True, fastmath=True))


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
