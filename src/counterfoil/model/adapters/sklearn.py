"""scikit-learn's estimators and pipelines, and every model with methods like theirs."""

from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd

from counterfoil._arrays import Floats, Frame
from counterfoil.errors import ModelError
from counterfoil.model.adapters.base import Adapter, comes_from, own_classes
from counterfoil.model.adapters.lightgbm import LightGBM

_NAMES = ("feature_names_in_", "feature_names_", "feature_names", "feature_name")
_WRAPPED = ("best_estimator_", "estimator_", "regressor_")
_OUTLIER, _INLIER = -1, 1


def is_search(model: Any) -> bool:
    """Whether it is a parameter search, which only hands each call on to its best model."""
    return type(model).__module__.startswith("sklearn.model_selection._search") and hasattr(
        model, "best_estimator_"
    )


class Estimator(Adapter):
    """Anything with `predict_proba`, `decision_function` or `predict`."""

    @staticmethod
    def accepts(model: Any) -> bool:
        return any(hasattr(model, m) for m in ("predict_proba", "decision_function", "predict"))

    @staticmethod
    def spell(name: str) -> str:
        return LightGBM.spell(name)  # an estimator that wraps LightGBM copies its names

    def scores(self, rows: Frame) -> Any:
        return getattr(self.model, self._method)(rows)

    def categories(self) -> dict[str, list[Any]]:
        own = {name: values for name, values, _ in _encoded(self.model, self.feature_names)}
        return own | {k: v for part in self._parts() for k, v in part.categories().items()}

    def categorical(self) -> set[str]:
        own = {name for name, _, is_first in _encoded(self.model, self.feature_names) if is_first}
        return own.union(*(part.categorical() for part in self._parts()))

    def typed(self, rows: pd.DataFrame) -> pd.DataFrame:
        for part in self._parts():
            rows = part.typed(rows)
        return rows

    def _inspect(self) -> None:
        model, role = self.model, _role(self.model)
        self.feature_names, self.classes = _feature_names(model), own_classes(model)
        if role == "outlier_detector":
            self.classes = [_OUTLIER, _INLIER]
        elif role == "clusterer" and hasattr(model, "cluster_centers_"):
            self.classes = list(range(len(model.cluster_centers_)))
        if hasattr(model, "predict_proba"):
            self._method, self.gives = "predict_proba", "probability"
        elif self.classes and hasattr(model, "decision_function") and not self._scores_pairs():
            self._method, self.gives = "decision_function", "score"
        else:
            self._method = "predict"
            if self.classes or role in ("classifier", "clusterer"):
                self.gives = "label"
            elif role == "regressor":
                self.gives = "number"
        self.decides = self._method != "predict" and hasattr(model, "predict")

    def _scores_pairs(self) -> bool:
        """Whether `decision_function` has a column for each pair of classes, not for each class."""
        return len(self.classes or ()) > 2 and any(map(_is_one_against_one, _within(self.model)))

    def _parts(self) -> Iterator[Adapter]:
        """The models that it hands its own rows to, as a calibrator or a vote does."""
        steps = getattr(self.model, "steps", [])
        for inner in [steps[0][1]] if len(steps) == 1 else _wrapped(self.model):
            part = self._adapt(inner)
            if part is not None and part.feature_names:
                yield part


class Forest(Estimator):
    """A random forest, which spends milliseconds on handing its trees to workers."""

    @staticmethod
    def accepts(model: Any) -> bool:
        is_own = type(model).__module__ == "sklearn.ensemble._forest"
        return is_own and Estimator.accepts(model) and getattr(model, "n_outputs_", 0) == 1

    def quick_scores(self, rows: Floats) -> Any:
        numbers, trees = np.ascontiguousarray(rows, np.float32), self.model.estimators_
        return sum(tree.tree_.predict(numbers) for tree in trees) / len(trees)

    def _inspect(self) -> None:
        super()._inspect()
        self.decides = False  # its `predict` is defined as the class with the highest probability


class Pipeline(Estimator):
    """A pipeline whose preprocessing can be run apart from its `last` step."""

    @staticmethod
    def accepts(model: Any) -> bool:
        # A subclass may predict in another way, so it is called whole.
        kind = type(model)
        is_own = (kind.__module__, kind.__name__) == ("sklearn.pipeline", "Pipeline")
        return is_own and Estimator.accepts(model)

    def prepare(self, rows: Frame) -> Any:
        """The rows as the last step gets them."""
        # Step by step, as a slice counts as unfitted if its last step has no fitted state.
        for step in self.preprocessing:
            rows = step.transform(rows)
        return rows

    def scores(self, rows: Frame) -> Any:
        return self.last.scores(self.prepare(rows))

    def labels(self, rows: Frame) -> Any:
        return self.last.labels(self.prepare(rows))

    def _inspect(self) -> None:
        *steps, final = [step for _, step in self.model.steps if _is_step(step)]
        if (last := self._adapt(final)) is None:
            raise ModelError("The pipeline's last step must have `predict_proba` or `predict`.")
        self.preprocessing, self.last = steps, last
        self.gives, self.classes, self.decides = last.gives, last.classes, last.decides
        self.feature_names = _feature_names(steps[0]) if steps else last.feature_names
        self.verbatim = () if steps else last.verbatim

    def _parts(self) -> Iterator[Adapter]:
        return iter([] if self.preprocessing else [self.last])


def _role(model: Any) -> str | None:
    with suppress(AttributeError):  # scikit-learn has had tags since 1.6
        return model.__sklearn_tags__().estimator_type  # type: ignore[no-any-return]
    return getattr(model, "_estimator_type", None)


def _feature_names(model: Any) -> list[str] | None:
    for attribute in _NAMES:
        if (names := getattr(model, attribute, None)) is not None:
            return list(names() if callable(names) else names)
    return None


def _is_step(step: Any) -> bool:
    return step is not None and not isinstance(step, str)  # not "passthrough" or "drop"


def _wrapped(model: Any) -> list[Any]:
    """The fitted models directly inside one of scikit-learn's meta-estimators."""
    if not comes_from(model, "sklearn"):
        return []
    if type(model).__name__ == "FrozenEstimator":
        return [model.estimator]
    if hasattr(model, "calibrated_classifiers_"):
        return [model.calibrated_classifiers_[0].estimator]
    if hasattr(model, "named_estimators_"):  # a vote or a stack, of different kinds of model
        return list(model.estimators_)
    # A forest has one kind of model, many times over.
    inner = [*getattr(model, "estimators_", ())][:1] + [vars(model).get(name) for name in _WRAPPED]
    return [one for one in inner if hasattr(one, "n_features_in_")]


def _within(model: Any) -> Iterator[Any]:
    """The model, and those that its scores may come from."""
    yield model
    last = [step for _, step in getattr(model, "steps", ())][-1:]
    stacked = [model.final_estimator_] if hasattr(model, "final_estimator_") else []
    for inner in last or stacked or _wrapped(model):
        yield from _within(inner)


def _is_one_against_one(model: Any) -> bool:
    return getattr(model, "decision_function_shape", None) == "ovo" and len(model.classes_) > 2


def _encoded(step: Any, names: Any, is_first: bool = True) -> Iterator[tuple[str, list[Any], bool]]:
    """Each column that an encoder takes, its categories, and whether it arrives there unchanged."""
    names = getattr(step, "feature_names_in_", names)
    categories = getattr(step, "categories_", ())
    if names is not None and len(categories) == len(names):
        for name, own in zip(names, categories, strict=True):
            yield str(name), [value for value in own.tolist() if not pd.isna(value)], is_first
    for _, part in getattr(step, "steps", ()):
        yield from _encoded(part, names, is_first)
        is_first = is_first and (not _is_step(part) or type(part).__name__ == "SimpleImputer")
    for part in (*getattr(step, "transformers_", ()), *getattr(step, "transformer_list", ())):
        yield from _encoded(part[1], None, is_first)
    if hasattr(step, "is_categorical_"):  # histogram boosting has an encoder of its own
        yield from _encoded(getattr(step, "_preprocessor", None), None, is_first)
