"""What a plugged-in search returns, and the checks that make a result of it."""

from collections.abc import Callable, Generator
from typing import NamedTuple, TypeAlias

import numpy as np

from counterfoil._arrays import Floats
from counterfoil.errors import SettingsError
from counterfoil.search.findings import Trace
from counterfoil.search.job import Job, Outcome
from counterfoil.search.lockstep import Asking
from counterfoil.search.papers.mutation import Mutation
from counterfoil.search.steps import plan
from counterfoil.table import changed


class Proposal(NamedTuple):
    """Rows of the matrix, best first, and what each costs. They need not be valid or legal."""

    rows: Floats
    costs: Floats
    trace: Trace | None = None


Method: TypeAlias = Callable[[Job], Asking[Proposal]]


def conclude(method: Method, job: Job) -> Asking[Outcome]:
    """Run a search, and keep the first n of its rows that are legal, distinct and valid."""
    search = method(job)
    proposal = (yield from search) if isinstance(search, Generator) else search
    is_proposal = isinstance(proposal, Proposal)
    if not is_proposal or np.shape(proposal.rows) != (len(proposal.costs), len(job.fact)):
        raise SettingsError(
            f"A search must return Proposal(rows, costs), with {len(job.fact)} columns and a cost "
            "for each row."
        )
    mutation, timed_out = Mutation(job), job.is_late
    rows = mutation.confined(np.array(proposal.rows, float, order="C"))
    usable = mutation.settled(rows, changed(rows, job.fact)) & changed(rows, job.fact).any(axis=1)
    rows, costs = rows[usable], np.asarray(proposal.costs, float)[usable]
    if not len(rows):
        return Outcome([], None, False, timed_out, proposal.trace)
    margins, _ = yield from job.rate(rows)
    paths: dict[bytes, tuple[Floats, float]] = {}
    for row, cost in zip(rows[margins > 0], costs[margins > 0], strict=True):
        if len(paths) < job.n and (steps := plan(job, row)) is not None:
            paths.setdefault(row.tobytes(), (steps, float(cost)))
    is_nearer = job.goal.rate(job.answers)[0][0] < margins.max() <= 0
    miss = rows[margins.argmax()] if is_nearer else None
    return Outcome(list(paths.values()), miss, False, timed_out, proposal.trace)
