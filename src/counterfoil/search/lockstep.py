"""Many searches share each call of the model.

A search is written for one fact, as a generator: it yields rows and is sent the model's answers.
It cannot tell whether it runs alone, so its result does not depend on the batch.
"""

from collections.abc import Generator, Mapping
from typing import TypeAlias, TypeVar

import numpy as np

from counterfoil._arrays import Floats
from counterfoil.model import Answers
from counterfoil.model.oracle import Ask

Result = TypeVar("Result")
Asking: TypeAlias = Generator[Floats, Answers, Result]

_CELLS_IN_FLIGHT = 8_000_000


def run(searches: Mapping[int, Asking[Result]], ask: Ask) -> dict[int, Result]:
    """Run each fact's search to its end."""
    results: dict[int, Result] = {}
    replies: dict[int, Answers | None] = dict.fromkeys(searches)
    while replies:
        requests, cells = {}, 0
        for fact in list(replies):
            try:
                requests[fact] = searches[fact].send(replies.pop(fact))  # type: ignore[arg-type]
                cells += requests[fact].size
            except StopIteration as end:
                results[fact] = end.value
            if cells > _CELLS_IN_FLIGHT:
                break
        if requests:
            sizes = [len(rows) for rows in requests.values()]
            answers = ask(np.concatenate(list(requests.values())), np.repeat(list(requests), sizes))
            start = 0
            for fact, size in zip(requests, sizes, strict=True):
                replies[fact] = answers.take(slice(start, start + size))
                start += size
    return results
