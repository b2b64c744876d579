"""Lets compiled functions hand each other a named tuple by its address.

numba passes a tuple by value, so each call would copy every array's descriptor: hundreds of words
for a search's state. Its own `structref` needs the reference counting that they do without.
This uses some of numba's internals, which is why the project bounds its version.
"""

from hashlib import blake2b
from typing import Any, TypeVar

from numba import types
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


def by_reference(named_tuple: Class) -> Class:
    """Compiled code can then read its fields by name and pass it on, but not make or return one."""

    def type_of(value: Any, context: Any) -> _Reference:
        parts = [typeof_impl(part, context) for part in value]
        return _Reference(value._fields, types.Tuple.from_types(parts))

    typeof_impl.register(named_tuple)(type_of)
    return named_tuple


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
def _place(kind: _Reference, value: Any, call: Any) -> Any:
    """The tuple stands on the stack for as long as the call from Python lasts."""
    parts = call.unbox(kind.parts, value)
    address = cgutils.alloca_once_value(call.builder, parts.value)
    return NativeValue(address, parts.is_error, parts.cleanup)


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
