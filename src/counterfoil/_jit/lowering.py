"""Shorter LLVM code for what kernels do most. It means the same as numba's own."""

import operator
from functools import partial
from typing import Any

from numba import types
from numba.core import cgutils
from numba.core.compiler_machinery import register_pass
from numba.core.lowering import Lower
from numba.core.typed_passes import NativeLowering

from counterfoil._jit.inference import is_extreme


class _Lower(Lower):  # type: ignore[misc]
    def lower_getitem(self, result: Any, expression: Any, array: Any, index: Any, call: Any) -> Any:
        if (address := self._element(array, index)) is None:
            return super().lower_getitem(result, expression, array, index, call)
        kind = self.typeof(array.name).dtype
        value = self.context.unpack_value(self.builder, kind, address)
        return self.context.cast(self.builder, value, kind, result)

    def lower_setitem(self, array: Any, index: Any, value: Any, call: Any) -> Any:
        if (address := self._element(array, index)) is None:
            return super().lower_setitem(array, index, value, call)
        kind = self.typeof(array.name).dtype
        return self.context.pack_value(self.builder, kind, self._cast_var(value, kind), address)

    def _element(self, array: Any, index: Any) -> Any:
        """Its address, or None if this is something else. numba would copy the array's fields."""
        context, builder = self.context, self.builder
        kind, index_kind = self.typeof(array.name), self.typeof(index.name)
        is_tuple = isinstance(index_kind, types.BaseTuple)
        kinds = list(index_kind) if is_tuple else [index_kind]
        if not (
            isinstance(kind, types.Array)
            and kind.aligned
            and [isinstance(one, types.Integer) for one in kinds] == [True] * kind.ndim
        ):
            return None
        field = partial(context.data_model_manager[kind].get, builder, self.loadvar(array.name))
        given = self.loadvar(index.name)
        given = cgutils.unpack_tuple(builder, given) if is_tuple else [given]
        return cgutils.get_item_pointer2(
            context,
            builder,
            field("data"),
            cgutils.unpack_tuple(builder, field("shape")),
            cgutils.unpack_tuple(builder, field("strides")) if kind.layout == "A" else None,
            kind.layout,
            [context.cast(builder, *pair, types.intp) for pair in zip(given, kinds, strict=True)],
            wraparound=any(one.signed for one in kinds),
            boundscheck=context.enable_boundscheck,
        )

    def lower_call(self, result: Any, expression: Any) -> Any:
        function, call = self.typeof(expression.func.name), self.fndesc.calltypes[expression]
        if not is_extreme(function, call.args):
            return super().lower_call(result, expression)
        kind = call.return_type
        comparison = operator.gt if function.typing_key is max else operator.lt
        beats = self.context.get_function(comparison, types.boolean(kind, kind))
        best, *others = (self._cast_var(one, kind) for one in expression.args)
        for other in others:  # in Python's order, which decides what becomes of NaN
            best = self.builder.select(beats(self.builder, (other, best)), other, best)
        return self.context.cast(self.builder, best, kind, result)

    def alloca(self, name: str, kind: Any) -> Any:
        """Without asking LLVM for the variable's size, which only a debugger needs."""
        return cgutils.alloca_once(self.builder, self.context.get_value_type(kind))


@register_pass(mutates_CFG=True, analysis_only=False)
class Lowering(NativeLowering):  # type: ignore[misc]
    _name, lowering_class = "counterfoil_lowering", _Lower
