"""Result objects, and their text, JSON, HTML and plots."""

from counterfoil.results.batch import Batch
from counterfoil.results.case import Case, Context, Request
from counterfoil.results.explanation import Explanation, Relaxation
from counterfoil.results.parts import Change, Option, Step
from counterfoil.results.summary import Summary
from counterfoil.results.what_if import WhatIf

__all__ = [
    "Batch",
    "Case",
    "Change",
    "Context",
    "Explanation",
    "Option",
    "Relaxation",
    "Request",
    "Step",
    "Summary",
    "WhatIf",
]
