"""Opens the folder of an MLflow model."""

import json
from collections.abc import Callable
from pathlib import Path
from typing import Any

from counterfoil._extras import require
from counterfoil.errors import ModelError
from counterfoil.model.adapters.mlflow import Signed

MANIFEST = "MLmodel"
# For the flavours that are one file of a library's own: the key that names it, and its format.
_FLAVOURS = {
    "sklearn": ("pickled_model", None),
    "xgboost": ("data", ".ubj"),
    "lightgbm": ("data", None),
    "catboost": ("data", ".cbm"),
    "onnx": ("data", None),
}


def load_folder(folder: Path, allow_pickle: bool, load_file: Callable[[Path, str], Any]) -> Any:
    """The model in a folder. `load_file` opens a file in the format of a given ending.

    A library's own file is opened without MLflow, and so runs no code unless it is a pickle.
    """
    if not (folder / MANIFEST).is_file():
        raise ModelError(f"{folder} is a folder without the file {MANIFEST}, so no MLflow model.")
    manifest = require("yaml", "models").safe_load((folder / MANIFEST).read_bytes())
    flavours = manifest["flavors"]
    loader = flavours.get("python_function", {}).get("loader_module")
    for name, (key, ending) in _FLAVOURS.items():
        flavour = flavours.get(name)
        if flavour and not flavour.get("code") and loader in (None, f"mlflow.{name}"):
            path = folder / flavour[key]
            if not path.resolve().is_relative_to(folder.resolve()):
                raise ModelError(f"{folder / MANIFEST} names a file outside its folder.")
            if not (
                name == "onnx" and len(list(folder.glob(f"{path.name}?*")))
            ):  # with weights apart
                return Signed(load_file(path, ending or path.suffix), _columns(manifest))
    if not allow_pickle:
        raise ModelError(
            f"Opening the MLflow model {folder} runs its code. If you trust it, add --allow-pickle."
        )
    return require("mlflow.pyfunc", "mlflow").load_model(str(folder.resolve()))


def _columns(manifest: dict[str, Any]) -> list[str] | None:
    inputs = json.loads((manifest.get("signature") or {}).get("inputs") or "[]")
    is_named = all("name" in column and column["type"] != "tensor" for column in inputs)
    return [str(column["name"]) for column in inputs] if is_named else None
