"""The public `Explainer`, which joins the packages below it."""

from counterfoil.explainer.explainer import Explainer

__all__ = ["Explainer"]
