"""Asks a model how it takes a column, where it keeps no record of that, as a function does not."""

import warnings
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd

from counterfoil._arrays import Cells
from counterfoil.files.mending import other_forms
from counterfoil.model import BlackBox, ModelUnavailableError

ROWS = 200
_UNKNOWN = "zzz unknown"  # text that no model has a meaning for
_CENTRES = (
    "mean_",
    "center_",
    "statistics_",
    "data_max_",
)  # of scikit-learn's scalers and imputers
_CLEARLY = 3  # times the effect


@dataclass(frozen=True)
class Probe:
    """A model with some rows that it takes, in which one column at a time is replaced."""

    model: Any
    rows: pd.DataFrame

    @classmethod
    def of(cls, model: Any, readings: Iterable[pd.DataFrame]) -> Self | None:
        """With the first of these readings of the same rows that the model takes, if any."""
        for reading in readings:
            for rows in (reading, *other_forms(reading, list(reading))):
                if len(rows) and (probe := cls(model, rows))._scores({}) is not None:
                    return probe
        return None

    def takes(self, name: str, values: Any) -> bool:
        """Whether the model answers with these values, or this one value, in a column."""
        return self._scores({name: values}) is not None

    def knows(self, name: str, text: Any) -> bool:
        """Whether it treats this text otherwise than text that means nothing."""
        own = self._scores({name: text})
        return own is not None and _differ(own, self._scores({name: _UNKNOWN}))

    def knows_gaps(self, name: str) -> bool:
        """Whether it treats a missing value otherwise than text that means nothing."""
        return self.knows(name, pd.Series(np.nan, self.rows.index, object))

    def takes_fractions(self, name: str, percents: pd.Series) -> bool | None:
        """Whether it takes 83.7% as 0.837; None if it does not show.

        A scaler or an imputer remembers the size of its column. Any other model responds to a
        column at the size that it learnt: at another, a tree has no splits, and a probability
        stays at 0 or 1 or hardly moves. A linear regression shows nothing either way.
        """
        size = float(percents.abs().mean())
        for centre in _centres(self.model, name):
            if size / 300 < abs(centre) < size * 30:
                return abs(centre) < size / 10
        whole, fraction = (self.effect(name, percents / by) for by in (1, 100))
        if fraction > _CLEARLY * whole:
            return True
        return False if whole and not fraction else None

    def effect(self, name: str, values: pd.Series) -> float:
        """How far the answers move when each row gets the value of another."""
        values = values.reindex(self.rows.index).to_numpy()
        own, other = (self._scores({name: some}) for some in (values, np.roll(values, 1)))
        if own is None or other is None:
            return 0.0
        gaps = np.abs(own - other) if own.dtype.kind == "f" else own != other
        return float(np.nan_to_num(gaps).mean())

    def _scores(self, columns: dict[str, Any]) -> Cells | None:
        rows = self.rows.copy()
        for name, values in columns.items():
            rows[name] = values
        try:
            with warnings.catch_warnings(action="ignore"):
                box = BlackBox(self.model)
                scores = box(box.adapter.typed(rows), decide=False).scores
        except ModelUnavailableError:  # which says nothing about these rows
            raise
        except Exception:  # a model refuses rows with any error that it likes
            return None
        return None if pd.isna(scores).all() else scores


def _differ(own: Cells, other: Cells | None) -> bool:
    if other is None:
        return True
    if own.dtype.kind == other.dtype.kind == "f":
        return not np.allclose(own, other, 1e-6, 1e-9, equal_nan=True)
    return not np.array_equal(own, other)


def _centres(step: Any, name: str, names: Sequence[str] = ()) -> Iterator[float]:
    """What the first scalers and imputers of a pipeline remember of a column."""
    names = [*getattr(step, "feature_names_in_", names)]
    for key in _CENTRES:
        centres = getattr(step, key, None)
        if name in names and isinstance(centres, np.ndarray) and centres.shape == (len(names),):
            yield from filter(lambda c: isinstance(c, float), [centres.tolist()[names.index(name)]])
    for _, part in getattr(step, "steps", ())[:1]:
        yield from _centres(part, name, names)
    for _, part, _ in getattr(step, "transformers_", ()):
        yield from _centres(part, name)
    if hasattr(step, "best_estimator_"):
        yield from _centres(step.best_estimator_, name, names)
