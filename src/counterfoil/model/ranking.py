"""Which outcomes are better, from the policy's `order` and `better`."""

from collections.abc import Callable, Sequence
from numbers import Real
from typing import Any

from counterfoil.errors import SettingsError
from counterfoil.settings import Outcome


def ranking(
    outcome: Outcome, labels: Sequence[Any], position: Callable[[Any, str], int]
) -> tuple[int, ...]:
    """The positions of the labels from worst to best; none if the policy does not rank them.

    Args:
        outcome: The policy's keys.
        labels: The classes as the model gives them.
        position: Finds a label that the policy names.

    Raises:
        SettingsError: If the policy leaves a class out, or contradicts itself.
    """
    by_number: tuple[int, ...] = ()
    if outcome.better and all(isinstance(label, Real) for label in labels):
        is_lower = outcome.better == "lower"
        by_number = tuple(sorted(range(len(labels)), key=labels.__getitem__, reverse=is_lower))
    if not outcome.order:
        if outcome.better and labels and not by_number:
            raise SettingsError(
                "outcome.better is for numbers, and the model's classes are words. List them from "
                "worst to best as outcome.order."
            )
        return by_number
    order = tuple(position(label, "outcome.order") for label in outcome.order)
    if sorted(order) != list(range(len(labels))):
        absent = ", ".join(repr(label) for k, label in enumerate(labels) if k not in order)
        fault = f"lacks {absent:.200}" if absent else "has a class twice"
        raise SettingsError(f"outcome.order {fault}. List each class once, from worst to best.")
    if by_number and order != by_number:
        raise SettingsError(
            f"outcome.order runs from worst to best, which contradicts better = {outcome.better!r}."
        )
    return order
