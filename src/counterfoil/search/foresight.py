"""Asks the model now what a lone search will probably ask next, which saves a call.

A call mostly costs as much as hundreds of rows do, and one fact has no others to share it with.
The search cannot tell: it asks the same, and gets the same answers.
"""

from collections.abc import Callable, Iterable
from typing import Any, TypeAlias

import numpy as np

from counterfoil._arrays import Floats
from counterfoil.errors import ModelError
from counterfoil.model import Answers, ModelUnavailableError, Oracle
from counterfoil.search.lockstep import Asking, Call

Rehearsal: TypeAlias = Callable[[], Iterable[Asking[Any]]]  # steps that may come, on copies


class Foresight:
    """For one fact's calls."""

    def __init__(self, oracles: Iterable[Oracle]) -> None:
        room, alike = zip(*((o.cheap_rows, o.is_quick_exact) for o in oracles), strict=True)
        self._room, self._is_quick_exact = min(room), all(alike)
        self._rehearsal: Rehearsal | None = None
        self._positions: dict[bytes, int] = {}
        self._answers: list[Answers] = []

    def expect(self, rehearsal: Rehearsal) -> None:
        """Let the next call take along the first rows that each of these steps would ask about."""
        self._rehearsal = rehearsal

    def answer(self, call: Call, ask: Callable[[Call], list[Answers]]) -> list[Answers]:
        """From what was foreseen if that has every row, else from `ask`."""
        rehearsal, self._rehearsal = self._rehearsal, None
        if not self._serves(call):
            return ask(call)
        if None not in (known := [*map(self._positions.get, _keys(call.rows))]):
            return [each.take(np.array(known)) for each in self._answers]
        firsts = [next(step, None) for step in rehearsal()] if rehearsal and self._room else []
        self._rehearsal = None  # what a rehearsal expects is not to come yet
        later = [first.rows for first in firsts if first and self._serves(first)]
        rows, own = np.concatenate([call.rows, *later]), len(call.rows)
        if not own < len(rows) <= self._room:
            return ask(call)
        try:
            self._answers = ask(call._replace(rows=rows))
        except ModelUnavailableError:
            raise
        except ModelError:  # it may refuse a row that the search would never have asked about
            self._room = 0
            return ask(call)
        # Not the call's own rows, so that confirming a foil stays a second opinion.
        self._positions = dict(zip(_keys(rows[own:]), range(own, len(rows)), strict=True))
        return [each.take(slice(own)) for each in self._answers]

    def _serves(self, call: Call) -> bool:
        return self._is_quick_exact or not call.exact


def _keys(rows: Floats) -> list[bytes]:
    whole_rows = np.ascontiguousarray(rows).view(f"V{rows.itemsize * rows.shape[1]}")
    return list(whole_rows.ravel().tolist())
