"""CatBoost's models, from `catboost.train` or from its estimators."""

from typing import Any

from counterfoil._arrays import Frame
from counterfoil.model.adapters.base import Adapter, comes_from, own_classes


class CatBoost(Adapter):
    """A model is a classifier if it has classes, whichever Python class holds it."""

    @staticmethod
    def accepts(model: Any) -> bool:
        return hasattr(model, "predict") and comes_from(model, "catboost")

    def scores(self, rows: Frame) -> Any:
        if self.classes is None:
            return self.model.predict(rows)
        if hasattr(self.model, "predict_proba"):
            return self.model.predict_proba(rows)
        return self.model.predict(rows, prediction_type="Probability")

    def labels(self, rows: Frame) -> Any:
        if hasattr(self.model, "predict_proba"):
            return self.model.predict(rows)
        return self.model.predict(rows, prediction_type="Class")

    def _inspect(self) -> None:
        names = self.feature_names = self.model.feature_names_
        self.classes = own_classes(self.model)
        self.decides = self.classes is not None
        self.gives = "probability" if self.decides else "number"
        self.verbatim = [names[j] for j in self.model.get_cat_feature_indices()]
