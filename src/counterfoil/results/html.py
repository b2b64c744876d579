"""HTML from templates, with every value escaped."""

from collections.abc import Iterator
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

_TEMPLATES = Environment(
    loader=PackageLoader("counterfoil.results"),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)


def render(template: str, /, **values: Any) -> str:
    return _TEMPLATES.get_template(template).render(values)


def stream(template: str, /, **values: Any) -> Iterator[str]:
    """The page piece by piece, for one that may not fit in memory."""
    return _TEMPLATES.get_template(template).generate(values)
