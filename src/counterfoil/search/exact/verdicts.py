"""Whether there is a foil at all, and which one is the cheapest."""

from contextlib import suppress
from math import inf
from typing import NamedTuple

from counterfoil._arrays import Floats
from counterfoil.errors import ModelError
from counterfoil.model import ModelUnavailableError
from counterfoil.moves import Moves
from counterfoil.moves.enumeration import fine_values
from counterfoil.search.exact.cells import Cells
from counterfoil.search.exact.encoding import Encoding, Question, UnreadableError
from counterfoil.search.exact.levers import Separable
from counterfoil.search.problem import Problem

# The work that one programme may take: splits that are open, and branchings of the solver.
_SPLITS, _NODES = 12_000, 2_000
_SPLITS_FOR_OPTIMUM, _NODES_FOR_OPTIMUM = 3_000, 200
_PRECISION = 1e3  # times the cost, as the solver stops a millionth short of the optimum
_CLEAR = 4.0  # tolerances by which a foil must win, as a tie may go either way


class Verdict(NamedTuple):
    rows: list[Floats]  # of choices that may well be foils
    bound: float = 0.0  # no foil costs less; infinite if there is none


def is_hopeless(problem: Problem) -> bool:
    """Whether the trees' best leaves and the best parts together miss the goal."""
    with suppress(UnreadableError):
        question = _question(problem, problem.constraints.widely(problem.fact))
        return all(own.is_hopeless for own in _encodings(problem, question))
    return False


def settle(problem: Problem) -> Verdict:
    """Rows that get the outcome, or a proof that no legal row does, or neither."""
    constraints = problem.constraints
    with suppress(UnreadableError):
        question = _question(problem, constraints.widely(problem.fact))
        if (verdict := _solve(problem, question, 0.0)).bound == inf or not verdict.rows:
            return verdict
        question = _question(problem, constraints.around(problem.fact))
        return Verdict(
            _solve(problem, question, _CLEAR * question.view.tolerance).rows + verdict.rows
        )
    return Verdict([])


def cheapest(problem: Problem, most: float) -> Verdict:
    """The cheapest row with round values, given a foil that costs the `most`.

    The solver takes over where branching does not apply, or runs out of work.
    """
    moves, listed = problem.constraints.around(problem.fact), {}
    for k, values in fine_values(problem.constraints, moves).items():
        values = values[problem.objective.of_choice(k, values) <= most * (1 + 1e-9)]
        if len((cells := Cells.of_values(values, moves.fact[k])).low) > 1:
            listed[k] = cells._replace(costs=problem.objective.of_choice(k, cells.low))
    rows: list[Floats] = []
    with suppress(UnreadableError):
        question = _question(problem, moves, listed)
        rows, most, is_proved = _branch(problem, question, most)
        if is_proved:
            return Verdict(rows, most)
        verdict = _solve(problem, question, problem.validity.least_lead, most)
        return Verdict(verdict.rows + rows, min(max(verdict.bound, 0.0), most))
    return Verdict(rows)


def _branch(problem: Problem, question: Question, most: float) -> tuple[list[Floats], float, bool]:
    """Rows that cost less than the `most`, the least cost, and whether that is proved."""
    if not (separable := Separable.of(question)):
        return [], most, False
    rows, is_proved = [], True
    for conditions in question.view.conditions(problem.validity.goal, problem.validity.least_lead):
        row, most, is_done = separable.search(conditions, most, problem.deadline)
        rows += [] if row is None else [row]
        is_proved &= is_done
    return rows, most, is_proved


def _question(problem: Problem, moves: Moves, listed: dict[int, Cells] | None = None) -> Question:
    try:
        if (view := problem.view) is None:
            raise UnreadableError
        return Question(view, problem.constraints, moves, listed)
    except ModelUnavailableError:
        raise
    except ModelError:  # its preparation refuses a legal value
        raise UnreadableError from None


def _encodings(problem: Problem, question: Question, lead: float = 0.0) -> list[Encoding]:
    """One for each class that would do."""
    return [
        Encoding(question, own) for own in question.view.conditions(problem.validity.goal, lead)
    ]


def _solve(problem: Problem, question: Question, lead: float, most: float | None = None) -> Verdict:
    rows, bound = [], inf
    for encoding in _encodings(problem, question, lead):
        if encoding.is_hopeless:
            continue
        if most is None:
            solution = encoding.programme(_SPLITS)[0].solve(_NODES, problem.deadline)
        else:
            programme, cost = encoding.programme(_SPLITS_FOR_OPTIMUM)
            programme.require(cost, high=most * (1 + 1e-9))
            solution = programme.solve(_NODES_FOR_OPTIMUM, problem.deadline, cost * _PRECISION)
            solution = solution._replace(bound=solution.bound / _PRECISION)
        rows += [] if solution.values is None else [encoding.row(solution.values)]
        bound = min(bound, solution.bound)
    return Verdict(rows, bound)
