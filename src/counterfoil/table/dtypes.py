"""What a NumPy, pandas, Arrow or Polars dtype says about its values."""

import re
from collections.abc import Sequence
from typing import Any

import pandas as pd
import pyarrow as pa
from narwhals.dependencies import get_polars


def is_polars(dtype: Any, kind: str = "DataType") -> bool:
    """Whether it is a Polars dtype of that kind. Polars is optional, so this never imports it."""
    polars = get_polars()
    return polars is not None and isinstance(dtype, getattr(polars, kind))


def declared_levels(dtype: Any) -> list[Any] | None:
    """The levels of a pandas `category` or a Polars `Enum`; None for any other dtype."""
    is_list = isinstance(dtype, pd.CategoricalDtype) or is_polars(dtype, "Enum")
    return list(dtype.categories.to_list()) if is_list else None


def with_levels(dtype: Any, levels: Sequence[Any]) -> Any:
    """A dtype that declares its levels, with other ones."""
    if isinstance(dtype, pd.CategoricalDtype):
        return pd.CategoricalDtype(pd.Index(levels, dtype.categories.dtype), dtype.ordered)
    return type(dtype)(levels)


def integer_bounds(dtype: Any) -> tuple[int, int] | None:
    """The least and the greatest value of an integer dtype; None for any other."""
    if not (match := re.match(r"(u?)int(\d+)", str(_value_type(dtype)).lower())):
        return None
    count = 2 ** int(match[2])
    return (0, count - 1) if match[1] else (-count // 2, count // 2 - 1)


def float_bits(dtype: Any) -> int:
    """16 or 32 for the narrow floats, and 64 for anything else."""
    names = {"float16": 16, "halffloat": 16, "float32": 32, "float": 32}
    return names.get(str(_value_type(dtype)).lower(), 64)


def decimal_digits(dtype: Any) -> tuple[int, int] | None:
    """How many digits a decimal dtype has in all, and how many of them follow the point."""
    own = _value_type(dtype)
    return (own.precision or 38, own.scale) if hasattr(own, "scale") else None


def time_unit(dtype: Any) -> str | None:
    """The resolution of a dtype of times, such as "ns"."""
    match = re.search(r"[\['](s|ms|us|ns)[],']", str(_value_type(dtype)))
    return match[1] if match else None


def time_zone(dtype: Any) -> Any:
    """The zone of a dtype of times, or None."""
    own = _value_type(dtype)
    return getattr(own, "tz", None) or getattr(own, "time_zone", None)


def _value_type(dtype: Any) -> Any:
    """The type of the values themselves, however they are stored."""
    if isinstance(dtype, pd.SparseDtype):
        return dtype.subtype
    if isinstance(dtype, pd.ArrowDtype):
        arrow = dtype.pyarrow_dtype
        return arrow.value_type if pa.types.is_dictionary(arrow) else arrow
    return dtype
