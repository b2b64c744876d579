"""What was asked and what was found: an explanation's material. None of it is the sample."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from counterfoil._arrays import Floats
from counterfoil.model import Decision, Target
from counterfoil.search import Finding, Method
from counterfoil.settings import Assumption, Limit, Settings
from counterfoil.table import Profile, Schema


@dataclass(frozen=True)
class Context:
    """What the wording needs to know of an explainer."""

    schema: Schema
    decision: Decision
    assumptions: Mapping[str, Assumption]
    years: frozenset[str]  # written without a thousands separator
    # Of the model, the policy and the sample; and the version and the seed
    fingerprints: Mapping[str, Any] = field(default_factory=dict)

    @staticmethod
    def looks_like_year(profile: Profile) -> bool:
        return 1500 <= profile.low <= profile.high <= 2200


@dataclass(frozen=True)
class Request:
    target: Target
    settings: Settings
    n: int = 1
    method: str | Method = "auto"
    time_limit: float | None = None
    shown: tuple[Floats, ...] = ()  # foils of earlier turns, which must not come again


@dataclass(frozen=True)
class Case:
    request: Request
    finding: Finding
    relaxed: tuple[tuple[list[Limit], "Case"], ...] = ()  # found without these limits of the user's
