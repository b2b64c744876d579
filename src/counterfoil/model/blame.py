"""Reports a model's failure, with the columns that can be shown to have caused it."""

import re
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np

from counterfoil._arrays import Floats
from counterfoil.errors import CounterfoilError, ModelError, cause
from counterfoil.model.blackbox import BlackBox
from counterfoil.model.calls import ModelUnavailableError
from counterfoil.table import Category, Records
from counterfoil.table.identifiers import MIN_ROWS

SAMPLE = "the sample"
_NUMBER = re.compile(r"(?<![\w.])-?\d+(\.\d+)?(e[+-]?\d+)?")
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
        said = cause(error) if records.is_own else _without_rare_cells(error, records)
        raise ModelError(f"The model failed on {what} ({said}).{advice}") from error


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
        except ModelUnavailableError:
            raise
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


def _without_rare_cells(error: Exception, records: Records) -> str:
    """The model's error in a line, with a gap wherever it quotes what few other people have."""
    line = str(error).strip().partition("\n")[0][:10_000]
    texts, numbers = set[str](), set[float]()
    for column, codes in zip(records.schema.columns, records.matrix.T, strict=True):
        if not isinstance(column, Category):
            values, counts = np.unique(codes, return_counts=True)
            numbers.update(values[counts < MIN_ROWS].tolist())
        elif column.name in records.raw:
            rare = records.raw[column.name][~np.isin(codes, column.offered) & ~np.isnan(codes)]
            texts.update(spell(cell).strip("'") for cell in rare.tolist() for spell in (str, repr))
    for text in sorted((text for text in texts if text and text in line), key=len, reverse=True):
        line = re.sub(rf"(?<!\w){re.escape(text)}(?!\w)", "…", line)
    line = _NUMBER.sub(lambda found: "…" if float(found[0]) in numbers else found[0], line)
    return cause(Exception(line)).replace("Exception", type(error).__name__, 1)


def _quoted_columns(error: Exception, records: Records) -> list[str]:
    """The columns of which the model's error quotes a category."""
    message = str(error)
    return [
        f"{column.name!r} holds the text that this quotes"
        for column in records.schema.columns
        if isinstance(column, Category)
        and any(isinstance(level, str) and repr(level) in message for level in column.levels)
    ][:3]
