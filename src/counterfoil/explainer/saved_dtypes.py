"""A column's dtype as plain data for a saved explainer, and back.

Every dtype has a `name`. Those that their name does not rebuild have further keys, which files of
the first release lack: there, the name is parsed.
"""

import re
from ast import literal_eval
from collections.abc import Mapping
from typing import Any

import pandas as pd
import pyarrow as pa

from counterfoil.table.casting import zone_name
from counterfoil.table.dtypes import declared_levels, is_polars

_POLARS_OPTIONS = ("time_unit", "time_zone", "precision", "scale")


def dtype_data(dtype: Any) -> dict[str, Any]:
    """The description that `dtype_from` reads."""
    levels = declared_levels(dtype)
    if is_polars(dtype):
        options = {key: getattr(dtype, key) for key in _POLARS_OPTIONS if hasattr(dtype, key)}
        declared = {} if levels is None else {"categories": levels}
        return {"name": type(dtype).__name__, **options, **declared}
    data: dict[str, Any] = {"name": str(dtype)}
    match dtype:
        case pd.CategoricalDtype():
            of = dtype_data(dtype.categories.dtype)
            data |= {"categories": levels, "ordered": bool(dtype.ordered), "of": of}
        case pd.ArrowDtype():
            data["arrow"] = pa.schema([("", dtype.pyarrow_dtype)]).serialize().to_pybytes()
        case pd.SparseDtype():
            data |= {"of": dtype_data(dtype.subtype), "fill": dtype.fill_value}
        case pd.StringDtype() if dtype.name == "string":
            data["name"] = f"string[{dtype.storage}]"
        case pd.DatetimeTZDtype():
            data["name"] = f"datetime64[{dtype.unit}, {zone_name(dtype.tz)}]"
    return data


def dtype_from(data: Mapping[str, Any] | str, library: str) -> Any:
    """The dtype that `dtype_data` described, or that of objects if it cannot be rebuilt."""
    if isinstance(data, str):
        return _named(data)
    if library == "polars":
        return _polars(**data)
    if "categories" in data:
        levels = pd.Index(data["categories"], dtype_from(data["of"], library), tupleize_cols=False)
        return pd.CategoricalDtype(levels, data["ordered"])
    if "arrow" in data:
        return pd.ArrowDtype(pa.ipc.read_schema(pa.py_buffer(data["arrow"])).types[0])
    if "fill" in data:
        return pd.SparseDtype(dtype_from(data["of"], library), data["fill"])
    return _named(data["name"])


def is_same_dtype(dtype: Any, rebuilt: Any) -> bool:
    """Whether a model would get the same column from both. Equal zones may be spelt differently."""
    return type(dtype) is type(rebuilt) or rebuilt == dtype


def zone_from(name: str | None) -> str | None:
    """The first release wrote dateutil's zones as the paths of their files."""
    return name and re.sub(r"tzfile\('(?:.*zoneinfo/)?(.*)'\)", r"\1", name)


def _polars(name: str, **options: Any) -> Any:
    import polars as pl

    kind = getattr(pl.datatypes.classes, name)
    if not issubclass(kind, pl.DataType):
        raise TypeError(f"{kind} is no dtype")
    is_nested = kind in (pl.List, pl.Array, pl.Struct)  # never a feature, only carried along
    return pl.Object() if is_nested else kind(**options)


def _named(name: str) -> Any:
    if match := re.fullmatch(r"Sparse\[(\w+), (.*)\]", name):
        fill = re.sub(r"np\.\w+\((.*)\)|np\.(\w+)_", r"\1\2", match[2])
        return pd.SparseDtype(match[1], None if fill == "nan" else literal_eval(fill))
    try:
        if name.endswith("[pyarrow]") and name != "string[pyarrow]":
            return pd.ArrowDtype(_arrow_type(name.removesuffix("[pyarrow]")))
        return pd.api.types.pandas_dtype(zone_from(name))
    except (TypeError, ValueError, NotImplementedError):
        return pd.api.types.pandas_dtype(object)


def _arrow_type(name: str) -> Any:
    if match := re.fullmatch(r"(decimal\d+)\((\d+), (-?\d+)\)", name):
        return getattr(pa, match[1])(int(match[2]), int(match[3]))
    if match := re.fullmatch(r"dictionary<values=(.*), indices=(\w+), ordered=(\d)>", name):
        return pa.dictionary(_arrow_type(match[2]), _arrow_type(match[1]), match[3] == "1")
    if name == "string":  # pandas keeps this name for a dtype of its own
        return pa.string()
    return pd.ArrowDtype.construct_from_string(f"{name}[pyarrow]").pyarrow_dtype
