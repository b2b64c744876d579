"""The sample's rows without the values that could point to a person."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from counterfoil.errors import DataError, ModelError
from counterfoil.model import Oracle
from counterfoil.table import Category, OneHot, Records
from counterfoil.table.frames import declared_levels, with_levels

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
        name, pooled = column.name, codes == len(column.levels)
        cells[name] = cells[name].copy()
        if pooled.any():
            cells[name][pooled] = (column.levels or [_nothing(cells[name][pooled][0])])[0]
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
    return replace(_typed(rows, dtypes), raw=cells, index=pd.RangeIndex(len(rows)))


def _nothing(cell: Any) -> Any:
    """A value of the cell's type that says nothing."""
    if isinstance(cell, int | float | np.number):
        return type(cell)(0)
    if isinstance(cell, str) and re.match(r"\d{4}-\d\d-\d\d", cell):  # the model may parse it
        return "1970-01-01"
    return type(cell)(1970, 1, 1) if hasattr(cell, "toordinal") else "0"


def _needs_all_levels(rows: Records, oracle: Oracle, name: str, kept: Sequence[Any]) -> bool:
    """Whether the model goes by a category's position in the dtype, rather than by its name."""
    rows, dtypes = rows.take(slice(_PROBE_ROWS)), rows.schema.layout.dtypes
    shifted = _typed(rows, dtypes | {name: with_levels(dtypes[name], kept[::-1])})
    try:
        scores = [oracle.exact(r)(r.matrix, np.arange(len(r))).scores for r in (rows, shifted)]
    except ModelError:
        return True
    return not np.allclose(scores[0], scores[1], 1e-9, 1e-12)


def _typed(rows: Records, dtypes: Mapping[str, Any]) -> Records:
    layout = replace(rows.schema.layout, dtypes=dict(dtypes))
    return replace(rows, schema=replace(rows.schema, layout=layout))
