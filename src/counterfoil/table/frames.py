"""pandas, Polars and NumPy as plain columns of cells, and back."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
import pandas as pd

from counterfoil._arrays import Cells, Frame, Ints
from counterfoil.errors import DataError


@dataclass(frozen=True)
class Layout:
    """What is needed to build a frame like the user's own."""

    library: Literal["pandas", "polars", "numpy"]
    keys: dict[str, Hashable]  # each column's label in the frame, by its name
    dtypes: dict[str, Any]

    def for_model(self, cells: Mapping[str, Cells]) -> Frame:
        if self.library != "numpy":
            return self.for_user(cells, polars=self.library == "polars")
        dtype = next(iter(self.dtypes.values()))
        matrix = np.column_stack(
            [np.asarray(c, object if dtype.kind in "OU" else None) for c in cells.values()]
        )
        return matrix if dtype.kind == "O" else _as_numpy(matrix, dtype)

    def for_user(self, cells: Mapping[str, Cells], polars: bool, index: Any = None) -> Frame:
        if polars:
            import polars as pl

            own = self.dtypes if self.library == "polars" else {}
            return pl.DataFrame([_as_polars(name, c, own.get(name)) for name, c in cells.items()])
        if self.library == "polars":
            return pd.DataFrame(cells, index=index).infer_objects()
        index = pd.RangeIndex(len(next(iter(cells.values())))) if index is None else index
        columns = {self.keys[n]: _as_pandas(c, self.dtypes[n], index) for n, c in cells.items()}
        return pd.DataFrame(columns, index=index, copy=False)


@dataclass(frozen=True)
class Table:
    """A user's rows, column by column."""

    layout: Layout
    cells: dict[str, Cells]
    index: Any

    def __len__(self) -> int:
        return len(self.index)

    def categories(self, name: str) -> tuple[list[Any], bool] | None:
        """The levels that a column's dtype declares, and whether they are ordered."""
        dtype = self.layout.dtypes[name]
        levels = declared_levels(dtype)
        # An Enum is Polars' usual type for any closed list, so its order says nothing.
        return None if levels is None else (levels, bool(getattr(dtype, "ordered", False)))

    def is_single_precision(self, name: str) -> bool:
        return str(self.layout.dtypes[name]).lower().startswith(("float32", "float["))

    def time_zone(self, name: str) -> Any:
        dtype = self.layout.dtypes[name]
        return getattr(dtype, "tz", None) or getattr(dtype, "time_zone", None)


def declared_levels(dtype: Any) -> list[Any] | None:
    is_list = isinstance(dtype, pd.CategoricalDtype) or type(dtype).__name__ == "Enum"
    return list(dtype.categories.to_list()) if is_list else None


def with_levels(dtype: Any, levels: Sequence[Any]) -> Any:
    """A dtype that declares its levels, with other ones."""
    if isinstance(dtype, pd.CategoricalDtype):
        return pd.CategoricalDtype(pd.Index(levels, dtype.categories.dtype), dtype.ordered)
    return type(dtype)(levels)


def dtype_data(dtype: Any, library: str) -> dict[str, Any]:
    """A dtype as plain data, for `dtype_from`."""
    data: dict[str, Any] = {"name": type(dtype).__name__ if library == "polars" else str(dtype)}
    if (levels := declared_levels(dtype)) is not None:
        data["categories"] = levels
    if isinstance(dtype, pd.CategoricalDtype):
        return data | {"ordered": bool(dtype.ordered), "of": str(dtype.categories.dtype)}
    own = ("time_unit", "time_zone", "precision", "scale") if library == "polars" else ()
    return data | {key: getattr(dtype, key) for key in own if hasattr(dtype, key)}


def dtype_from(data: Mapping[str, Any], library: str) -> Any:
    options = {key: value for key, value in data.items() if key != "name"}
    if library == "polars":
        import polars as pl

        kinds = (pl.List, pl.Array, pl.Struct)  # only ever carried along, like objects
        kind = getattr(pl.datatypes.classes, data["name"])
        if not issubclass(kind, pl.DataType):
            raise TypeError(f"{kind} is no dtype")
        return pl.Object() if kind in kinds else kind(**options)
    if "categories" in data:
        return pd.CategoricalDtype(pd.Index(data["categories"], data["of"]), data["ordered"])
    return pd.api.types.pandas_dtype(data["name"])


def count_rows(data: Any) -> int:
    if getattr(data, "ndim", 2) != 2 or not hasattr(data, "shape"):
        raise DataError(
            f"The sample must be a frame or a 2-D NumPy array, not {type(data).__name__}."
        )
    return int(data.shape[0])


def as_table(data: Any, rows: Ints | None = None) -> Table:
    """Read a frame, a Series, a dict, a list of dicts or an array; only `rows` of it, if given."""
    if isinstance(data, pd.DataFrame):
        data = data if rows is None else data.take(rows)
        columns = [(key, series.dtype, _from_pandas(series)) for key, series in data.items()]
        return _table("pandas", columns, data.index)
    if type(data).__module__.startswith("polars") and type(data).__name__ == "DataFrame":
        data = data if rows is None else data[rows]
        columns = [(series.name, series.dtype, _from_polars(series)) for series in data]
        return _table("polars", columns, pd.RangeIndex(len(data)))
    if isinstance(data, pd.Series | Mapping):
        label = getattr(data, "name", None)
        columns = [(key, None, objects([value])) for key, value in data.items()]
        return _table("pandas", columns, pd.Index([0 if label is None else label]))
    if isinstance(data, list | tuple) and data and all(isinstance(r, Mapping) for r in data):
        return as_table(pd.DataFrame(data, dtype=object))
    if isinstance(data, np.ndarray | list | tuple):
        matrix = np.atleast_2d(data if isinstance(data, np.ndarray) else np.array(data, object))
        matrix = matrix if rows is None else matrix[rows]
        if matrix.ndim == 2:
            columns = [(j, matrix.dtype, column) for j, column in enumerate(np.asarray(matrix).T)]
            return _table("numpy", columns, pd.RangeIndex(len(matrix)))
    raise DataError(
        f"Rows must be a frame, a Series, a dict or a NumPy array, not {type(data).__name__}."
    )


def objects(values: Any) -> Cells:
    return np.fromiter(values, object, len(values))


def _table(library: Any, columns: list[tuple[Any, Any, Cells]], index: Any) -> Table:
    names = [str(key) for key, _, _ in columns]
    if len(set(names)) < len(names):
        twice = next(name for name in names if names.count(name) > 1)
        raise DataError(f"Two columns are named {twice!r}. Rename or drop one.")
    keys, dtypes = {str(k): k for k, _, _ in columns}, {str(k): d for k, d, _ in columns}
    cells = {str(key): own for key, _, own in columns}
    return Table(Layout(library, keys, dtypes), cells, index)


def _from_pandas(series: pd.Series) -> Cells:
    if isinstance(series.dtype, np.dtype) and series.dtype.kind in "biufMO":
        return np.asarray(series.array)
    return np.asarray(series.array.astype(object))


def _from_polars(series: Any) -> Cells:
    plain = series.dtype.is_float() or (series.dtype.is_integer() and not series.has_nulls())
    naive_time = type(series.dtype).__name__ == "Datetime" and not series.dtype.time_zone
    return np.asarray(series.to_numpy()) if plain or naive_time else objects(series.to_list())


def _as_numpy(cells: Cells, dtype: Any) -> Cells:
    """Cast to the sample's dtype, unless that cannot hold a fact's missing value or text."""
    if dtype.kind in "biu" and pd.isna(cells).any():
        return cells if dtype.kind == "b" else cells.astype(float)
    return cells.astype(str if dtype.kind == "U" else dtype, copy=False)


def _as_pandas(cells: Cells, dtype: Any, index: Any) -> Any:
    if isinstance(dtype, pd.CategoricalDtype):
        codes = dtype.categories.get_indexer(cells)
        unseen = pd.unique(cells[(codes < 0) & ~pd.isna(cells)])
        if len(unseen):  # appended, so that the known levels keep their codes
            dtype = pd.CategoricalDtype([*dtype.categories, *unseen], dtype.ordered)
            codes = dtype.categories.get_indexer(cells)
        return pd.Categorical.from_codes(codes, dtype=dtype, validate=False)
    if isinstance(dtype, pd.DatetimeTZDtype):
        return pd.DatetimeIndex(cells, tz="UTC").astype(dtype).array
    if not isinstance(dtype, np.dtype):
        return pd.array(cells, dtype=dtype)
    if dtype.kind in "OU":  # a bare array of text would be given another dtype
        return pd.Series(cells, index=index, dtype=object, copy=False)
    return _as_numpy(cells, dtype)


def _as_polars(name: str, cells: Cells, dtype: Any) -> Any:
    import polars as pl

    if cells.dtype == object:
        values = np.where(pd.isna(cells), None, cells).tolist()  # type: ignore[call-overload]
        if isinstance(dtype, pl.Enum):
            known = dict.fromkeys([*dtype.categories, *(v for v in values if v is not None)])
            dtype = pl.Enum(list(known))
        return pl.Series(name, values, dtype, strict=False)
    series = pl.Series(name, cells, nan_to_null=True)
    if getattr(dtype, "time_zone", None):
        series = series.dt.replace_time_zone("UTC")
    return series if dtype is None else series.cast(dtype)


def tidy_frame(rows: Sequence[Mapping[str, Any]], names: Sequence[str], polars: bool) -> Frame:
    """A frame from records. Mixed values stay as they are in pandas, and are text in Polars."""
    columns = {name: [row.get(name) for row in rows] for name in names}
    mixed = {
        n for n, values in columns.items() if len({type(v) for v in values if v is not None}) > 1
    }
    if not polars:
        return pd.DataFrame(
            {n: pd.Series(v, dtype=object if n in mixed else None) for n, v in columns.items()}
        )
    import polars as pl

    for name in mixed:
        numeric = all(type(v) in (int, float, type(None)) for v in columns[name])
        columns[name] = [v if v is None else float(v) if numeric else str(v) for v in columns[name]]
    return pl.DataFrame(columns)
