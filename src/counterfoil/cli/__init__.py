"""The command line. Each command imports what it needs when it runs, so that --help is instant."""

import atexit
import gc
import sys
import warnings
from functools import cache
from typing import Annotated

import typer

from counterfoil._version import __version__
from counterfoil.cli.audit import audit
from counterfoil.cli.connect import connect
from counterfoil.cli.customers import keys, link, receipt
from counterfoil.cli.demo import demo
from counterfoil.cli.evaluate import evaluate
from counterfoil.cli.explain import explain
from counterfoil.cli.init import init
from counterfoil.cli.letter import letter
from counterfoil.cli.output import complain
from counterfoil.cli.privacy import privacy
from counterfoil.cli.recheck import recheck
from counterfoil.cli.save import save
from counterfoil.cli.serve import serve
from counterfoil.cli.study import study
from counterfoil.cli.trust import trust
from counterfoil.errors import CounterfoilError

app = typer.Typer(
    help="What would have to be different? Explains any model's decision on tabular data.",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
)
for command in (
    demo,
    explain,
    letter,
    init,
    save,
    recheck,
    audit,
    privacy,
    serve,
    link,
    receipt,
    connect,
    evaluate,
    study,
):
    app.command()(command)
app.add_typer(keys, name="keys")
app.add_typer(trust, name="trust")


def _show_version(wanted: bool) -> None:
    if wanted:
        typer.echo(f"counterfoil {__version__}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool,
        typer.Option("--version", callback=_show_version, is_eager=True, help="Show the version."),
    ] = False,
) -> None:
    pass


def main() -> None:
    # Searching the imported libraries for garbage, also at exit, takes a fifth of a short run.
    gc.set_threshold(50_000)
    atexit.register(gc.freeze)
    try:
        with warnings.catch_warnings():
            once = cache(complain)
            warnings.showwarning = lambda message, *_, **__: once(f"Warning: {message}")
            app(prog_name="counterfoil")
    except (CounterfoilError, OSError) as error:
        complain(f"Error: {error}")
        sys.exit(1)
