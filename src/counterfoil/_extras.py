"""Optional dependencies are imported on use."""

import sys
from importlib import import_module
from typing import Any

from counterfoil.errors import CounterfoilError


def require(module: str, extra: str) -> Any:
    try:
        return import_module(module)
    except ImportError as error:
        raise CounterfoilError(
            f"This needs {module.partition('.')[0]}, from Counterfoil's '{extra}' extra. "
            f'Run: "{sys.executable}" -m pip install "counterfoil[{extra}]"'
        ) from error
