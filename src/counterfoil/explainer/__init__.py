"""The public `Explainer`, which joins the packages below it."""

from counterfoil.explainer.explainer import Explainer
from counterfoil.explainer.rivals import retrained

__all__ = ["Explainer", "retrained"]
