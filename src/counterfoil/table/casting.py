"""One column of each library as an array of cells, and back.

Times that have a zone are read as objects that know it. To be cast back, they are `datetime64` in
UTC, which is much faster to copy.
"""

from collections.abc import Mapping
from itertools import repeat
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from counterfoil._arrays import Cells, Ints
from counterfoil.table.cells import MAX_EXACT, boxed, objects
from counterfoil.table.dtypes import integer_bounds, is_polars, time_zone


def from_pandas(series: pd.Series, rows: Ints | None) -> Cells:
    """The cells of a pandas column; only those in `rows`, if given."""
    if isinstance(series.dtype, np.dtype) and series.dtype.kind in "biufMO":
        return np.asarray(series.values if rows is None else series.values[rows])
    array = series.array
    if str(series.dtype) == "string_view[pyarrow]":  # Arrow cannot pick rows of this type
        array = pd.arrays.ArrowExtensionArray(pa.array(array).cast(pa.large_string()))
    array = array if rows is None else array.take(rows)
    if isinstance(series.dtype, pd.ArrowDtype | pd.CategoricalDtype) and series.hasnans:
        # Converted together with a missing value, integers would be rounded to floats.
        cells, known = np.full(len(array), series.dtype.na_value, object), ~array.isna()
        cells[known] = array[known].astype(object)
        return cells
    return np.asarray(array.astype(object))


def from_polars(series: Any) -> Cells:
    """The cells of a Polars column."""
    dtype, bounds = series.dtype, integer_bounds(series.dtype)
    if zone := time_zone(dtype):
        return np.asarray(in_zone(series.to_numpy(), zone).astype(object))
    fits_numpy = bounds and bounds[1] < 2**64 and not series.has_nulls()
    if fits_numpy or dtype.is_float() or is_polars(dtype, "Datetime"):
        return np.asarray(series.to_numpy())
    return objects(series.to_list())


def in_zone(utc: Cells, zone: Any) -> pd.DatetimeIndex:
    """Times in UTC as the same moments in `zone`."""
    return pd.DatetimeIndex(utc, tz="UTC").tz_convert(zone)


def to_numpy(cells: Cells, dtype: Any) -> Cells:
    """Cast to the sample's dtype, unless that cannot hold a fact's missing value or text."""
    if dtype.kind in "biu" and pd.isna(cells).any():
        if dtype.kind == "b":
            return cells
        floats = cells.astype(float)
        return cells if (np.abs(floats) >= MAX_EXACT).any() else floats
    if dtype.kind in "Mm" and cells.dtype == object:  # NumPy's own cast drops nanoseconds
        return np.asarray(pd.array(cells, dtype))
    return cells.astype(str if dtype.kind == "U" else dtype, copy=False)


def to_pandas(cells: Cells, dtype: Any, known: Mapping[Any, int]) -> Any:
    """The array for a column of a pandas frame. `known` has codes of a categorical dtype."""
    if isinstance(dtype, np.dtype):
        return cells.astype(object, copy=False) if dtype.kind in "OUS" else to_numpy(cells, dtype)
    if isinstance(dtype, pd.CategoricalDtype):
        return _to_categorical(cells, dtype, known)
    if isinstance(dtype, pd.SparseDtype):
        dense = to_numpy(cells, dtype.subtype)
        return pd.arrays.SparseArray(dense, dtype=pd.SparseDtype(dense.dtype, dtype.fill_value))
    if isinstance(dtype, pd.ArrowDtype):
        return pd.arrays.ArrowExtensionArray(_to_arrow(cells, dtype))
    if cells.dtype.kind == "M" and (zone := time_zone(dtype)):
        return in_zone(cells, zone).astype(dtype).array
    if cells.dtype == object and dtype.kind in "iu":
        absent, whole = pd.isna(cells), np.zeros(len(cells), dtype.numpy_dtype)
        whole[~absent] = cells[~absent]
        return pd.arrays.IntegerArray(whole, absent)
    return pd.array(cells, dtype=dtype)


def to_polars(name: str, cells: Cells, dtype: Any, keep_nan: bool) -> Any:
    """A Polars column. A missing float is null, or NaN with `keep_nan`."""
    import polars as pl

    own = dtype if is_polars(dtype) else None
    if cells.dtype == object:
        values = _listed(cells, dtype)
        if isinstance(own, pl.Enum):
            known = dict.fromkeys([*own.categories, *(v for v in values if v is not None)])
            own = pl.Enum(list(known))
        series = pl.Series(name, values, own, strict=False)
        return series.fill_null(np.nan) if keep_nan else series
    series = pl.Series(name, cells, nan_to_null=not keep_nan)
    if cells.dtype.kind == "M" and (zone := time_zone(dtype)):
        series = series.dt.replace_time_zone("UTC").dt.convert_time_zone(zone_name(zone))
    return series if own is None else series.cast(own)


def zone_name(zone: Any) -> str:
    """Such as "Europe/Berlin" or "+05:30", from any library's object for it."""
    return str(pa.timestamp("s", zone).tz)


def _to_categorical(cells: Cells, dtype: pd.CategoricalDtype, known: Mapping[Any, int]) -> Any:
    # pandas' own look-up first infers the cells' type, which takes most of a small call's time.
    codes = np.fromiter(map(known.get, boxed(cells), repeat(-1)), np.int64, len(cells))
    if not pd.isna(cells[codes < 0]).all():
        codes = dtype.categories.get_indexer(cells)
        unseen = pd.unique(cells[(codes < 0) & ~pd.isna(cells)])
        if len(unseen):  # appended, so that the known levels keep their codes
            dtype = pd.CategoricalDtype([*dtype.categories, *unseen], dtype.ordered)
            codes = dtype.categories.get_indexer(cells)
    return pd.Categorical.from_codes(codes, dtype=dtype, validate=False)


def _to_arrow(cells: Cells, dtype: pd.ArrowDtype) -> Any:
    wanted = dtype.pyarrow_dtype
    is_dictionary = pa.types.is_dictionary(wanted)
    of = wanted.value_type if is_dictionary else wanted
    if cells.dtype == object:
        array = pa.array(_listed(cells, dtype), of)
    else:  # the cast may drop what is finer than the dtype, as NumPy's does
        array = pa.array(cells, from_pandas=True).cast(of, safe=False)
    return array.dictionary_encode().cast(wanted) if is_dictionary else array


def _listed(cells: Cells, dtype: Any) -> list[Any]:
    """With None for missing. A float among integers would have them all rounded to floats."""
    values: list[Any] = np.where(pd.isna(cells), None, cells).tolist()  # type: ignore[call-overload]
    return [v if v is None else int(v) for v in values] if integer_bounds(dtype) else values
