"""A function that is compiled when it is first called with new types."""

from collections.abc import Callable
from hashlib import blake2b
from typing import Any, cast

from numba import types
from numba.core.compiler import compile_result
from numba.core.compiler_lock import global_compiler_lock
from numba.core.registry import CPUDispatcher
from numba.core.typing import signature

from counterfoil import _collector
from counterfoil._jit import progress
from counterfoil._jit.tuned import cache
from counterfoil._jit.tuned.linking import Code
from counterfoil._jit.tuned.pipeline import Pipeline

# Kernels release the GIL, divide by 0 as numpy does, and count no references.
_OPTIONS = {"nopython": True, "nogil": True, "error_model": "numpy", "_nrt": False}


class Kernel(CPUDispatcher):  # type: ignore[misc]
    """numba's dispatcher, with a faster compiler and a cache of its own."""

    def __init__(self, function: Callable[..., Any], *, inner: bool, fastmath: bool = False):
        options = {"no_cpython_wrapper": inner, "no_cfunc_wrapper": True, "fastmath": fastmath}
        super().__init__(function, {}, _OPTIONS | options, Pipeline)
        self.inner = inner

    def __reduce__(self) -> str:
        return str(self.__qualname__)  # by name, as any function is pickled

    def compile(self, arguments: tuple[Any, ...]) -> Any:
        # A constant is passed like any other number, or each would be compiled for separately.
        arguments = tuple(map(types.unliteral, arguments))
        with global_compiler_lock:
            if arguments not in self.overloads:
                self._install(*self._code(arguments))
            return self.overloads[arguments].entry_point

    def _code(self, arguments: tuple[Any, ...]) -> tuple[Any, Any, Code]:
        """numba's description of the compiled function, its environment, and its code."""
        digest = blake2b(repr(arguments).encode(), digest_size=6).hexdigest()
        name = f"{self.__module__}.{self.__name__}.{digest}"
        if saved := cache.load(name):
            return cast(tuple[Any, Any, Code], saved)
        with progress.compiling(), _collector.paused():
            result = self._compiler.compile(arguments, None)
            description = result.fndesc
            description.typemap = description.calltypes = None  # large, and no longer needed
            made = description, result.environment, result.library.finish(description.mangled_name)
        cache.save(name, made)
        return made

    def _install(self, description: Any, environment: Any, code: Code) -> None:
        def refuse(*_: Any) -> None:
            raise TypeError(f"Only compiled code can call {self.__name__}.")

        context = self.targetctx
        entry = refuse if self.inner else context.get_executable(code, description, environment)
        context.insert_user_function(entry, description, [code])
        typed = signature(description.restype, *description.argtypes)
        self.overloads[typed.args] = compile_result(entry_point=entry, signature=typed)
        if not self.inner:
            self._insert([argument._code for argument in typed.args], entry, False)
