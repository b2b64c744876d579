"""Model servers that speak MLflow's scoring protocol or the Open Inference Protocol."""

import json
import re
from functools import cached_property
from typing import Any
from urllib.parse import urlsplit

import numpy as np
import pandas as pd

from counterfoil._arrays import Frame
from counterfoil._extras import require
from counterfoil.errors import ModelError, SettingsError, suggest
from counterfoil.model.adapters.base import Adapter
from counterfoil.model.calls import Calls, ModelUnavailableError

_OPEN_INFERENCE = re.compile(r"(.*/v2/models/[^/]+(?:/versions/[^/]+)?)(?:/infer)?")
_TOKEN_ADVICE = "Set COUNTERFOIL_MODEL_TOKEN to a token that it takes."
_ADDRESS_ADVICE = "An address ends in /invocations (MLflow) or /v2/models/NAME (Open Inference)."
_ADVICE = {
    401: _TOKEN_ADVICE,
    403: _TOKEN_ADVICE,
    404: _ADDRESS_ADVICE,
    405: _ADDRESS_ADVICE,
    413: "Send fewer rows at once: end the address in #max_rows=100, or set that in RemoteModel.",
}
_DATATYPES = {"f": "FP64", "i": "INT64", "u": "UINT64", "b": "BOOL"}


class ServerError(Exception):
    """A reply with an error status, in the server's own words."""

    def __init__(self, response: Any) -> None:
        try:
            reply = response.json()
            words = str(reply.get("error") or reply.get("message") or reply.get("detail") or "")
        except (ValueError, AttributeError):
            words = ""
        # MLflow first quotes the rows, and gives the cause last.
        super().__init__(f"HTTP {response.status_code}: {words.rpartition('Error: ')[2]}")
        self.response = response


class Endpoint:
    """A model's address on a server, and the connections to it."""

    def __init__(
        self, address: str, headers: dict[str, str], output: str | None, calls: Calls
    ) -> None:
        try:
            parts = urlsplit(address)
            is_valid = bool(parts.hostname) and parts.port != 0
        except ValueError:
            is_valid = False
        if not is_valid:
            raise SettingsError("A model's address looks like http://127.0.0.1:5000/invocations.")
        found = _OPEN_INFERENCE.fullmatch(path := parts.path.rstrip("/"))
        self._parts = parts._replace(path=found[1] if found else path or "/invocations")
        self._headers, self._calls = headers, calls
        self.is_open_inference, self.output = bool(found), output

    def __repr__(self) -> str:
        # A password or a key in the address stays out of messages.
        host = self._parts.netloc.rpartition("@")[2]
        return f"{self._parts.scheme}://{host}{self._parts.path}"

    def __getstate__(self) -> dict[str, Any]:
        return {key: value for key, value in vars(self).items() if key != "_client"}

    @cached_property
    def metadata(self) -> dict[str, Any]:
        """What a server of the Open Inference Protocol says about the model."""
        return self._calls.retried(self.request)

    def request(self, body: Any = None, suffix: str = "") -> dict[str, Any]:
        """Post a body, or else get, and return the reply."""
        address = self._parts._replace(path=self._parts.path + suffix).geturl()
        content = None if body is None else json.dumps(body, default=_plain, separators=(",", ":"))
        response = self._client.request("GET" if body is None else "POST", address, content=content)
        status = response.status_code
        if status in _ADVICE or response.is_redirect:  # rows go nowhere but to the given address
            advice = _ADVICE.get(status, "Give the address that it redirects to.")
            raise ModelUnavailableError(f"The server at {self} answered HTTP {status}. {advice}")
        if not response.is_success:
            raise ServerError(response)
        if not response.content.lstrip().startswith(b"{"):
            raise ValueError(f"the reply is no JSON object. {_ADDRESS_ADVICE}")
        return dict(response.json())

    @cached_property
    def _client(self) -> Any:
        headers = {"Content-Type": "application/json", **self._headers}
        return require("httpx", "models").Client(headers=headers, timeout=self._calls.timeout)


class MlflowServer(Adapter):
    """`POST /invocations`. The server does not tell its columns, so it gets all of the sample's."""

    @staticmethod
    def accepts(model: Any) -> bool:
        return isinstance(model, Endpoint) and not model.is_open_inference

    def scores(self, rows: Frame) -> Any:
        columns = _columns(rows)
        data = list(zip(*map(_cells, columns.values()), strict=True))
        if isinstance(rows, np.ndarray):
            body: dict[str, Any] = {"inputs": data}
        else:
            body = {"dataframe_split": {"columns": list(columns), "data": data}}
        predictions = self.model.request(body)["predictions"]
        if isinstance(predictions, dict):  # a tensor for each output
            return _chosen(predictions, self.model.output)
        if predictions and isinstance(predictions[0], dict):
            return one_output(pd.DataFrame(predictions), self.model.output)
        return pd.DataFrame(predictions).to_numpy()  # null becomes NaN


class OpenInferenceServer(Adapter):
    """`POST /v2/models/NAME/infer`, with one matrix of all columns or a tensor for each."""

    decides = True

    @staticmethod
    def accepts(model: Any) -> bool:
        return isinstance(model, Endpoint) and model.is_open_inference

    def answer(self, rows: Frame, decide: bool) -> tuple[Any, Any]:
        body = self._request(rows)
        if wanted := self.model.output:
            body["outputs"] = [{"name": wanted}]
        outputs = {o["name"]: o for o in self.model.request(body, "/infer")["outputs"]}
        scores = [name for name, o in outputs.items() if o["datatype"].startswith("FP")]
        if wanted or len(outputs) != 2 or len(scores) != 1:
            return _array(_chosen(outputs, wanted)), None
        own = outputs.pop(scores[0])
        return _array(own), _array(*outputs.values()) if decide else None

    def _inspect(self) -> None:
        self._inputs: list[dict[str, Any]] = self.model.metadata.get("inputs") or []
        if any(len(tensor["shape"]) > 2 for tensor in self._inputs):
            raise ModelError(
                f"The model at {self.model} takes 3-D input, but it is given a table. Flatten each "
                "case to a row, and give RemoteModel a function that reshapes and sends the rows."
            )
        if len(self._inputs) > 1:
            self.feature_names = [tensor["name"] for tensor in self._inputs]

    def _request(self, rows: Frame) -> dict[str, Any]:
        columns, inputs = _columns(rows), self._inputs
        if len(inputs) == 1 or (not inputs and isinstance(rows, np.ndarray)):
            wanted = inputs[0] if inputs else {"name": "input-0", "datatype": "FP64", "shape": [-1]}
            if len(wanted["shape"]) == 2 and wanted["shape"][1] not in (-1, len(columns)):
                raise ModelError(
                    f"The model at {self.model} takes {wanted['shape'][1]} unnamed columns, but "
                    f"the sample has {len(columns)}. Give the others `ignore = true` in the policy."
                )
            cells = [c for row in zip(*map(_cells, columns.values()), strict=True) for c in row]
            is_flat = len(wanted["shape"]) == len(columns) == 1 and bool(inputs)
            return {"inputs": [_tensor(wanted, cells, [len(rows), len(columns)][: 2 - is_flat])]}
        inputs = inputs or [
            {"name": str(name), "datatype": _DATATYPES.get(own.dtype.kind, "BYTES"), "shape": [-1]}
            for name, own in columns.items()
        ]
        tensors = [
            _tensor(wanted, _cells(own), [len(rows), 1][: len(wanted["shape"]) or 1])
            for wanted, own in zip(inputs, columns.values(), strict=True)
        ]
        # This tells MLServer and KServe to join the tensors into a frame. Others ignore it.
        return {"inputs": tensors, "parameters": {"content_type": "pd"}}


def one_output(predictions: pd.DataFrame, wanted: str | None) -> Any:
    """The wanted column; else the only one, or all if they are the probabilities of classes."""
    cells = predictions.to_numpy()
    is_numeric = cells.dtype.kind in "fi" and cells.shape[1] > 1
    if wanted or not (is_numeric and not (np.abs(cells.sum(axis=1) - 1) > 0.02).any()):
        return _chosen({str(name): own.tolist() for name, own in predictions.items()}, wanted)
    return predictions.rename(columns=lambda name: int(name) if str(name).isdecimal() else name)


def _chosen(outputs: dict[str, Any], wanted: str | None) -> Any:
    if wanted is None and len(outputs) > 1:
        raise ModelError(
            f"The model has several outputs: {', '.join(map(repr, list(outputs)[:10]))}. Name one "
            "at the end of its address, as in #output=NAME, or pass a function that picks it."
        )
    if wanted is not None and wanted not in outputs:
        raise ModelError(f"The model has no output {wanted!r}. {suggest(wanted, outputs)}")
    return outputs[wanted or next(iter(outputs))]


def _columns(rows: Frame) -> dict[Any, pd.Series]:
    frame = rows.to_pandas() if hasattr(rows, "to_pandas") else pd.DataFrame(rows)
    return {
        name: pd.Series(np.asarray(own)) if isinstance(own.dtype, pd.CategoricalDtype) else own
        for name, own in frame.items()
    }


def _cells(column: pd.Series) -> list[Any]:
    """Plain values in full precision, with None for missing ones."""
    cells: list[Any] = column.tolist()
    for i in np.flatnonzero(column.isna()):
        cells[i] = None
    return cells


def _plain(cell: Any) -> Any:
    if hasattr(cell, "isoformat"):
        return cell.isoformat()
    return cell.item() if isinstance(cell, np.generic) else float(cell)


def _tensor(wanted: dict[str, Any], cells: list[Any], shape: list[int]) -> dict[str, Any]:
    datatype, tensor = wanted["datatype"], {"name": wanted["name"], "shape": shape}
    cast = {"BY": _text, "BO": bool, "FP": float}.get(datatype[:2], _whole)
    if datatype == "BYTES":
        tensor["parameters"] = wanted.get("parameters") or {"content_type": "str"}
    return tensor | {"datatype": datatype, "data": [c if c is None else cast(c) for c in cells]}


def _text(cell: Any) -> str:
    return str(cell.isoformat() if hasattr(cell, "isoformat") else cell)


def _whole(cell: Any) -> int:
    if cell != int(cell):
        raise ValueError("it takes whole numbers in a column that holds fractions")
    return int(cell)


def _array(tensor: dict[str, Any]) -> Any:
    dtype = {"BY": object, "BO": bool, "FP": float}.get(tensor["datatype"][:2], int)
    return np.array(tensor["data"], dtype).reshape(tensor["shape"])
