"""Quicker inference of the types in a kernel. It finds the same as numba's own."""

from functools import cache
from typing import Any

from numba import types
from numba.core.targetconfig import ConfigStack
from numba.core.typing import Context, signature
from numba.extending import models, register_model


class Types(Context):  # type: ignore[misc]
    """numba's own typing context, but with functions that remember their signatures."""

    def __init__(self, shared: Context) -> None:
        self.__dict__ = shared.__dict__

    def resolve_value_type(self, value: Any) -> Any:
        kind = super().resolve_value_type(value)
        if type(kind) is not types.Function:
            return kind
        return _remembering(kind, bool(ConfigStack().top().fastmath))


class _Remembering(types.Function):  # type: ignore[misc]
    """numba would try dozens of candidates for each `+` or `[]`, and several times over."""

    def __init__(self, function: types.Function, fastmath: bool) -> None:
        super().__init__(function.templates)
        self._fastmath, self._signatures = fastmath, dict[Any, Any]()

    @property
    def key(self) -> Any:
        return super().key, self._fastmath  # numba compiles its own functions with it too

    def get_call_type(self, context: Context, args: Any, kws: Any) -> Any:
        if is_extreme(self, args):
            common = context.unify_types(*map(types.unliteral, args))
            return signature(common, *[common] * len(args))
        if (asked := (*args, *dict(kws).items())) not in self._signatures:
            self._signatures[asked] = super().get_call_type(context, args, kws)
        return self._signatures[asked]


register_model(_Remembering)(models.OpaqueModel)
_remembering = cache(_Remembering)


def is_extreme(function: Any, arguments: Any) -> bool:
    """Whether a call is `min` or `max` of some numbers. numba would compile a function for it."""
    are_numbers = len(arguments) > 1 and all(isinstance(one, types.Number) for one in arguments)
    return are_numbers and getattr(function, "typing_key", None) in (min, max)
