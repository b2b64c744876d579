"""One adapter for each library, which reads what a fitted model says about itself.

Libraries are told by the modules of a model's classes, so none is imported to find out.
"""

from typing import Any

from counterfoil.model.adapters.base import Adapter, Function, Gives
from counterfoil.model.adapters.catboost import CatBoost
from counterfoil.model.adapters.keras import Keras
from counterfoil.model.adapters.lightgbm import LightGBM
from counterfoil.model.adapters.mlflow import Pyfunc
from counterfoil.model.adapters.onnx import Onnx
from counterfoil.model.adapters.servers import MlflowServer, OpenInferenceServer
from counterfoil.model.adapters.sklearn import Estimator, Forest, Pipeline, is_search
from counterfoil.model.adapters.statsmodels import Statsmodels
from counterfoil.model.adapters.torch import Torch
from counterfoil.model.adapters.xgboost import XGBoost

__all__ = ["Adapter", "Function", "Gives", "Pipeline", "adapt"]

# The first that accepts a model is used. Keras precedes PyTorch, whose modules it may be made of.
_ADAPTERS: tuple[type[Adapter], ...] = (
    Pipeline,
    XGBoost,
    LightGBM,
    CatBoost,
    Statsmodels,
    Onnx,
    Keras,
    Torch,
    Pyfunc,
    MlflowServer,
    OpenInferenceServer,
    Forest,
    Estimator,
    Function,
)


def adapt(model: Any) -> Adapter | None:
    """The adapter for a model's library, or None for what is no model."""
    if isinstance(model, type):
        return None
    if is_search(model):
        return adapt(model.best_estimator_)
    return next((adapter(model, adapt) for adapter in _ADAPTERS if adapter.accepts(model)), None)
