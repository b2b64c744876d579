"""Loads a model from a file or a module."""

import re
import sys
from functools import partial, reduce
from importlib import import_module
from importlib.util import module_from_spec, spec_from_file_location
from os import PathLike
from pathlib import Path
from typing import Any

from counterfoil._extras import require
from counterfoil.errors import CounterfoilError, ModelError, cause, suggest
from counterfoil.files.mlflow import load_folder
from counterfoil.model.adapters.onnx import OnnxFile
from counterfoil.model.remote import RemoteModel, is_address

# Beside what skops trusts by itself: the insides of the usual models, and of tuning them.
_TRUSTED = re.compile(
    r"""
    collections\.OrderedDict | functools\.partial | numpy\.(dtype|mean)
    | lightgbm\.(basic\.Booster | sklearn\.LGBM(Classifier|Regressor))
    | xgboost\.(core\.Booster | sklearn\.XGB(RF)?(Classifier|Regressor))
    | scipy\.interpolate\._bsplines\.BSpline
    | scipy\._(lib|external)\.array_api_compat\.numpy\._aliases\.asarray
    | sklearn\.(
        calibration\._(CalibratedClassifier|SigmoidCalibration|TemperatureScaling)
        | cluster\._(bisect_k_means\._BisectingTree|kmeans\._kmeans_single_(lloyd|elkan))
        | compose\._column_transformer\.(make_column_selector|_RemainderColsList)
        | ensemble\._hist_gradient_boosting\.(predictor\.TreePredictor|binning\._BinMapper)
        | feature_selection\._mutual_info\.mutual_info_(classif|regression)
        | feature_selection\._univariate_selection\.(chi2|f_classif|[fr]_regression)
        | gaussian_process\.(_gpc\._BinaryGaussianProcessClassifierLaplace|kernels\.[A-Z]\w+)
        | _loss\.(_?loss|link)\.[A-Z]\w+
        | metrics\._(classification|ranking|regression)\.[a-z]\w+_(score|error|loss)
        | metrics\._dist_metrics\.\w+Distance(32|64)?
        | metrics\._scorer\._(Curve|Multimetric|Passthrough)?Scorer
        | model_selection\._split\.\w*(KFold|Split)
        | multiclass\._ConstantPredictor
        | neighbors\._(kd_tree\.KDTree|ball_tree\.BallTree)
        | neural_network\._stochastic_optimizers\.(Adam|SGD)Optimizer
        | tree\._tree\.Tree
        | utils\._bunch\.Bunch
        | utils\._metadata_requests\.(Method)?MetadataRequest
        | utils\.validation\.check_array
    )
    """,
    re.VERBOSE,
)
_FORMS = (
    "Give file.py:name, module:name, a server's address, an MLflow folder, or a file ending in "
    ".skops, .onnx, .txt (LightGBM), .json or .ubj (XGBoost), .cbm (CatBoost), .pkl or .joblib."
)


def load_model(source: str | PathLike[str], *, allow_pickle: bool = False) -> Any:
    """The model at `file.py:name` or `module:name`, or in a file whose ending tells its format.

    Args:
        source: The model's name, a server's address, an MLflow folder, or a file: `.skops`,
            `.onnx`, `.txt` or `.lgb` (LightGBM), `.json` or `.ubj` (XGBoost), `.cbm` (CatBoost),
            `.pkl`, `.pickle` or `.joblib`.
        allow_pickle: Whether to open a file that can run any code: a pickle, a skops file
            with unusual types, or an MLflow model with code of its own.

    Returns:
        A model for `Explainer`.

    Raises:
        ModelError: If it cannot be found or opened, or needs `allow_pickle`.
    """
    if is_address(source):
        return RemoteModel.at(str(source))
    path, (home, _, name) = Path(source), str(source).rpartition(":")
    try:
        if path.is_dir():
            return load_folder(path, allow_pickle, partial(_stored, allow_pickle=allow_pickle))
        if not path.is_file() and home and all(map(str.isidentifier, name.split("."))):
            return _named(home, name)
        if not path.is_file():
            raise ModelError(f"There is no model file {source}. {_FORMS}")
        return _stored(path, path.suffix, allow_pickle)
    except CounterfoilError:
        raise
    except Exception as error:  # the user's own code, or another library's
        raise ModelError(f"Cannot load the model {source} ({cause(error)}).") from error


def _named(home: str, name: str) -> Any:
    is_file = home.endswith(".py")
    folder = str(Path(home).resolve().parent if is_file else Path.cwd())
    if folder not in sys.path:  # for its own imports, and for workers to find it
        sys.path.append(folder)
    if is_file:
        spec = spec_from_file_location(Path(home).stem, home)
        assert spec and spec.loader
        module = module_from_spec(spec)
        sys.modules.setdefault(spec.name, module)
        spec.loader.exec_module(module)
    else:
        module = import_module(home)
    if not hasattr(module, name.partition(".")[0]):
        public = [own for own in vars(module) if not own.startswith("_")]
        raise ModelError(f"{home} has no {name!r}. {suggest(name, public)}")
    return reduce(getattr, name.split("."), module)


def _stored(path: Path, ending: str, allow_pickle: bool) -> Any:
    match ending.lower():
        case ".skops":
            skops = require("skops.io", "models")
            types = skops.get_untrusted_types(file=path)
            if not allow_pickle and (odd := [t for t in types if not _TRUSTED.fullmatch(t)]):
                raise ModelError(
                    f"{path} holds {', '.join(odd[:5])}, which could run any code. If you trust "
                    "the file, add --allow-pickle."
                )
            return skops.load(path, trusted=types)
        case ".onnx":
            return OnnxFile(path.read_bytes())
        case ".txt" | ".lgb":
            return import_module("lightgbm").Booster(model_file=path)
        case ".json" | ".ubj":
            return import_module("xgboost").Booster(model_file=path)
        case ".cbm":
            catboost = import_module("catboost")
            has_classes = len(catboost.CatBoost().load_model(str(path)).classes_)
            kind = catboost.CatBoostClassifier if has_classes else catboost.CatBoostRegressor
            return kind().load_model(str(path))
        case ".pkl" | ".pickle" | ".joblib":
            if not allow_pickle:
                raise ModelError(
                    f"{path} is a pickle, and opening one can run any code. If you trust the "
                    "file, add --allow-pickle."
                )
            return import_module("joblib").load(path)
        case ".py":
            raise ModelError(f"Name the model inside the file, as in {path}:model.")
    raise ModelError(f"Cannot tell the format of {path}. {_FORMS}")
