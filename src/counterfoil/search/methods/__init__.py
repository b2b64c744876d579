"""The built-in methods: the default search, and those of the two papers."""

from counterfoil.errors import SettingsError, suggest
from counterfoil.search.method import Method
from counterfoil.search.methods import auto
from counterfoil.search.methods.becker import Becker
from counterfoil.search.methods.foerster import Foerster, Wachter
from counterfoil.search.methods.terms import Density

__all__ = ["METHODS", "Becker", "Density", "Foerster", "Wachter", "as_method"]

METHODS: dict[str, Method] = {
    "auto": auto.search,
    "foerster": Foerster(),
    "wachter": Wachter(),
    "becker": Becker(),
}


def as_method(method: str | Method) -> Method:
    """The built-in method of that name. A method of the user's own passes through."""
    if callable(method):
        return method
    if not isinstance(method, str) or method not in METHODS:
        raise SettingsError(f"There is no method {method!r}. {suggest(method, METHODS)}")
    return METHODS[method]
