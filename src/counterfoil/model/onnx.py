"""An ONNX graph as a model that takes frames."""

from typing import Any

import numpy as np
import pandas as pd

from counterfoil._arrays import Cells, Frame
from counterfoil._extras import require
from counterfoil.errors import ModelError

_DTYPES = {"float": "float32", "double": "float64", "string": "str"}


class OnnxModel:
    """Takes either one matrix of all columns, or one input for each column, by name."""

    def __init__(self, session: Any, content: bytes | None) -> None:
        self._session, self._content, self._inputs = session, content, session.get_inputs()
        self.outputs = [output.name for output in session.get_outputs()]
        self.feature_names = [i.name for i in self._inputs] if len(self._inputs) > 1 else None

    def predict(self, rows: Frame) -> Cells:
        return np.asarray(self._run(rows, self.outputs[0]))

    def __reduce__(self) -> tuple[Any, ...]:
        # A session cannot be pickled, and says so. One that came from a file is opened again.
        return (open_onnx, (self._content,)) if self._content else (adapt, (self._session,))

    def _run(self, rows: Frame, output: str) -> Any:
        feed, cells = {}, np.asarray(rows)
        for j, wanted in enumerate(self._inputs):
            own = cells[:, [j]] if self.feature_names else cells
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

    def predict_proba(self, rows: Frame) -> Any:
        scores = self._run(rows, self.outputs[1])
        return pd.DataFrame(scores) if isinstance(scores, list) else scores


def adapt(session: Any, content: bytes | None = None) -> OnnxModel:
    return (OnnxClassifier if len(session.get_outputs()) > 1 else OnnxModel)(session, content)


def open_onnx(content: bytes) -> OnnxModel:
    runtime = require("onnxruntime", "models")
    return adapt(runtime.InferenceSession(content, providers=["CPUExecutionProvider"]), content)
