"""Why a foil has each of its changes."""

from collections.abc import Collection, Sequence

import numpy as np

from counterfoil._arrays import Floats, Ints
from counterfoil._jit import Parts, jit_each
from counterfoil.density.companions import callers
from counterfoil.moves.legal import Moves, apply
from counterfoil.search.findings import Purpose, Role
from counterfoil.search.problem import Problem
from counterfoil.search.rating import Rating, is_as_safe
from counterfoil.search.validity import against_trend
from counterfoil.table import changed


def reverts(moves: Sequence[Moves], foils: Floats, made: Sequence[list[int]]) -> Parts:
    """Each foil with each of its choices taken back alone, and last as it is."""
    counts = [len(own) + 1 for own in made]
    rows = Parts(foils.repeat(counts, axis=0), counts)
    _take_back(moves, Parts(np.array([j for own in made for j in own], int), map(len, made)), rows)
    return rows


@jit_each
def _take_back(moves: Moves, made: Ints, rows: Floats) -> None:
    for i in range(len(made)):
        rows[i, made[i]] = moves.fact[made[i]]
        apply(moves, rows[i])


def feasible(problem: Problem, rows: Floats) -> Floats:
    """Without one action, another may overdraw a feature. The model need not take such a value."""
    moves, effects = problem.moves, problem.constraints.choices.effects
    if not effects:
        return rows
    rows, at = rows.copy(), sorted({j for moved in effects.values() for j in moved})
    rows[:, at] = rows[:, at].clip(
        np.fmin(moves.low, moves.fact)[at], np.fmax(moves.high, moves.fact)[at]
    )
    return rows


def purposes(problem: Problem, made: list[int], rows: Floats, rating: Rating) -> dict[int, Purpose]:
    """By the choice's column, given a foil's `reverts` and their rating."""
    found = needed(problem, made, rows, rating)
    spare = [j for j in made if j not in found]
    partners = {} if problem.query.is_verbatim else companions(problem, rows[-1], spare)
    return found | {j: Purpose(Role.ACCOMPANYING, partners.get(j)) for j in spare}


def needed(problem: Problem, made: list[int], rows: Floats, rating: Rating) -> dict[int, Purpose]:
    """The choices that the outcome, its margin or a rule needs."""
    found, against = {}, against_trend(problem.moves, problem.trends, rows[-1]).tolist()
    margins, leads, plain_margins, risks = (part.tolist() for part in rating)
    for i, j in enumerate(made):
        against[j] &= leads[i] <= leads[-1]  # or it only undoes an overshoot, as it should
        if plain_margins[i] <= 0:
            found[j] = Purpose(Role.DECISIVE, against_trend=against[j])
        elif tie := _tie(problem, rows[i]):
            found[j] = tie
        elif margins[-1] > 0 and not is_as_safe(margins[i], risks[i], risks[-1]):
            found[j] = Purpose(Role.MARGIN, against_trend=against[j])
    if sizes := [(leads[i], j) for i, j in enumerate(made) if j in found]:
        # Many small changes may each be less than the margin. Then the largest counts as decisive.
        _, most = min(sizes)
        if Role.DECISIVE not in (purpose.role for purpose in found.values()):
            found[most] = Purpose(Role.DECISIVE, against_trend=against[most])
    return found


def companions(problem: Problem, foil: Floats, spare: Collection[int]) -> dict[int, int]:
    """For each spare change that another change calls for, that other one."""
    if not spare:
        return {}
    subjects, count = problem.moves.subjects.tolist(), problem.moves.features
    called = {subjects[j]: j for j in spare if subjects[j] >= 0 and problem.matters[subjects[j]]}
    moved = np.flatnonzero(changed(foil, problem.fact)[:count]).tolist()
    if not (called and (others := [j for j in moved if j not in called])):
        return {}
    found = callers(problem.objective.scorer, foil, others, [*called])
    return {called[j]: partner for j, partner in found.items()}


def _tie(problem: Problem, reverted: Floats) -> Purpose | None:
    """The rule, or the limit on what follows, that the foil would break without the change."""
    constraints, moves = problem.constraints, problem.moves
    if not len(moves.program.rule):
        return None
    beyond, broken, _ = constraints.violations(moves, reverted)
    if not (beyond or broken):
        return None
    tied = constraints.inputs(broken[0] if broken else beyond[0])
    moved = np.flatnonzero(changed(reverted, moves.fact)[: moves.features]).tolist()
    partner = next((j for j in moved if j in tied), None)
    return Purpose(Role.ACCOMPANYING, partner, broken[0] if broken else "")
