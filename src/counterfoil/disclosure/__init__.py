"""Attributions and data minimisation: what sharing each fact about a person does."""

from counterfoil.disclosure.attribution import Reason
from counterfoil.disclosure.foils import PrivateExplanation
from counterfoil.disclosure.interview import Interview
from counterfoil.disclosure.minimum import Minimum
from counterfoil.disclosure.sharing import Scenario, Sharing
from counterfoil.disclosure.withholding import Withholding

__all__ = [
    "Interview",
    "Minimum",
    "PrivateExplanation",
    "Reason",
    "Scenario",
    "Sharing",
    "Withholding",
]
