"""Tests explanations: the proxy measures and the user study of Förster et al."""

from counterfoil.evaluation.report import Evaluation
from counterfoil.evaluation.run import USUAL_METHODS, evaluate

__all__ = ["USUAL_METHODS", "Evaluation", "evaluate"]
