"""Lets compiled functions take a named tuple by its address.

numba passes a tuple by value, so each call would inspect and copy every array's descriptor:
hundreds of words for a search's state. Here that happens once per tuple. numba's own `structref`
needs the reference counting that the kernels do without.
"""

from functools import partial
from hashlib import blake2b
from typing import Any, TypeVar, cast

import numpy as np
from numba import typeof, types
from numba._dispatcher import compute_fingerprint
from numba.core import cgutils
from numba.core.typing.templates import AttributeTemplate
from numba.extending import (
    NativeValue,
    infer_getattr,
    intrinsic,
    lower_getattr_generic,
    models,
    register_model,
    typeof_impl,
    unbox,
)

from counterfoil._jit.kernel import Kernel

Class = TypeVar("Class", bound=type)

_WORDS = 11  # per field: the descriptor of an array with up to three axes
_KINDS: dict[tuple[Any, ...], "_Reference"] = {}  # as working one out takes longer than a search


def by_reference(named_tuple: Class) -> Class:
    """Compiled code can then read its fields by name and pass it on, but not make or return one."""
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
        parts, kinds = list(value), []
        for k in value._nested:
            parts[k] = value[k]._address
            kinds.append(value[k]._numba_type_._code)
        plain, own = tuple(parts), vars(value)
        if (kind := _KINDS.get(key := (owner, compute_fingerprint(plain), *kinds))) is None:
            kind = _KINDS[key] = _Reference(value._fields, types.Tuple([*map(typeof, value)]))
        # Two threads may get here at once. Then both write the same to the same memory.
        memory = own.setdefault("_memory", np.empty(_WORDS * len(plain), np.int64))
        own["_address"], own["_numba_type_"] = _store(plain, memory), kind
        return own[self._name]


class _Stored:
    _numba_type_, _address = _OnFirstUse(), _OnFirstUse()

    def __getstate__(self) -> None:
        """A copy has other addresses."""


@intrinsic  # type: ignore[untyped-decorator]
def _write(_: Any, parts: Any, memory: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        assert context.get_abi_sizeof(values[0].type) <= 8 * _WORDS * len(parts)
        start = context.make_array(memory)(context, builder, values[1]).data
        builder.store(values[0], builder.bitcast(start, values[0].type.as_pointer()))
        return builder.ptrtoint(start, cgutils.intp_t)

    return types.intp(parts, memory), generate


@partial(Kernel, inner=False)
def _store(parts: Any, memory: Any) -> Any:
    return _write(parts, memory)


class _Reference(types.Type):  # type: ignore[misc]
    def __init__(self, names: tuple[str, ...], parts: Any) -> None:
        self.names, self.parts = names, parts
        name = blake2b(f"{names}{parts}".encode(), digest_size=8)
        super().__init__(f"&{name.hexdigest()}")


@register_model(_Reference)
class _Address(models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, kind: _Reference) -> None:
        super().__init__(manager, kind, manager.lookup(kind.parts).get_value_type().as_pointer())


@unbox(_Reference)  # type: ignore[untyped-decorator]
def _locate(kind: _Reference, value: Any, call: Any) -> Any:
    number = call.pyapi.object_getattr_string(value, "_address")
    address = call.pyapi.long_as_voidptr(number)
    call.pyapi.decref(number)
    return NativeValue(call.builder.bitcast(address, call.context.get_value_type(kind)))


@infer_getattr
class _Fields(AttributeTemplate):  # type: ignore[misc]
    key = _Reference

    def generic_resolve(self, kind: _Reference, name: str) -> Any:
        return kind.parts[kind.names.index(name)] if name in kind.names else None


@lower_getattr_generic(_Reference)  # type: ignore[untyped-decorator]
def _read(context: Any, builder: Any, kind: _Reference, address: Any, name: str) -> Any:
    field = builder.load(cgutils.gep_inbounds(builder, address, 0, kind.names.index(name)))
    field.set_metadata("invariant.load", builder.module.add_metadata([]))  # so loops read it once
    return field
