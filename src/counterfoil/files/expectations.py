"""What a fitted model remembers of its columns, which says how to read a file for it."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple, Self

import pandas as pd

from counterfoil.model import BlackBox
from counterfoil.model.adapters import Adapter


class Expected(NamedTuple):
    """The columns and categories that a model expects, as far as it says."""

    names: Sequence[str]
    categories: Mapping[str, list[Any]]  # as the model spells them
    hashed: Sequence[str] = ()  # columns that it takes letter by letter, as CatBoost does
    adapter: Adapter | None = None

    @classmethod
    def by(cls, model: Any) -> Self:
        """What `model` expects. None expects nothing."""
        if model is None:
            return cls((), {})
        box = BlackBox(model)
        if (names := box.feature_names()) is None:  # a pipeline's later steps may still name some
            return cls((), box.categories())
        return cls(names, box.categories(), box.adapter.verbatim, box.adapter)

    def taken(self, names: list[str]) -> set[str]:
        """Those of a table's columns that the model takes; all, if it names none of them."""
        spell = self.adapter.spell if self.adapter else str
        return {name for name in names if {name, spell(name)} & {*self.names}} or set(names)

    def typed(self, frame: pd.DataFrame) -> pd.DataFrame:
        """The frame with the dtype "category" wherever the model needs that."""
        return self.adapter.typed(frame) if self.adapter else frame
