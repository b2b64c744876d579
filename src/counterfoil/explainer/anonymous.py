"""The sample's rows without the values that could point to a person."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from typing import Any
from uuid import UUID

import numpy as np
import pandas as pd

from counterfoil.errors import DataError, ModelError
from counterfoil.model import ModelUnavailableError, Oracle
from counterfoil.table import Category, OneHot, Records
from counterfoil.table.cells import objects
from counterfoil.table.dtypes import declared_levels, with_levels

_PROBE_ROWS = 1_000


def anonymous(rows: Records, oracle: Oracle) -> Records:
    """Identifiers and rare categories give way to stand-ins, in the cells and in the dtypes."""
    schema = rows.schema
    cells = {name: rows.raw[name] for name in schema.inputs}
    dtypes = {
        name: dtype if name in cells or declared_levels(dtype) is None else with_levels(dtype, [])
        for name, dtype in schema.layout.dtypes.items()
    }
    for column, codes in zip(schema.columns, rows.matrix.T, strict=True):
        if not isinstance(column, Category) or isinstance(column, OneHot):
            continue
        name, is_rare = column.name, codes == len(column.levels)
        cells[name] = cells[name].copy()
        if is_rare.any():
            stand_ins = column.levels or [_stand_in(cells[name][is_rare][0])]
            cells[name][is_rare] = objects(stand_ins[:1])
        public = dict.fromkeys([*column.levels, *column.missing])
        declared = declared_levels(dtypes[name]) or []
        if len(kept := [level for level in declared if level in public]) < len(declared):
            if not _needs_all_levels(rows, oracle, name, kept):
                dtypes[name] = with_levels(dtypes[name], kept)
            elif not column.levels:
                raise DataError(
                    f"The model needs the full list of the identifier {name!r}, which a saved "
                    "explainer must not hold. Train it without that column."
                )
    return replace(_with_dtypes(rows, dtypes), raw=cells, index=pd.RangeIndex(len(rows)))


def _stand_in(cell: Any) -> Any:
    """A value of the cell's type that says nothing."""
    match cell:
        case int() | float() | np.number() | Decimal() | timedelta() | time():
            return type(cell)(0)
        case str() if re.match(r"\d{4}-\d\d-\d\d", cell):  # the model may parse it
            return "1970-01-01"
        case datetime():
            return pd.Timestamp(0, tz=cell.tzinfo)
        case date():
            return date(1970, 1, 1)
        case bytes():
            return bytes(len(cell))
        case UUID():
            return UUID(int=0)
        case pd.Period():
            return pd.Period("1970", cell.freq)
        case pd.Interval():
            return pd.Interval(_stand_in(cell.left), _stand_in(cell.right), cell.closed)
    return "0"


def _needs_all_levels(rows: Records, oracle: Oracle, name: str, kept: Sequence[Any]) -> bool:
    """Whether the model goes by a category's position in the dtype, rather than by its name."""
    rows, dtypes = rows.take(slice(_PROBE_ROWS)), rows.schema.layout.dtypes
    shifted = _with_dtypes(rows, dtypes | {name: with_levels(dtypes[name], kept[::-1])})
    try:
        scores = [oracle.exact(r)(r.matrix, np.arange(len(r))).scores for r in (rows, shifted)]
    except ModelUnavailableError:
        raise
    except ModelError:
        return True
    return not np.allclose(scores[0], scores[1], 1e-9, 1e-12)


def _with_dtypes(rows: Records, dtypes: Mapping[str, Any]) -> Records:
    layout = replace(rows.schema.layout, dtypes=dict(dtypes))
    return replace(rows, schema=replace(rows.schema, layout=layout))
