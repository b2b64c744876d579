"""Many searches share each call of the model, and each call of a kernel.

A search is written for one fact, as a generator. It yields rows and is sent the model's answers, or
yields a step and is sent its result. It cannot tell whether it runs alone, so its result does not
depend on the batch.
"""

from collections.abc import Callable, Generator, Hashable, Sequence
from typing import Any, NamedTuple, TypeAlias, TypeVar

import numpy as np

from counterfoil import _collector
from counterfoil._arrays import Floats, Ints
from counterfoil.model import Answers

_CELLS_PER_CALL = 8_000_000  # bounds the memory; the other searches wait for the next call
# In this order. An exact call is the dearer kind, and ends a search, so it waits for all others.
_STEPS, _QUICK_CALLS, _LAST_STEPS, _EXACT_CALLS = range(4)


class Call(NamedTuple):
    """Rows for the model."""

    rows: Floats
    fact_index: int | Ints  # the fact that they vary, or that each of them varies
    exact: bool  # only the user's own model may answer, and no shortcut


class Step(NamedTuple):
    """Work that all searches who have come to it have done at once. `joint` makes them."""

    work: Callable[..., Sequence[Any] | None]
    kind: Hashable
    queue: int
    arguments: list[tuple[Any, ...]]  # of each search

    def take(self) -> Sequence[Any]:
        return self.work(*zip(*self.arguments, strict=True)) or [None] * len(self.arguments)


Result = TypeVar("Result")
# A call is sent the model's answers, then its rivals'.
Asking: TypeAlias = Generator[Call | Step, Any, Result]


def joint(
    work: Callable[..., Sequence[Result] | None],
    by: Callable[..., Hashable] | None = None,
    is_last: bool = False,
) -> Callable[..., Asking[Result]]:
    """Lets one search call a function for many, with `yield from`.

    Args:
        work: Takes a sequence for each argument, and returns one of results, or none.
        by: From a search's first argument to what those who are taken together must share.
        is_last: An exact call follows, so the step may as well wait for all searches.
    """
    queue = _LAST_STEPS if is_last else _STEPS

    def step(*arguments: Any) -> Asking[Result]:
        results = yield Step(work, (work, by(arguments[0])) if by else work, queue, [arguments])
        return results[0]  # type: ignore[no-any-return]

    return step


def together(searches: Sequence[Asking[Any]]) -> Asking[list[Any]]:
    """Several searches as one, whose calls and steps join theirs."""
    if len(searches) == 1:
        return [(yield from searches[0])]
    results: list[Any] = [None] * len(searches)
    replies: dict[int, Any] = dict.fromkeys(range(len(searches)))
    queues: list[dict[Hashable, dict[int, Any]]] = [{}, {}, {}, {}]
    cells = 0
    while True:
        for i in list(replies):
            try:
                own = searches[i].send(replies.pop(i))
            except StopIteration as end:
                results[i] = end.value
                continue
            if isinstance(own, Step):
                queues[own.queue].setdefault(own.kind, {})[i] = own
                continue
            queues[_EXACT_CALLS if own.exact else _QUICK_CALLS].setdefault(Call, {})[i] = own
            if (cells := cells + own.rows.size) > _CELLS_PER_CALL:
                break
        is_full = cells > _CELLS_PER_CALL
        if not (queue := next(filter(None, queues[_QUICK_CALLS::2] if is_full else queues), None)):
            return results
        for kind, waiting in queue.items():
            serve, cells = (_call, 0) if kind is Call else (_step, cells)
            replies.update(zip(waiting, (yield from serve([*waiting.values()])), strict=True))
        queue.clear()


def alone(search: Asking[Result]) -> Generator[Call, list[Answers], Result]:
    """A search that takes its steps at once, and so yields only its calls."""
    reply: Any = None
    while True:
        try:
            own = search.send(reply)
        except StopIteration as end:
            return end.value  # type: ignore[no-any-return]
        reply = own.take() if isinstance(own, Step) else (yield own)


def drive(search: Asking[Result], ask: Callable[[Call], list[Answers]]) -> Result:
    """Give a search its answers until it ends."""
    calls, answers = alone(search), None
    while True:
        try:
            with _collector.paused():  # the model's own code runs as usual
                call = calls.send(answers)  # type: ignore[arg-type]
        except StopIteration as end:
            return end.value  # type: ignore[no-any-return]
        answers = ask(call)


def until(search: Asking[Result], is_needless: Callable[[int], bool]) -> Asking[Result | None]:
    """A search that gives up, with None, once it is not worth going on after so many calls."""
    calls, answers, count = alone(search), None, 0
    while True:
        try:
            call = calls.send(answers)  # type: ignore[arg-type]
        except StopIteration as end:
            return end.value  # type: ignore[no-any-return]
        if is_needless(count):
            return None
        answers, count = (yield call), count + 1


def _step(steps: list[Step]) -> Asking[list[Any]]:
    results = yield steps[0]._replace(arguments=[own for s in steps for own in s.arguments])
    stop = 0
    return [results[stop : (stop := stop + len(step.arguments))] for step in steps]


def _call(calls: list[Call]) -> Asking[list[Any]]:
    answers, stop = (yield _joined(calls)), 0
    places = [slice(stop, stop := stop + len(call.rows)) for call in calls]
    return [[each.take(own) for each in answers] for own in places]


def _joined(calls: list[Call]) -> Call:
    if len(calls) == 1:
        return calls[0]
    rows, facts, kinds = zip(*calls, strict=True)
    if set(map(type, facts)) != {int}:
        owners: int | Ints = np.concatenate([*map(np.full, map(len, rows), facts)])
    else:
        owners = facts[0] if len(set(facts)) == 1 else np.repeat(facts, [*map(len, rows)])
    return Call(np.concatenate(rows), owners, kinds[0])
