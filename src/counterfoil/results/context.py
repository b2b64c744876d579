"""What a result needs to know of its explainer. None of it is the sample."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, Self

from counterfoil.model import Decision
from counterfoil.results.numbers import usual_decimals
from counterfoil.search import Engine
from counterfoil.table import Schema


@dataclass(frozen=True)
class Context:
    schema: Schema
    decision: Decision
    assumptions: Mapping[str, str]  # "immutable", "up", or a formula
    years: frozenset[str]  # written without a thousands separator
    decimals: Mapping[str, int]  # with which each number is usually written
    rivals: int  # how many other versions of the model there are
    fingerprints: Mapping[str, Any]  # of the model, the policy and the sample; version and seed

    @classmethod
    def of(
        cls, engine: Engine, assumptions: Mapping[str, str], fingerprints: Mapping[str, Any]
    ) -> Self:
        schema, rivals = engine.sample.schema, len(engine.rivals)
        profiles = dict(zip(schema.names, engine.sample.profiles, strict=True))
        years = frozenset(name for name, p in profiles.items() if 1500 <= p.low <= p.high <= 2200)
        decimals = {name: usual_decimals(profile) for name, profile in profiles.items()}
        return cls(
            schema, engine.oracle.decision, assumptions, years, decimals, rivals, fingerprints
        )

    @property
    def cut_off(self) -> dict[str, Any]:
        """The threshold in force, the outcome that it decides, and on which side that lies."""
        decision, label, better = self.decision, None, None
        if decision.threshold is not None:
            label = str(decision.labels[1 if decision.favourable is None else decision.favourable])
            better = "lower" if decision.cuts_downwards else "higher"
        return {
            "threshold": decision.threshold,
            "threshold_outcome": label,
            "threshold_better": better,
        }

    def with_labels_of(self, engine: Engine) -> Self:
        """For an engine that has learnt of further labels."""
        return replace(self, decision=engine.oracle.decision)
