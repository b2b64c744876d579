"""Single cells of a user's table, whatever library they came from."""

from decimal import Decimal
from typing import Any

import numpy as np
import pandas as pd

from counterfoil._arrays import Cells
from counterfoil.errors import DataError

# The model is sent a fact's cells in thousands of rows, so a long text would take much memory.
MAX_TEXT = 4_000
MAX_EXACT = 2**53  # above this, a float cannot hold every whole number


class CellError(DataError):
    """A cell that its column cannot hold."""

    def __init__(self, column: str, value: Any, wanted: str) -> None:
        super().__init__(column, value.item() if isinstance(value, np.generic) else value, wanted)

    def __str__(self) -> str:
        column, value, wanted = self.args
        return f"Column {column!r} holds {value!r:.60}, which is not {wanted}."

    def about_sample(self) -> DataError:
        """The same error without the value, which is someone else's."""
        column, _, wanted = self.args
        return DataError(f"Column {column!r} of the sample holds a value that is not {wanted}.")


def objects(values: Any) -> Cells:
    """An array of these values as they are, even where they are tuples or lists."""
    return np.fromiter(values, object, len(values))


def boxed(cells: Cells) -> Cells:
    """A copy of the cells as objects. NumPy's own cast would turn nanoseconds into integers."""
    return objects(pd.Index(cells)) if cells.dtype.kind == "M" else cells.astype(object)


def plain(cell: Any) -> Any:
    """A cell as a Python value, and None where it is missing."""
    if isinstance(cell, np.ndarray):
        return cell.tolist()
    if not isinstance(cell, list) and pd.isna(cell):
        return None
    if isinstance(cell, np.datetime64):
        return pd.Timestamp(cell)
    if isinstance(cell, Decimal):
        return int(cell) if abs(cell) >= MAX_EXACT and cell == int(cell) else float(cell)
    if isinstance(cell, np.floating):
        return float(cell)
    return cell.item() if isinstance(cell, np.generic) else cell


def int_if_whole(value: Any) -> Any:
    """3.0 as 3. A float such as 1e30 stays one, as most digits of its integer would be noise."""
    is_whole = isinstance(value, float) and value % 1 == 0 and abs(value) < MAX_EXACT
    return int(value) if is_whole else value


def longest_text(cells: Cells) -> int:
    """The length of the longest text among the cells, or 0."""
    if cells.dtype.kind not in "OUST":
        return 0
    return max((len(cell) for cell in cells.tolist() if isinstance(cell, str | bytes)), default=0)


def refuse_long_text(column: str, cells: Cells) -> None:
    """Raise a `DataError` that does not repeat the text, if a cell is past the limit."""
    if (length := longest_text(cells)) > MAX_TEXT:
        raise DataError(
            f"Column {column!r} holds a text of {length:,} characters; "
            f"the limit is {MAX_TEXT:,}. Shorten it."
        )
