"""What a result needs to know of its explainer. None of it is the sample."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Self

from counterfoil.model import Decision
from counterfoil.search import Engine
from counterfoil.settings import Assumption
from counterfoil.table import Profile, Schema


@dataclass(frozen=True)
class Context:
    schema: Schema
    decision: Decision
    assumptions: Mapping[str, Assumption]
    years: frozenset[str]  # written without a thousands separator
    # Of the model, the policy and the sample; and the version and the seed
    fingerprints: Mapping[str, Any] = field(default_factory=dict)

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

    def of(self, engine: Engine) -> Self:
        """For an engine that has learnt of further labels."""
        return replace(self, decision=engine.oracle.decision)

    @staticmethod
    def looks_like_year(profile: Profile) -> bool:
        return 1500 <= profile.low <= profile.high <= 2200
