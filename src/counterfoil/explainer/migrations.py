"""Brings what the first release saved up to date."""

import warnings
from dataclasses import replace
from pathlib import Path

from counterfoil.settings import Policy, load
from counterfoil.table import Date, Number, Records, dtypes


def with_dtype_details(rows: Records) -> Records:
    """The first release overlooked the zone, the precision and the digits of Arrow's dtypes."""
    columns, matrix = list(rows.schema.columns), rows.matrix.copy()
    for j, column in enumerate(columns):
        dtype = rows.schema.layout.dtypes.get(column.name)
        if isinstance(column, Number):
            is_half, digits = dtypes.float_bits(dtype) == 16, dtypes.decimal_digits(dtype)
            columns[j] = replace(column, half=is_half, digits=digits)
        elif isinstance(column, Date) and not column.zone and (zone := dtypes.time_zone(dtype)):
            columns[j] = zoned = replace(column, zone=zone)
            times = zoned.zoned(rows.raw[column.name]).to_numpy(object)
            matrix[:, j] = zoned.read({column.name: times})[0]
    return replace(rows, schema=replace(rows.schema, columns=tuple(columns)), matrix=matrix)


def with_class_names(policy: Policy, path: Path) -> Policy:
    """The first release took a favourable name for that of class 1, where a model has no names."""
    name = policy.outcome.favourable
    warnings.warn(
        f"{path} takes the model's class 1 to be {name!r}. "
        "If it is not, set outcome.classes with with_policy.",
        stacklevel=4,
    )
    outcome = policy.outcome.given() | {"classes": [f"not {name}", name]}
    return load(policy.given() | {"outcome": outcome})
