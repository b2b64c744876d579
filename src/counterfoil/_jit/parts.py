"""An array that is cut into a part for each fact of a batch."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import accumulate, pairwise
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray


class Parts:
    """Runs of the rows of one contiguous array. Part `i` lies between `edges[i]` and the next."""

    def __init__(self, whole: NDArray[Any], lengths: Iterable[int]) -> None:
        self.whole, self.edges = whole, [0, *accumulate(lengths)]

    @classmethod
    def of(cls, arrays: Sequence[NDArray[Any]]) -> Self:
        """A copy of these arrays, one after the other."""
        return cls(np.ascontiguousarray(np.concatenate(arrays)), map(len, arrays))

    def like(self, whole: NDArray[Any]) -> Self:
        """Another array, cut at the same places."""
        other = type(self)(whole, ())
        other.edges = self.edges
        return other

    def lists(self) -> list[list[Any]]:
        values = self.whole.tolist()
        return [values[start:stop] for start, stop in pairwise(self.edges)]

    def __len__(self) -> int:
        return len(self.edges) - 1

    def __iter__(self) -> Iterator[NDArray[Any]]:
        return (self.whole[start:stop] for start, stop in pairwise(self.edges))
