"""Keras models, on any backend."""

from typing import Any

import numpy as np

from counterfoil._arrays import Frame
from counterfoil.errors import ModelError
from counterfoil.model.adapters.base import SEVERAL_OUTPUTS, Adapter, as_matrix, comes_from

_REGRESSION_LOSSES = ("mse", "mae", "mape", "msle", "mean", "huber", "log_cosh", "poisson")


class Keras(Adapter):
    """Takes one matrix of numbers, or an input for each column, by name."""

    @staticmethod
    def accepts(model: Any) -> bool:
        return comes_from(model, "keras", "tf_keras") and hasattr(model, "predict_on_batch")

    def scores(self, rows: Frame) -> Any:
        if self.feature_names is None:
            feed = as_matrix(rows, float)
        else:
            cells = np.asarray(rows)
            feed = [_column(cells[:, j], wanted) for j, wanted in enumerate(self._inputs)]
            if isinstance(self.model.input, dict):
                keys = {id(wanted): key for key, wanted in self.model.input.items()}
                feed = {keys[id(w)]: own for w, own in zip(self._inputs, feed, strict=True)}
        output = self.model.predict_on_batch(feed)
        if not isinstance(output, np.ndarray) or (self._is_single and output.size > len(rows)):
            raise ModelError(SEVERAL_OUTPUTS)
        return output

    def _inspect(self) -> None:
        self._inputs = inputs = getattr(self.model, "inputs", None) or []
        if shape := next((tuple(i.shape[1:]) for i in inputs if len(i.shape) > 2), None):
            raise ModelError(
                f"The model takes {len(shape) + 1}-D input, of shape {shape} for each case, but it "
                "is given a table. Flatten each case to a row, and pass a function such as "
                f"`lambda rows: model.predict(np.asarray(rows).reshape(-1, *{shape}), verbose=0)`."
            )
        if len(inputs) > 1:
            if any(tuple(i.shape[1:]) not in ((), (1,)) for i in inputs):
                raise ModelError(
                    "The model has several inputs, and does not say which columns go into each. "
                    "Pass a function such as "
                    "`lambda rows: model.predict([rows[first], rows[second]], verbose=0)`."
                )
            self.feature_names = [i.name for i in inputs]
        loss = getattr(self.model, "loss", None)
        name = str(getattr(loss, "name", None) or getattr(loss, "__name__", loss)).lower()
        last = self.model.layers[-1] if inputs else None
        activation = getattr(getattr(last, "activation", None), "__name__", None)
        is_regression = name.startswith(_REGRESSION_LOSSES)
        self._is_single = activation == "sigmoid" and "categorical" not in name
        if activation in ("sigmoid", "softmax"):
            self.gives = "probability"
        elif getattr(loss, "from_logits", False):
            self.gives, self._is_single = "logit", "binary" in name
        elif "hinge" in name:
            self.gives = "score"
        else:
            self.gives = "number" if is_regression else "activation"


def _column(cells: Any, wanted: Any) -> Any:
    dtype = getattr(wanted.dtype, "name", wanted.dtype)
    return cells.astype(object if dtype == "string" else dtype).reshape(-1, *wanted.shape[1:])
