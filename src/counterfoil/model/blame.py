"""Reports a model's failure, with the columns that can be shown to have caused it."""

from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np

from counterfoil._arrays import Floats
from counterfoil.errors import CounterfoilError, ModelError, cause
from counterfoil.model.blackbox import BlackBox
from counterfoil.table import Category, Records

SAMPLE = "the sample"
_MOST_SUSPECTS = 20  # each costs a call of the model


@contextmanager
def blaming(box: BlackBox, records: Records, what: str) -> Iterator[None]:
    """Turn any error of the model, while it is asked about `records`, into a `ModelError`."""
    try:
        yield
    except CounterfoilError:
        raise
    except Exception as error:
        causes = _refused_cells(box, records, what != SAMPLE) or _quoted_columns(error, records)
        advice = f" The cause: {'; '.join(causes)}. Use values that it takes." if causes else ""
        raise ModelError(f"The model failed on {what} ({cause(error)}).{advice}") from error


def _refused_cells(box: BlackBox, records: Records, are_own: bool) -> list[str]:
    """Missing, rare or new cells that the model fails on, though it takes usual ones instead.

    Rare values are only named if they are the asker's own. The sample's are other people's.
    """
    columns, usual = records.schema.columns, records.matrix.copy()
    for column, codes in zip(columns, usual.T, strict=True):
        if not isinstance(column, Category):
            known = codes[~np.isnan(codes)]
            codes[np.isnan(codes)] = known[0] if len(known) else 1.0
        elif column.offered:
            codes[~(codes < len(column.levels))] = column.offered[0]

    def takes(rows: Floats) -> bool:
        try:
            box(records.for_model(rows, np.arange(len(rows))), decide=True)
        except Exception:
            return False
        return True

    suspects = np.flatnonzero((usual != records.matrix).any(axis=0))[:_MOST_SUSPECTS]
    if not len(suspects) or not takes(usual):
        return []
    guilty = tuple(
        f"{columns[j].name!r} "
        for j in suspects
        if not takes(np.where(np.arange(len(columns)) == j, records.matrix, usual))
    )
    return [found for found in records.surprises(values=are_own) if found.startswith(guilty)][:10]


def _quoted_columns(error: Exception, records: Records) -> list[str]:
    """The columns of which the model's error quotes a category."""
    message = str(error)
    return [
        f"{column.name!r} holds the text that this quotes"
        for column in records.schema.columns
        if isinstance(column, Category)
        and any(isinstance(level, str) and repr(level) in message for level in column.levels)
    ][:3]
