"""Models trained on real data from the `demo` extra, each with a policy."""

from importlib import import_module

from counterfoil.demos.demo import Demo
from counterfoil.errors import SettingsError, suggest

NAMES = ("houses", "credit", "health")

__all__ = ["NAMES", "Demo", "load"]


def load(name: str) -> Demo:
    """Train one of the demos' models."""
    if name not in NAMES:
        raise SettingsError(f"There is no demo {name!r}. {suggest(name, NAMES)}")
    demo: Demo = import_module(f"counterfoil.demos.{name}").build()
    return demo
