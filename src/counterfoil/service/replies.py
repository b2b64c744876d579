"""The main keys of each reply, for OpenAPI. The library's results write the replies themselves."""

from typing import Any, Literal

from pydantic import BaseModel, Field

from counterfoil.service.questions import Aim, Values


class Move(BaseModel):
    feature: str
    before: Any = Field(alias="from")
    to: Any


class Change(Move):
    decisive: bool = Field(description="Taking it back alone would lose the outcome.")
    derived: bool
    holds_from: Any = Field(description="The lowest value that was seen to work.")
    holds_to: Any


class Point(BaseModel):
    values: Values
    outcome: Any
    score: float | None = Field(description="Of the wanted outcome, or the predicted number.")
    typicality: float = Field(description="The percentage of real rows that are less typical.")
    log_density: float


class Step(Point):
    changes: list[Move]


class Option(Point):
    changes: list[Change]
    steps: list[Step]
    distance: float
    cost: float | None
    confidence: float | None = Field(default=None, description="Only where values are private.")


class Limit(BaseModel):
    feature: str | None
    key: str
    value: Any


class Relaxation(BaseModel):
    limits: list[Limit]
    preferences: dict[str, Any] = Field(description="Without these limits, ready to send.")
    foil: Option


class Told(BaseModel):
    text: str = Field(description="All of it in plain words.")


class Explanation(Told):
    found: bool
    status: Literal["found", "already", "not_found", "impossible", "timed_out"]
    reason: str | None
    target: Aim
    fact: Point
    foils: list[Option]
    nearest_miss: Step | None
    relaxations: list[Relaxation]
    assumptions: dict[str, str]


class Trial(Step, Told):
    fact: Point
    reached: bool | None
    realistic: bool
    clashes: list[list[str]]
    beyond_limits: list[str]
    broken_rules: list[str]


class Disclosure(BaseModel):
    shared: list[str]
    withheld: list[str]
    confidence: float | None


class Estimate(Disclosure, Told):
    outcome: Any
    score: float | None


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


class PolicyDraft(BaseModel):
    text: str
    policy: dict[str, Any]


class PolicyFile(PolicyDraft):
    revision: str


class Comparison(BaseModel):
    before: Explanation
    after: Explanation


class Comparisons(BaseModel):
    cases: list[Comparison]
