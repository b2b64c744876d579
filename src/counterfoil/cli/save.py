"""`counterfoil save`"""

from pathlib import Path
from typing import Annotated

import typer

from counterfoil.cli.options import (
    AllowPickleOption,
    ColumnsOption,
    DataOption,
    DecimalOption,
    ModelOption,
    PercentOption,
    PolicyOption,
    SeedOption,
    build_explainer,
    run_conventions,
)
from counterfoil.cli.output import complain, refuse_overwriting


def save(
    model: ModelOption,
    data: DataOption,
    out: Annotated[Path, typer.Option(metavar="FILE", help="Such as loans.counterfoil.")],
    policy: PolicyOption = None,
    seed: SeedOption = None,
    decimal: DecimalOption = None,
    columns: ColumnsOption = None,
    percent: PercentOption = None,
    allow_pickle: AllowPickleOption = False,
) -> None:
    """Learn from a sample once, into a file that other commands take as --data."""
    refuse_overwriting([out], [model, data, policy])
    build_explainer(
        model,
        data,
        policy,
        allow_pickle,
        seed=seed,
        decimal=decimal,
        columns=columns,
        conventions=run_conventions(percent),
    ).save(out)
    complain(f"Wrote {out}. It holds rows of the sample, so keep it as private as those.")
