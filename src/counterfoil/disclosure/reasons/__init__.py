"""Each decision's principal reasons: what counted most, and how to put it."""

from counterfoil.disclosure.reasons.ranking import (
    ProtectedReasonWarning,
    Reason,
    ReasonFinder,
    Ways,
)
from counterfoil.disclosure.reasons.statements import Statements

__all__ = ["ProtectedReasonWarning", "Reason", "ReasonFinder", "Statements", "Ways"]
