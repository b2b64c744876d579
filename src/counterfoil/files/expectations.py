"""What a fitted model remembers of its columns, which says how to read a file for it."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Any, NamedTuple, Self

import pandas as pd

from counterfoil.model import BlackBox


class Expected(NamedTuple):
    names: Sequence[str]
    categories: dict[str, list[Any]]  # as the model spells them
    coded: Sequence[str] = ()  # columns that it takes only with the dtype "category"
    hashed: Sequence[str] = ()  # columns that it takes letter by letter, as CatBoost does

    @classmethod
    def by(cls, model: Any) -> Self:
        if model is None:
            return cls((), {})
        names = [str(name) for name in BlackBox(model).feature_names() or ()]
        coded = _boosted(model, names)
        hashed = [names[j] for j in getattr(model, "get_cat_feature_indices", list)()]
        return cls(names, dict(_encoded(model, None)) | coded, list(coded), hashed)

    def taken(self, names: list[str]) -> set[str]:
        """Those of a table's columns that the model takes; all, if it names none of them."""
        return {name for name in names if _own(name, self.names)} or set(names)

    def typed(self, frame: pd.DataFrame) -> pd.DataFrame:
        dtypes = {}
        for name in frame:
            if key := _own(name, self.coded):
                own = frame[name].astype("category").cat.categories
                dtypes[name] = pd.CategoricalDtype([*dict.fromkeys([*self.categories[key], *own])])
        return frame.astype(dtypes)


def _own(name: str, known: Sequence[str]) -> str | None:
    """LightGBM stores a name's spaces as underscores."""
    return next((own for own in (name, name.replace(" ", "_")) if own in known), None)


def _encoded(step: Any, names: Any) -> Iterator[tuple[str, list[Any]]]:
    """The categories of scikit-learn's encoders, wherever they sit in a pipeline."""
    names = getattr(step, "feature_names_in_", names)
    categories = getattr(step, "categories_", ())
    if names is not None and len(categories) == len(names):
        for name, own in zip(names, categories, strict=True):
            yield str(name), [value for value in own.tolist() if not pd.isna(value)]
    for part in (*getattr(step, "steps", ()), *getattr(step, "transformers_", ())):
        yield from _encoded(part[1], names if hasattr(step, "steps") else None)
    if hasattr(step, "best_estimator_"):
        yield from _encoded(step.best_estimator_, names)


def _boosted(model: Any, names: list[str]) -> dict[str, list[Any]]:
    """The categories of LightGBM and XGBoost."""
    booster = model.get_booster() if hasattr(model, "get_booster") else model
    booster = getattr(booster, "booster_", booster)
    if categories := getattr(booster, "pandas_categorical", None):
        own = booster.params.get("categorical_column") or booster.params.get("categorical_feature")
        if len(own or ()) == len(categories):
            return {names[j]: known for j, known in zip(own, categories, strict=True)}
    kinds = zip(names, getattr(booster, "feature_types", None) or (), strict=False)
    coded: dict[str, list[Any]] = {name: [] for name, kind in kinds if kind == "c"}
    with suppress(AttributeError, ValueError):  # XGBoost has kept their names since 3.1
        for name, known in booster.get_categories(export_to_arrow=True).to_arrow() if coded else ():
            coded |= {} if known is None else {name: known.to_pylist()}
    return coded
