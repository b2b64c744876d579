"""The terms of an objective: the built-in distances and density, or a researcher's own."""

from collections.abc import Callable
from typing import Any, TypeAlias, get_args

import numpy as np

from counterfoil._arrays import Floats, Frame
from counterfoil.errors import SettingsError, suggest
from counterfoil.search.problem import Problem
from counterfoil.settings.values import DistanceName

Distance: TypeAlias = DistanceName | Callable[[Frame, Frame], Any]  # of rows from a one-row fact
Term: TypeAlias = Callable[[Floats], Floats]


class Density:
    """A researcher's own density.

    Args:
        log_density: From a frame of rows to the logarithm of their density, up to a constant.
        rows: Real rows, best held out. Densities count against their median, so that alpha means
            the same for any estimate.

    Raises:
        SettingsError: The function does not give one number per row.

    Example:
        >>> density = Density(cf.MixedKDE(data).log_density, applicants)
        >>> explainer.explain(fact, "approved", method=Foerster(density=density))
    """

    def __init__(self, log_density: Callable[[Frame], Any], rows: Frame) -> None:
        self.log_density = log_density
        self.median = float(np.median(_numbers(log_density(rows), len(rows), "density")))


def distance_term(distance: Distance, problem: Problem) -> Term:
    if not callable(distance):
        if distance not in (names := get_args(DistanceName)):
            raise SettingsError(f"There is no distance {distance!r}. {suggest(distance, names)}")
        return problem.constraints.metric.distance_from(problem.fact, distance).to
    fact = problem.frame(problem.fact[None])
    return lambda rows: _numbers(distance(problem.frame(rows), fact), len(rows), "distance", 0)


def rarity_term(density: Density | None, problem: Problem) -> Term:
    """The logarithm of 1/density, in units of the median density of real rows."""
    if density is None:
        return lambda rows: problem.kde.median_log_density - problem.kde.log_density(rows)
    if not isinstance(density, Density):
        raise SettingsError("Give your density as Density(log_density, rows).")
    return lambda rows: (
        density.median - _numbers(density.log_density(problem.frame(rows)), len(rows), "density")
    )


def _numbers(result: Any, rows: int, what: str, least: float = -np.inf) -> Floats:
    numbers = np.asarray(result, float)
    if numbers.shape != (rows,):
        raise SettingsError(
            f"Your {what} gave the shape {numbers.shape} for {rows} rows. Give one number per row."
        )
    if len(wrong := numbers[~(numbers >= least)]):
        raise SettingsError(f"Your {what} gave {wrong[0]}. Give numbers from {least} up.")
    return numbers
