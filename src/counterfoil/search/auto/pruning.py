"""The last check of the chosen rows: no change is needless or too large, no option a repeat."""

from itertools import count
from operator import itemgetter

import numpy as np

from counterfoil._arrays import Floats
from counterfoil.moves.kinds import kinds, repeats
from counterfoil.search.auto.run import Run
from counterfoil.search.auto.sweeps import SHARES, revert_many, reverts
from counterfoil.search.lockstep import Asking
from counterfoil.search.steps import plan

_POLISHES = 2  # calls of the model that may go into making the numbers smaller
_MANY = 4  # changes that can each be spared


def prune(run: Run) -> Asking[list[tuple[Floats, float]]]:
    """The steps and the cost of each foil, the cheapest first."""
    turns = count()
    known: dict[int, dict[int, int]] = {}  # the reverts of each row that was ever chosen
    while True:
        polish = next(turns) < _POLISHES and not run.is_late()
        chosen = run.state.shortlist.chosen()
        new = {i: _reverts(run, i, polish) for i in chosen if i not in known}
        known |= new
        yield from run.ask(whole=True)  # their positions are kept, and their answers read
        for i, without in new.items():
            _thin(run, i, without)
        yield from run.ask()
        if chosen != run.state.shortlist.chosen():
            continue
        if redundant := _redundant(run, chosen, [known[i] for i in chosen]):
            run.reject(redundant)
            continue
        archive = run.state.archive
        paths = {i: steps for i in chosen if (steps := plan(run.job, archive.rows[i])) is not None}
        if len(paths) == len(chosen):
            found = ((steps, float(archive.costs[i])) for i, steps in paths.items())
            return sorted(found, key=itemgetter(1))
        run.reject([i for i in chosen if i not in paths])


def _reverts(run: Run, parent: int, polish: bool) -> dict[int, int]:
    """By feature, the row of the archive that is `parent` with that change taken back."""
    positions = np.empty(len(run.job.fact), np.int64)
    reverts(run.with_room((2 + len(SHARES)) * len(positions)), parent, polish, positions)
    return {j: k for j, k in enumerate(positions.tolist()) if k >= 0}


def _thin(run: Run, parent: int, without: dict[int, int]) -> None:
    """Take back ever more spare changes at once, or each one would cost a call of the model."""
    margins = run.state.archive.margins
    spare = [j for j, k in without.items() if margins[k] > 0]
    if len(spare) >= _MANY:
        spare.sort(key=lambda j: -margins[without[j]])
        revert_many(run.with_room(len(spare)), parent, np.array(spare))


def _redundant(run: Run, chosen: list[int], reverted: list[dict[int, int]]) -> list[int]:
    """A chosen row that has a needless change or repeats an option, and all rows like it."""
    archive, moves = run.state.archive, run.job.problem.moves
    is_varied = run.state.shortlist.diversity > 0
    options = kinds(moves, archive.rows[chosen])
    for place, (i, without) in enumerate(zip(chosen, reverted, strict=True)):
        spare = [j for j, k in without.items() if archive.margins[k] > 0]
        if run.job.problem.gauge.loners[spare].any():
            return [i]  # it would only pull an unrelated value towards the average
        option = options[place]
        option[spare] = 0  # an option is its decisive changes
        is_needless = any(archive.costs[without[j]] <= archive.costs[i] for j in spare)
        is_repeat = is_varied and place > 0 and (options[:place] == option).all(axis=1).any()
        if not (is_needless or is_repeat):
            continue
        alike = repeats(moves, archive.rows[: run.asked], option) & (is_varied and option.any())
        alike[chosen[:place]], alike[i] = False, True
        return np.flatnonzero(alike).tolist()
    return []
