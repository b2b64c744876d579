"""`counterfoil save`"""

from pathlib import Path
from typing import Annotated

import typer

from counterfoil.cli import inputs, options
from counterfoil.cli.output import complain, refuse_overwriting


def save(
    model: options.ModelOption,
    data: options.DataOption,
    out: Annotated[Path, typer.Option(metavar="FILE", help="Such as loans.counterfoil.")],
    policy: options.PolicyOption = None,
    seed: options.SeedOption = None,
    decimal: options.DecimalOption = None,
    columns: options.ColumnsOption = None,
    percent: options.PercentOption = None,
    allow_pickle: options.AllowPickleOption = False,
) -> None:
    """Learn from a sample once, into a file that other commands take as --data."""
    refuse_overwriting([out], [model, data, policy])
    reader = inputs.reader(decimal, columns, percent)
    inputs.explainer(model, data, policy, allow_pickle, reader, seed=seed).save(out)
    complain(f"Wrote {out}. It holds rows of the sample, so keep it as private as those.")
