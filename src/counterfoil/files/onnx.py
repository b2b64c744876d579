"""An ONNX graph as a model that takes frames."""

from typing import Any

import numpy as np
import pandas as pd

from counterfoil._arrays import Cells
from counterfoil._extras import require
from counterfoil.errors import ModelError

_DTYPES = {"float": "float32", "double": "float64", "string": "str"}


class OnnxModel:
    """Takes either one matrix of all columns, or one input for each column, by name."""

    def __init__(self, content: bytes) -> None:
        runtime = require("onnxruntime", "models")
        self._content = content
        self._session = runtime.InferenceSession(content, providers=["CPUExecutionProvider"])
        self._inputs = self._session.get_inputs()
        self.outputs = [output.name for output in self._session.get_outputs()]
        self.feature_names = [i.name for i in self._inputs] if len(self._inputs) > 1 else None

    def predict(self, rows: pd.DataFrame) -> Cells:
        return np.asarray(self._run(rows, self.outputs[0]))

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self._content,)

    def _run(self, rows: pd.DataFrame, output: str) -> Any:
        feed = {}
        for j, wanted in enumerate(self._inputs):
            own = np.asarray(rows.iloc[:, [j]] if self.feature_names else rows)
            if len(wanted.shape) == 1:
                own = own[:, 0]
            elif isinstance(wanted.shape[-1], int) and wanted.shape[-1] != own.shape[1]:
                raise ModelError(
                    f"The ONNX model takes {wanted.shape[-1]} unnamed columns, but the sample has "
                    f"{own.shape[1]}. Give the others `ignore = true` in the policy."
                )
            kind = wanted.type.removeprefix("tensor(").removesuffix(")")
            feed[wanted.name] = own.astype(_DTYPES.get(kind, kind))
        return self._session.run([output], feed)[0]


class OnnxClassifier(OnnxModel):
    """Its first output is the label, and its second the scores, perhaps as a map by label."""

    def predict_proba(self, rows: pd.DataFrame) -> Any:
        scores = self._run(rows, self.outputs[1])
        return pd.DataFrame(scores) if isinstance(scores, list) else scores


def open_onnx(content: bytes) -> OnnxModel:
    model = OnnxModel(content)
    return OnnxClassifier(content) if len(model.outputs) > 1 else model
