"""Slips that leave a policy valid, though it cannot be what its author meant."""

import warnings
from collections.abc import Iterator
from os import PathLike

from counterfoil.errors import SettingsError, suggest
from counterfoil.moves.program import lacking_comparisons
from counterfoil.search import Engine
from counterfoil.settings import Policy, SettingsLike

_NONE = Policy()


def refuse_slips(engine: Engine, source: SettingsLike = None, before: Policy = _NONE) -> None:
    """Raise `SettingsError` for a rule that compares nothing, or a label of no outcome.

    Args:
        engine: With the policy to check.
        source: Where the policy came from. A file only gets a warning, as it may have been
            stored with a release that took it.
        before: A policy in force, whose rules and labels are not checked again.
    """
    rules = [rule for rule in engine.settings.policy.rules if rule not in before.rules]
    for slip in (*lacking_comparisons(engine.sample, rules), *_stray_labels(engine, before)):
        if not isinstance(source, str | PathLike):
            raise SettingsError(slip)
        warnings.warn(f"{source}: {slip}", stacklevel=3)


def _stray_labels(engine: Engine, before: Policy) -> Iterator[str]:
    decision = engine.oracle.decision
    flags = (str(label).lower() for label in decision.labels if isinstance(label, bool))
    known = {"missing", *map(str, decision.labels), *flags, *before.outcome.labels}
    # A number has no labels until it gets a cut-off, and a sample may not show every label.
    can_tell = decision.labels and decision.closed
    for key in engine.settings.policy.outcome.labels if can_tell else ():
        if key not in known:
            advice = suggest(key, decision.labels)
            yield f"outcome.labels.{key}: the model has no such outcome. {advice}"
