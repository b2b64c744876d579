"""Compiles an inner function no further than its callers need.

numba optimises every function and emits machine code for it, and then does both again inside each
of its callers. For a function that Python never calls, the first time is wasted. This uses some of
numba's internals, which is why the project bounds its version.
"""

from copy import copy
from typing import Any

from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler


class _LinkedOnly(JITCodeLibrary):  # type: ignore[misc]
    def _optimize_functions(self, module: Any) -> None:
        module.data_layout = self._codegen._data_layout

    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        self._finalized = True

    def get_pointer_to_function(self, name: str) -> int:
        return 0


class InnerCompiler(Compiler):  # type: ignore[misc]
    def compile_extra(self, function: Any) -> Any:
        codegen = copy(self.state.targetctx.codegen())
        codegen.set_env = lambda name, environment: None  # it would write into the machine code
        self.state.library = _LinkedOnly(codegen, function.__qualname__)
        return super().compile_extra(function)
