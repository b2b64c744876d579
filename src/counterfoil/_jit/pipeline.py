"""From a kernel's bytecode to LLVM's language, by those of numba's passes that kernels need."""

from functools import cache
from typing import Any

from numba import types
from numba.core import typed_passes as typed
from numba.core import untyped_passes as untyped
from numba.core.compiler import CompilerBase
from numba.core.compiler_machinery import PassManager
from numba.core.targetconfig import ConfigStack
from numba.core.typing import Context
from numba.extending import models, register_model

from counterfoil._jit.linking import Draft

_PASSES = [
    untyped.TranslateByteCode,
    untyped.FixupArgs,
    untyped.IRProcessing,
    untyped.GenericRewrites,
    untyped.ReconstructSSA,
    typed.NopythonTypeInference,
    typed.PreLowerStripPhis,
    typed.NativeLowering,
    typed.NoPythonBackend,
]


class Pipeline(CompilerBase):  # type: ignore[misc]
    """Leaves out closures, `with`, array expressions, and the freeing of variables."""

    def define_pipelines(self) -> list[Any]:
        state = self.state
        state.func_id.unique_id = 0  # a symbol has the same name in every process
        state.flags.no_compile = True
        state.library = Draft()
        state.typingctx = _Types(state.typingctx)
        state.targetctx = state.targetctx.subtarget(typing_context=state.typingctx)
        passes = PassManager("kernel")
        for one in _PASSES:
            passes.add_pass(one)
        passes.finalize()
        return [passes]


class _Types(Context):  # type: ignore[misc]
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
        return super().key, self._fastmath  # `max`, say, is compiled differently under fastmath

    def get_call_type(self, context: Context, args: Any, kws: Any) -> Any:
        if (asked := (*args, *dict(kws).items())) not in self._signatures:
            self._signatures[asked] = super().get_call_type(context, args, kws)
        return self._signatures[asked]


register_model(_Remembering)(models.OpaqueModel)
_remembering = cache(_Remembering)
