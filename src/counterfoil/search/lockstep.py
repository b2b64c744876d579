"""Many searches share each call of the model.

A search is written for one fact, as a generator: it yields rows and is sent the model's answers.
It cannot tell whether it runs alone, so its result does not depend on the batch.
"""

from collections.abc import Callable, Generator, Sequence
from typing import Any, NamedTuple, TypeAlias, TypeVar

import numpy as np

from counterfoil import _collector
from counterfoil._arrays import Floats, Ints
from counterfoil.model import Answers

_CELLS_PER_CALL = 8_000_000  # bounds the memory; the other searches wait for the next call


class Call(NamedTuple):
    """Rows for the model."""

    rows: Floats
    fact_index: int | Ints  # the fact that they vary, or that each of them varies
    exact: bool  # only the user's own model may answer, and no shortcut


Result = TypeVar("Result")
Asking: TypeAlias = Generator[Call, list[Answers], Result]  # the model's answers, then its rivals'


def together(searches: Sequence[Asking[Any]]) -> Asking[list[Any]]:
    """Several searches as one, whose calls join theirs.

    An exact call is the dearer kind, so it waits until no search has a quick one to make.
    """
    results: list[Any] = [None] * len(searches)
    replies: dict[int, Any] = dict.fromkeys(range(len(searches)))
    quick: dict[int, Call] = {}
    exact: dict[int, Call] = {}
    while True:
        cells = 0
        for i in list(replies):
            try:
                call = searches[i].send(replies.pop(i))
            except StopIteration as end:
                results[i] = end.value
                continue
            (exact if call.exact else quick)[i] = call
            if (cells := cells + call.rows.size) > _CELLS_PER_CALL:
                break
        if not (calls := quick or exact):
            return results
        answers, start = (yield _joined(list(calls.values()))), 0
        for i, call in calls.items():
            own = slice(start, start := start + len(call.rows))
            replies[i] = [each.take(own) for each in answers]
        calls.clear()


def drive(search: Asking[Result], ask: Callable[[Call], list[Answers]]) -> Result:
    """Give a search its answers until it ends."""
    answers = None
    while True:
        try:
            with _collector.paused():  # the model's own code runs as usual
                call = search.send(answers)  # type: ignore[arg-type]
        except StopIteration as end:
            return end.value  # type: ignore[no-any-return]
        answers = ask(call)


def until(search: Asking[Result], is_needless: Callable[[int], bool]) -> Asking[Result | None]:
    """A search that gives up, with None, once it is not worth going on after so many calls."""
    answers, calls = None, 0
    while True:
        try:
            call = search.send(answers)  # type: ignore[arg-type]
        except StopIteration as end:
            return end.value  # type: ignore[no-any-return]
        if is_needless(calls):
            return None
        answers, calls = (yield call), calls + 1


def _joined(calls: list[Call]) -> Call:
    if len(calls) == 1:
        return calls[0]
    rows, facts, kinds = zip(*calls, strict=True)
    if set(map(type, facts)) != {int}:
        owners: int | Ints = np.concatenate([*map(np.full, map(len, rows), facts)])
    else:
        owners = facts[0] if len(set(facts)) == 1 else np.repeat(facts, [*map(len, rows)])
    return Call(np.concatenate(rows), owners, kinds[0])
