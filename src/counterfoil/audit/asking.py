"""Asks the user's own model about variations of many facts at once."""

from collections.abc import Mapping, Sequence

import numpy as np

from counterfoil._arrays import Flags, Floats
from counterfoil.search import Engine, Finding
from counterfoil.table import Records


def reach_goal(
    engine: Engine, facts: Records, findings: Sequence[Finding], rows: Mapping[int, Floats]
) -> dict[int, Flags]:
    """For some facts by position, which of their `rows` get the outcome that the fact wants."""
    counts = [len(own) for own in rows.values()]
    if not sum(counts):
        return {i: np.zeros(0, bool) for i in rows}
    answers = engine.oracle.exact(facts)(np.vstack([*rows.values()]), np.repeat([*rows], counts))
    return {
        i: findings[i].goal.is_met(answers.take(slice(end - count, end)))
        for i, count, end in zip(rows, counts, np.cumsum(counts), strict=True)
    }
