"""The user's model, whatever its library: how to call it, and what it says about its columns."""

from collections.abc import Callable, Collection
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from counterfoil._arrays import Cells, Frame
from counterfoil.errors import DataError, ModelError
from counterfoil.model.onnx import adapt

_SCORING = ("predict_proba", "decision_function")
_ENCODERS = ("OneHotEncoder", "OrdinalEncoder", "TargetEncoder")


class Output(NamedTuple):
    scores: Cells  # from the most telling method that the model has
    labels: Cells | None = None  # from its `predict`, if that was asked as well
    columns: list[Any] | None = None  # if the scores came as a frame


class BlackBox:
    def __init__(self, model: Any) -> None:
        self.model = model = _unwrapped(model)
        methods = [*_SCORING, "inplace_predict", "predict", "__call__"]
        if getattr(model, "classes_", None) is None:
            methods.remove("decision_function")
        elif getattr(model, "decision_function_shape", None) == "ovo":
            methods.remove("decision_function")  # scores pairs of classes
        method = next((name for name in methods if hasattr(model, name)), None)
        if method is None or isinstance(model, type):
            raise ModelError(
                f"A model has `predict_proba` or `predict`, or is a function; got {model!r:.60}. "
                "The order is Explainer(model, data)."
            )
        self.method = method
        self.has_own_decision = method in _SCORING and hasattr(model, "predict")

    @cached_property
    def classes(self) -> list[Any] | None:
        classes = getattr(self.model, "classes_", None)
        return None if classes is None else list(np.asarray(classes).tolist())

    @cached_property
    def is_pipeline(self) -> bool:
        """scikit-learn's own, with something before its last step."""
        kind = type(self.model)
        is_own = (kind.__module__, kind.__name__) == ("sklearn.pipeline", "Pipeline")
        return is_own and len(self.model) > 1

    def __call__(self, rows: Frame, decide: bool) -> Output:
        """Score rows. With `decide`, ask `predict` too, which has the last word."""
        if self.is_pipeline and decide:  # both methods share one pass of the preprocessing
            return self.finish(self.prepare(rows), decide)
        return self._ask(self.model, rows, decide)

    def prepare(self, rows: Frame) -> Any:
        return self.model[:-1].transform(rows)

    def finish(self, prepared: Any, decide: bool) -> Output:
        return self._ask(self.model[-1], prepared, decide)

    def inputs(self, available: Collection[str]) -> list[str] | None:
        """The columns that the model was fitted on, in its order, if it knows them by name."""
        names = self.feature_names()
        if names is None or all(str(n) in (f"Column_{j}", str(j)) for j, n in enumerate(names)):
            return None
        spelled = {name.replace(" ", "_"): name for name in available}  # as LightGBM stores them
        spelled |= {name: name for name in available}
        if absent := [str(name) for name in names if name not in spelled]:
            raise DataError(
                f"The model was fitted on {', '.join(map(repr, absent[:10]))}, which the "
                "sample lacks. Give it the rows as the model takes them."
            )
        return [spelled[name] for name in names]

    def categorical(self) -> set[str]:
        """The columns that a pipeline encodes as categories, though they may hold numbers."""

        def encodes(step: Any) -> bool:
            parts = [part for _, part in getattr(step, "steps", [(None, step)])]
            parts = [part for part in parts if type(part).__name__ != "SimpleImputer"]
            return bool(parts) and type(parts[0]).__name__ in _ENCODERS

        if not self.is_pipeline:
            return set()
        first = self.model[0]
        steps = [step for _, step, _ in getattr(first, "transformers_", [(None, first, None)])]
        return {name for s in steps if encodes(s) for name in getattr(s, "feature_names_in_", ())}

    def feature_names(self) -> list[str] | None:
        for attribute in ("feature_names_in_", "feature_names_", "feature_names", "feature_name"):
            names = getattr(self.model, attribute, None)
            if names is not None:
                return list(names() if callable(names) else names)
        return None

    def _ask(self, model: Any, rows: Any, decide: bool) -> Output:
        method: Callable[[Any], Any] = getattr(model, self.method)
        scores = method(rows)
        labels = np.ravel(model.predict(rows)) if decide and self.has_own_decision else None
        return Output(np.asarray(scores), labels, list(getattr(scores, "columns", [])) or None)


def _unwrapped(model: Any) -> Any:
    """What does the deciding: a parameter search only hands each call on to its best model."""
    kind = type(model)
    if kind.__module__.startswith("onnxruntime.") and hasattr(model, "get_inputs"):
        return adapt(model)
    if kind.__module__.startswith("sklearn.model_selection._search"):
        return getattr(model, "best_estimator_", model)
    return model
