"""The contract of a search method. `counterfoil.testing.check_method` checks it.

A method takes a `Problem` and returns a `Proposal`. Its rows are then rounded and pruned, so that
no real person's values get out. A method with the attribute `verbatim = True` opts out of that and
of `durability`: its rows are only brought within the limits.
"""

from collections.abc import Callable, Generator
from typing import NamedTuple, TypeAlias

import numpy as np

from counterfoil._arrays import Floats
from counterfoil.errors import SettingsError
from counterfoil.search.candidates import Candidates
from counterfoil.search.findings import Trace
from counterfoil.search.lockstep import Asking
from counterfoil.search.problem import Problem


class Proposal(NamedTuple):
    """What a method returns. Its rows need not be valid, legal or round.

    Attributes:
        rows: Rows of the matrix, best first.
        costs: What each row costs by the method's own measure. A result reports this only
            for a method that is `verbatim`.
        trace: The steps of a (1+1) optimiser.
        exhaustive: The method has tried every legal row that could beat these. Without a valid
            one, the result is then "impossible" rather than "not_found".
        candidates: The rows that the model has answered, which finishing need not ask again.
        resume: Adds more `candidates`. It is run once if finishing has to reject the best ones.
    """

    rows: Floats
    costs: Floats
    trace: Trace | None = None
    exhaustive: bool = False
    candidates: Candidates | None = None
    resume: Callable[[], Asking[None]] | None = None


Method: TypeAlias = Callable[[Problem], Asking[Proposal] | Proposal]
"""A function from a `Problem` to a `Proposal`. It is a generator if it asks the model."""


def propose(method: Method, problem: Problem) -> Asking[Proposal]:
    """Run a method, which is a generator only if it asks the model."""
    search = method(problem)
    proposal = (yield from search) if isinstance(search, Generator) else search
    width = len(problem.fact)
    if not isinstance(proposal, Proposal) or np.shape(proposal.rows) != (
        len(proposal.costs),
        width,
    ):
        raise SettingsError(
            f"A search must return Proposal(rows, costs), with {width} columns and a cost for "
            "each row."
        )
    return proposal
