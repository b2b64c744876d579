"""Runs a kernel for a whole batch in one call, and stores a batch's named tuples at once.

Both lay out the first fact's values as `reference` does. Each other fact gets a copy of that, in
which only its own numbers and addresses are written.
"""

from collections.abc import Callable, Iterable, Sequence
from inspect import signature
from itertools import repeat
from typing import Any, NamedTuple

import numpy as np
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from counterfoil._arrays import Ints
from counterfoil._jit.parts import Parts
from counterfoil._jit.tuned.kernel import Kernel
from counterfoil._jit.tuned.reference import Reference, by_reference

_FEW = 8  # facts, which are quicker taken one by one
_SIZE, _DATA, _LENGTH = 2, 4, 5  # words of an array's descriptor
# The first fact's arguments tell the types. They are spelled out, as numba is slow to take *args.
_LOOP = """
def loop(_next, _stop, _step, {0}):
    _own = ({0},)
    while True:
        kernel(*_own)
        if _next == _stop:
            return
        _own, _next = load(_own, _next), _next + _step
"""


def each(function: Any) -> Callable[..., None]:
    kernel = function if isinstance(function, Kernel) else Kernel(function, inner=True)
    fields = {name: own.annotation for name, own in signature(kernel.py_func).parameters.items()}
    arguments: Any = by_reference(NamedTuple("Arguments", fields.items()))  # type: ignore[type-var]
    scope: dict[str, Any] = {"__name__": function.__module__, "kernel": kernel, "load": _load}
    exec(_LOOP.format(", ".join(fields)), scope)
    scope["loop"].__name__ = scope["loop"].__qualname__ = f"{function.__name__}_each"
    loop = Kernel(scope["loop"], inner=False)

    def run(*columns: Any) -> None:
        count = next(len(column) for column in columns if not isinstance(column, repeat))
        if count >= _FEW:
            first = arguments(*(next(iter(column)) for column in columns))
            if (table := _table(first, columns, count)) is not None:
                start, step = table.ctypes.data, table.strides[0]
                loop(start + step, start + table.nbytes, step, *first)
                return
        for own in zip(*columns, strict=False):
            loop(0, 0, 1, *own)

    return run


def store(tuples: Sequence[Any], columns: Sequence[Iterable[Any]]) -> None:
    if len(tuples) >= _FEW and (table := _table(tuples[0], columns, len(tuples))) is not None:
        kind, start, step = tuples[0]._numba_type_, table.ctypes.data, table.strides[0]
        for i, own in enumerate(tuples[1:], 1):
            vars(own).update(_memory=table, _address=start + i * step, _numba_type_=kind)


def _table(first: Any, columns: Sequence[Any], count: int) -> Ints | None:
    """A row of words for each fact; None if their named tuples are of several types."""
    kind = first._numba_type_
    table = np.frombuffer(first._memory, np.int64, kind.offsets[-1] // 8)[None].repeat(count, 0)
    for column, part, offset in zip(columns, kind.parts, kind.offsets, strict=False):
        words = table[:, offset // 8 :]
        if isinstance(column, repeat):
            continue
        if isinstance(part, Reference):
            if any(own._numba_type_ is not part for own in column):
                return None
            words[:, 0] = [own._address for own in column]
        elif not isinstance(part, types.Array):
            np.copyto(words[:, :1].view(part.name)[:, 0], column)
        elif isinstance(column, Parts):
            whole, edges = column.whole, np.array(column.edges)
            words[:, _DATA] = whole.ctypes.data + edges[:-1] * whole.strides[0]
            words[:, _LENGTH] = edges[1:] - edges[:-1]
            words[:, _SIZE] = words[:, _LENGTH] * whole[:1].size
        else:
            words[:, _DATA] += np.arange(count) * column.strides[0]
    return table


@intrinsic  # type: ignore[untyped-decorator]
def _load(_: Any, like: Any, address: Any) -> Any:
    """The arguments in one row of a table."""
    kind = Reference((), tuple(like))

    def build(context: Any, builder: Any, _: Any, values: Any) -> Any:
        start = builder.inttoptr(values[1], cgutils.voidptr_t)
        fields = [kind.load(context, builder, start, k) for k in range(len(like))]
        return context.make_tuple(builder, like, fields)

    return like(like, address), build
