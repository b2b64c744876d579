"""From the answers of the model and its rivals to how valid each row is."""

from typing import NamedTuple

import numpy as np

from counterfoil._arrays import Floats, Ints
from counterfoil._jit import jit
from counterfoil.model.targets import Goal, rate_all
from counterfoil.moves import Moves
from counterfoil.search.additive import read
from counterfoil.search.durability import Guide, doubts
from counterfoil.search.margin import Margin, needed_lead, risk_at

_SLIGHT = 0.02  # a change that takes less off the risk is not there for safety


class Rating(NamedTuple):
    margins: Floats  # positive for a valid row
    leads: Floats  # the margin over what stands in the fact's way alone
    plain_margins: Floats  # positive if the row as it is gets the outcome from the model
    risks: Floats  # the share by which a valid row counts as dearer, as it may not last

    @property
    def shares(self) -> Floats:
        """How much of the margin that it needs each row has: from 0 without the outcome to 1."""
        has = np.maximum(self.plain_margins, 0)
        return np.asarray(has / (has - np.minimum(self.margins, -1e-300)))


def is_as_safe(margin: float, risk: float, than: float) -> bool:
    """Whether a row is valid, and hardly riskier than another."""
    return margin > 0 and risk < than + _SLIGHT


@jit
def judge(
    goal: Goal,
    guide: Guide,
    margin: Margin,
    moves: Moves,
    rows: Floats,
    scores: Floats,
    logits: Floats,
    decided: Ints,
    rivals: Floats,
    rating: Floats,
) -> None:
    """Fill in a `Rating`. `rivals` has the margins and the leads that each of them gives."""
    margins, leads, plain_margins, risks = rating[0], rating[1], rating[2], rating[3]
    rate_all(goal, scores, logits, decided, plain_margins, leads)
    surrogate, contrast, at_fact = guide.surrogate, guide.contrast, 0.0
    for j in range(moves.features if margin.distrust else 0):
        at_fact += read(surrogate.knots, surrogate.heights, j, moves.fact[j])
    for i in range(len(rows)):
        lead = spare = leads[i]
        if margin.distrust:
            gain = logits[i, contrast.wanted] - logits[i, contrast.other] - at_fact
            residual, dips = doubts(guide, moves, rows[i], gain)
            spare = lead - needed_lead(margin, residual)
            for k in range(len(rivals)):  # the mean of all versions tells best how the next will be
                spare += (rivals[k, 1, i] - margin.base - spare) / (k + 2)
            lead = min(spare, lead - dips)
        least = plain_margins[i]
        for k in range(len(rivals)):
            least, lead = min(least, rivals[k, 0, i]), min(lead, rivals[k, 1, i])
        leads[i] = np.float32(lead)  # round-off must not steer the search
        margins[i] = leads[i] if leads[i] < least else least
        risks[i] = risk_at(margin, float(np.float32(min(spare, plain_margins[i]))))
