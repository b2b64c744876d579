"""Writing to a terminal. What is written is always text, never markup."""

import shutil
import sys
import textwrap
from collections.abc import Mapping
from itertools import zip_longest

import typer

_WIDEST = 100


def show(text: str, bold: bool = False, indent: int = 0) -> None:
    """Wraps to the terminal, with list items hanging."""
    for line in text.split("\n"):
        hanging = " " * (indent + (4 if line.startswith("  - ") else 0))
        wrapped = textwrap.fill(
            line,
            _width(),
            initial_indent=" " * indent,
            subsequent_indent=hanging,
            break_on_hyphens=False,
        )
        encoding = sys.stdout.encoding or "utf-8"
        typer.secho(wrapped.encode(encoding, "replace").decode(encoding), bold=bold or None)


def show_pairs(pairs: Mapping[str, str], indent: int = 0) -> None:
    """Names and values, aligned, in two columns where they fit."""
    widest = max(map(len, pairs))
    cells = [f"{name:<{widest}}  {value}" for name, value in pairs.items()]
    half = (len(cells) + 1) // 2
    left = max(map(len, cells[:half])) + 4
    lines = [f"{a:<{left}}{b}" for a, b in zip_longest(cells[:half], cells[half:], fillvalue="")]
    show("\n".join(lines if indent + max(map(len, lines)) <= _width() else cells), indent=indent)


def _width() -> int:
    return min(shutil.get_terminal_size((_WIDEST, 0)).columns, _WIDEST)


def complain(text: str) -> None:
    typer.echo(text, err=True)
