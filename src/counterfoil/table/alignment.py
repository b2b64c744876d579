"""Matches what is given for each row, such as a group or a target, to the rows."""

from typing import Any

import pandas as pd

from counterfoil.errors import SettingsError


def aligned(values: Any, index: pd.Index | None, what: str) -> Any:
    """A pandas Series in the order of the rows' `index`. Anything else stays as it is.

    Position counts only where one side has no labels to go by: the rows come from NumPy or Polars
    (`index` is None), or the Series is merely numbered from 0 and lacks some of the rows' labels.

    Raises:
        SettingsError: The Series lacks a row's label, or has it twice. `what` names the Series.
    """
    if index is None or not isinstance(values, pd.Series) or values.index.equals(index):
        return values
    advice = "Give it the rows' index, or pass a list to go by position."
    if len(absent := index[~index.isin(values.index)]):
        if values.index.equals(pd.RangeIndex(len(index))):
            return values
        raise SettingsError(f"{what}: the Series has no row {absent.tolist()[0]!r}. {advice}")
    values = values[values.index.isin(index)]
    if values.index.equals(index):
        return values
    if len(twice := values.index[values.index.duplicated()]):
        raise SettingsError(f"{what}: the Series has row {twice.tolist()[0]!r} twice. {advice}")
    return values.reindex(index)
