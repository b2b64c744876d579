"""Proofs: that there is no foil, or that none is cheaper. They need a model that can be read.

verdicts   The questions that the search asks here.
encoding   One fact's question as a mixed-integer programme, from these parts:
cells      A column's legal values, in stretches that the model treats alike.
leaves     The trees, cut down to the leaves within reach.
formulas   Rules, prices and all that follows from choices.
programme  Variables and inequalities, for SciPy's solver.
levers     The question of the cheapest row in plain arrays, for:
branching  A compiled branch and bound, which spares most optima the solver.

What cannot be encoded is left free. So a programme without a solution proves that there is no foil,
while a solution is only a candidate, which the model and the rules still have to accept.
"""

from counterfoil.search.exact.verdicts import Verdict, cheapest, is_hopeless, settle

__all__ = ["Verdict", "cheapest", "is_hopeless", "settle"]
