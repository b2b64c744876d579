"""Lets compiled functions take a named tuple by its address.

numba passes a tuple by value, so each call would inspect and copy every array's descriptor:
hundreds of words for a search's state. Here that happens once per tuple. numba's own `structref`
needs the reference counting that the kernels do without.
"""

import ctypes
from hashlib import blake2b
from itertools import accumulate
from struct import calcsize, pack
from typing import Any, TypeVar, cast

import numpy as np
from numba import _helperlib, typeof, types
from numba._dispatcher import compute_fingerprint
from numba.core import cgutils
from numba.core.typing.templates import AttributeTemplate
from numba.extending import (
    NativeValue,
    infer_getattr,
    lower_getattr_generic,
    models,
    register_model,
    typeof_impl,
    unbox,
)

Class = TypeVar("Class", bound=type)

_KINDS: dict[tuple[Any, ...], "Reference"] = {}  # as working one out takes longer than a search
_write_descriptor = ctypes.PYFUNCTYPE(ctypes.c_int, ctypes.py_object, ctypes.c_void_p)(
    cast(Any, _helperlib).c_helpers["adapt_ndarray"]
)


def by_reference(named_tuple: Class) -> Class:
    """Compiled code can then read its fields by name and pass it on, but not make or return one.

    A field is an array, a number, or another such named tuple.
    """
    del named_tuple._asdict  # type: ignore[attr-defined]  # by which numba tells a named tuple
    fields = enumerate(named_tuple.__annotations__.values())
    nested = [k for k, kind in fields if isinstance(kind, type) and issubclass(kind, _Stored)]
    stored = type(named_tuple.__name__, (named_tuple, _Stored), {"_nested": nested})
    stored.__module__, stored.__doc__ = named_tuple.__module__, named_tuple.__doc__
    typeof_impl.register(stored)(lambda value, _: value._numba_type_)
    return cast(Class, stored)


class _OnFirstUse:
    """Stores a tuple's fields as compiled code reads them, then leaves its type and address."""

    def __set_name__(self, owner: type, name: str) -> None:
        self._name = name

    def __get__(self, value: Any, owner: type) -> Any:
        if value is None:
            return self
        parts, kinds, own = list(value), [], vars(value)
        for k in value._nested:
            parts[k] = value[k]._address
            kinds.append(value[k]._numba_type_._code)
        if (kind := _KINDS.get(key := (owner, compute_fingerprint(tuple(parts)), *kinds))) is None:
            kind = _KINDS[key] = Reference(value._fields, tuple(map(typeof, value)))
        memory = ctypes.create_string_buffer(pack(kind.layout, *[parts[k] for k in kind.plain]))
        address = ctypes.addressof(memory)
        for k, offset in kind.arrays:
            _write_descriptor(parts[k], address + offset)
        address = ctypes.addressof(own.setdefault("_memory", memory))  # another thread's, if first
        own["_address"], own["_numba_type_"] = address, kind
        return own[self._name]


class _Stored:
    _numba_type_, _address = _OnFirstUse(), _OnFirstUse()

    def __getstate__(self) -> None:
        """A copy has other addresses."""


class Reference(types.Type):  # type: ignore[misc]
    def __init__(self, names: tuple[str, ...], parts: tuple[Any, ...]) -> None:
        layouts = [*map(_layout, parts)]
        self.names, self.parts, self.layout = names, parts, "".join(layouts)
        self.offsets = [0, *accumulate(map(calcsize, layouts))]
        self.plain = [k for k, part in enumerate(parts) if not isinstance(part, types.Array)]
        self.arrays = [(k, self.offsets[k]) for k in range(len(parts)) if k not in self.plain]
        name = blake2b(f"{names}{parts}".encode(), digest_size=8)
        super().__init__(f"&{name.hexdigest()}")

    def load(self, context: Any, builder: Any, address: Any, k: int) -> Any:
        """Writes the code that reads field `k`."""
        start = builder.gep(address, [cgutils.intp_t(self.offsets[k])], inbounds=True)
        kind = context.get_value_type(self.parts[k])
        field = builder.load(builder.bitcast(start, kind.as_pointer()))
        field.set_metadata("invariant.load", builder.module.add_metadata([]))  # loops read it once
        return field


def _layout(kind: Any) -> str:
    """Of a field in memory, in the letters of `struct`."""
    if isinstance(kind, types.Array):  # room for five words, then the shape and the strides
        return f"{8 * (5 + 2 * kind.ndim)}x"
    return ("P" if isinstance(kind, Reference) else np.dtype(kind.name).char) + "0q"


register_model(Reference)(models.OpaqueModel)


@unbox(Reference)  # type: ignore[untyped-decorator]
def _locate(kind: Reference, value: Any, call: Any) -> Any:
    number = call.pyapi.object_getattr_string(value, "_address")
    address = call.pyapi.long_as_voidptr(number)
    call.pyapi.decref(number)
    return NativeValue(address)


@infer_getattr
class _Fields(AttributeTemplate):  # type: ignore[misc]
    key = Reference

    def generic_resolve(self, kind: Reference, name: str) -> Any:
        return kind.parts[kind.names.index(name)] if name in kind.names else None


@lower_getattr_generic(Reference)  # type: ignore[untyped-decorator]
def _read(context: Any, builder: Any, kind: Reference, address: Any, name: str) -> Any:
    return kind.load(context, builder, address, kind.names.index(name))
