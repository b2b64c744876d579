"""The main keys of each reply, for OpenAPI. The library's results write the replies themselves."""

from typing import Any

from pydantic import BaseModel, Field


class Told(BaseModel):
    text: str = Field(description="All of it in plain words.")


class Disclosure(BaseModel):
    shared: list[str]
    withheld: list[str]
    confidence: float | None


class Estimate(Disclosure, Told):
    outcome: Any
    score: float | None


class EditedEstimate(Estimate):
    changes: list[dict[str, Any]] = Field(description="Of the shared features.")
    actions: dict[str, float | None]
    wait: dict[str, Any] | None
    beyond_limits: list[str]
    allowed: bool = Field(description="As far as that can be told without the private values.")
    account: dict[str, Any]


class Scenario(Told):
    share: list[str]
    withhold: list[str]
    outcome: Any
    chance_of_change: float | None


class Sharing(Told):
    now: Estimate
    scenarios: list[Scenario]


class Attributions(BaseModel):
    contributions: dict[str, float] = Field(description="With `base`, they add up to `output`.")
    outcome: Any
    base: float
    output: float


class Minimum(Disclosure, Told):
    outcome: Any
    reached: bool
    alternatives: list[Disclosure]


class Interview(Told):
    question: str | None = Field(description="The feature to ask for; null once it is over.")
    prompt: str | None
    settled: bool
    outcome: Any
    confidence: float
