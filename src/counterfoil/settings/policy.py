"""The one shape of a policy and of preferences. docs/policy.md describes each key."""

import math
from datetime import date
from typing import Annotated, Any, Literal, Self, TypeAlias

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    ValidationError,
    model_validator,
)

from counterfoil.errors import SettingsError, suggest
from counterfoil.languages import DEFAULT, available, is_language
from counterfoil.settings.rules import parse

MAX_RULES = 200


def amount(limit: float | str) -> tuple[float, bool]:
    """The size of a `max_change`, and whether it is a share of the current value."""
    relative = isinstance(limit, str) and limit.strip().endswith("%")
    try:
        size = float(str(limit).strip().removesuffix("%"))
    except ValueError:
        size = math.nan
    if not 0 <= size < math.inf:
        raise ValueError('write an amount such as 500, or a share such as "20%"')
    return (size / 100 if relative else size), relative


def _valid_amount(limit: float | str) -> float | str:
    amount(limit)
    return limit


def _valid_rule(text: str) -> str:
    try:
        parse(text)
    except SettingsError as error:
        raise ValueError(str(error)) from None
    return text


def _moderate(size: float) -> float:
    if size and not 1e-100 <= size <= 1e100:
        raise ValueError("that is too extreme to calculate with")
    return size


def _plain(value: Any) -> Any:
    return value.item() if hasattr(value, "item") else value  # NumPy's scalars


def _spoken(code: str) -> str:
    if code not in available():
        raise ValueError(f"the languages are {', '.join(available())}")
    return code


def _by_language(text: Any) -> Any:
    """A text may be in a language without messages here, as policies move between machines."""
    for code in text if isinstance(text, dict) else ():
        if not is_language(str(code)):
            raise ValueError(f"{code!r:.40} is not the code of a language, such as en or pt-BR")
    return text


Language: TypeAlias = Annotated[str, AfterValidator(_spoken)]
Text: TypeAlias = Annotated[str | dict[str, str], BeforeValidator(_by_language)]
Value: TypeAlias = Annotated[bool | int | float | str, BeforeValidator(_plain)]
Name: TypeAlias = Annotated[str, BeforeValidator(str)]
Weight: TypeAlias = Annotated[float, Field(ge=0, le=1e6)]
Factor: TypeAlias = Annotated[float, Field(gt=0, le=1e6)]
Size: TypeAlias = Annotated[float, Field(ge=0), AfterValidator(_moderate)]
Positive: TypeAlias = Annotated[float, Field(gt=0), AfterValidator(_moderate)]
Formula: TypeAlias = Annotated[str, AfterValidator(_valid_rule)]
DistanceName: TypeAlias = Literal["harmonized", "manhattan", "euclidean"]
KernelName: TypeAlias = Literal["gaussian", "exponential", "wang-ryzin", "aitchison-aitken"]


class Strict(BaseModel):
    """Frozen, with no unknown keys, and with errors that name the key."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    def __init__(self, /, **keys: Any) -> None:
        try:
            super().__init__(**keys)
        except ValidationError as error:
            raise SettingsError(_describe(type(self), error)) from None

    # Tells pydantic not to call this for nested sections, so that errors keep their whole path.
    __init__.__pydantic_base_init__ = True  # type: ignore[attr-defined]

    def given(self) -> dict[str, Any]:
        """The keys that were set, as plain data."""
        return self.model_dump(exclude_unset=True, exclude_none=True)


class Feature(Strict):
    """What is known about one column, and how it may change."""

    # Knowledge
    kind: Literal["number", "category", "identifier"] | None = None
    ignore: bool = False
    order: list[Value] | None = None
    missing: list[Value] = []
    derived: Formula | None = None
    label: Text | None = None
    labels: dict[Name, Text] = {}
    unit: Text | None = None
    description: Text | None = None
    advice: Text | None = None
    reason: Text | None = None
    required: bool = False
    kernel: KernelName | None = None
    bandwidth: Size | None = None
    sampling_bandwidth: Positive | None = None
    reweight: list[tuple[Value, Value, Weight]] = []
    frequencies: dict[Name, Literal["observed"] | dict[Name, Size]] = {}
    # Limits
    immutable: bool | None = None
    min: float | date | None = None
    max: float | date | None = None
    max_change: Annotated[float | str, AfterValidator(_valid_amount)] | None = None
    direction: Literal["up", "down"] | None = None
    step: Positive | None = None
    allowed: list[Value] | None = None
    forbid: list[tuple[Value, Value]] = []
    # Tastes
    weight: Factor | None = None
    sensitivity: Weight | None = None

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.min is not None and self.max is not None and exceeds(self.min, self.max):
            raise ValueError(f"min ({self.min}) is above max ({self.max})")
        if self.order is not None and len(set(self.order)) < len(self.order):
            raise ValueError("order names a value twice")
        return self


class Group(Strict):
    """Features that can be named together. A plain list of them will do."""

    features: Annotated[list[Name], Field(min_length=1)]
    label: Text | None = None

    @model_validator(mode="before")
    @classmethod
    def _from_list(cls, keys: Any) -> Any:
        return {"features": keys} if isinstance(keys, list | tuple) else keys


class Outcome(Strict):
    """The decision, where it is not the model's own `predict`, and its wording."""

    favourable: Value | None = None
    threshold: float | None = None
    kind: Literal["probability", "number", "label"] | None = None
    classes: list[Value] | None = None
    label: Text | None = None
    labels: dict[Name, Text] = {}
    unit: Text | None = None


class Tastes(Strict):
    """Settings that a later layer replaces. An audience is a named set of them."""

    realism: Weight = 1.0
    sparsity: Weight = 1.0
    diversity: Weight = 1.0
    distance: DistanceName = "harmonized"
    robustness: Annotated[float, Field(ge=0, le=0.5)] = 0.0
    effort: Annotated[int, Field(ge=1, le=20)] | None = None
    detail: Literal[1, 2, 3] = 1
    language: Language = DEFAULT


class Policy(Tastes):
    """An administrator's world knowledge, limits and defaults."""

    audience: str = "lay"
    # Limits
    max_changes: Annotated[int, Field(ge=1, le=10**18)] | None = None
    rules: Annotated[list[Formula], Field(max_length=MAX_RULES)] = []
    features: dict[Name, Feature] = {}
    # Knowledge
    outcome: Outcome = Outcome()
    groups: dict[Name, Group] = {}
    assume: bool = True
    adjustable: list[str] | None = None
    audiences: dict[str, Tastes] = {}
    alpha: Weight = 2.5
    mu: Factor = 1.0
    beta: Factor = 1.0
    steps: Annotated[int, Field(ge=1, le=100_000)] = 1_000
    contact: Text | None = None

    def feature(self, name: str) -> Feature:
        return self.features.get(name, _UNSET)


class Preferences(Policy):
    """A user's own limits and tastes. They narrow the policy, and never widen it."""


_UNSET = Feature()
LIMITS = ("max_changes", "rules")
FEATURE_LIMITS = ("immutable", "min", "max", "max_change", "direction", "step", "allowed", "forbid")
USER_KEYS = (*Tastes.model_fields, "audience", *LIMITS)
USER_FEATURE_KEYS = (*FEATURE_LIMITS, "weight", "sensitivity")


def exceeds(a: float | date, b: float | date) -> bool:
    """A number against a date is left for the column to refuse, which knows what it holds."""
    return isinstance(a, date) == isinstance(b, date) and a > b  # type: ignore[operator]


def _describe(root: type[Strict], failure: ValidationError) -> str:
    sections: dict[str, type[Strict]] = {
        "features": Feature,
        "groups": Group,
        "outcome": Outcome,
        "audiences": Tastes,
    }
    error = failure.errors()[0]
    where = [str(part) for part in error["loc"]]
    section = sections.get(where[0], root) if len(where) > 1 else root
    # Pydantic's path goes on into the members of a union; the user's ends at the key.
    depth = 1 if section is root else 2 if section is Outcome else 3
    path = ".".join(where[:depth]) or root.__name__
    if error["type"] == "extra_forbidden":
        keys = section.model_fields
        if where[-1] in Feature.model_fields:
            return f"Unknown key '{path}'. It belongs to a feature: features.NAME.{where[-1]}."
        return f"Unknown key '{path}'. {suggest(where[-1], keys, most=30)}"
    problem = error["msg"].removeprefix("Value error, ").rstrip(".")
    if isinstance(error["input"], dict) or where[:1] == ["rules"]:
        return f"Bad value for '{path}': {problem}."
    return f"Bad value {error['input']!r:.80} for '{path}': {problem}."
