"""The parts of a result, in the user's own values. Their JSON has the same fields."""

from dataclasses import dataclass
from typing import Annotated, Any, Literal, TypeAlias

from pydantic import Field, computed_field

Role: TypeAlias = Literal["decisive", "accompanying"]
Unsent = Field(exclude=True)


@dataclass(frozen=True)
class Move:
    """One feature's old and new value. `before` is None where it was missing."""

    feature: str
    before: Annotated[Any, Field(serialization_alias="from")]
    after: Annotated[Any, Field(serialization_alias="to")]


@dataclass(frozen=True)
class Change(Move):
    role: Role = "accompanying"
    derived: bool = False  # follows from other changes by its formula
    holds: Annotated[tuple[Any, Any] | None, Unsent] = None
    holds_to_limit: Annotated[bool, Unsent] = False
    smaller_is_odder: Annotated[bool, Unsent] = False

    @computed_field  # type: ignore[prop-decorator]
    @property
    def decisive(self) -> bool:
        """Whether taking it back alone loses the outcome."""
        return self.role == "decisive"

    @computed_field  # type: ignore[prop-decorator]
    @property
    def holds_from(self) -> Any:
        """The lowest value that works."""
        return self.holds and self.holds[0]

    @computed_field  # type: ignore[prop-decorator]
    @property
    def holds_to(self) -> Any:
        """The highest value that works."""
        return self.holds and self.holds[1]


@dataclass(frozen=True)
class Step:
    """A row, the changes that lead to it, and the model's answer there.

    Attributes:
        changes: From the row before.
        values: By the data's own columns.
        outcome: The decided label, or the predicted number.
        score: The probability or score of the wanted outcome, or the predicted number.
        typicality: The percentage of real rows that are less typical.
        log_density: Under the sample's kernel density estimate.
    """

    changes: list[Change]
    values: dict[str, Any]
    outcome: Any
    score: float | None
    typicality: float
    log_density: float


@dataclass(frozen=True)
class Option(Step):
    """A foil. Its changes are those from the fact, the decisive ones first.

    Attributes:
        steps: A way from the fact to the foil, through legal rows.
        distance: From the fact, by the settings' `distance`.
        cost: What the search minimised.
    """

    steps: list[Step]
    distance: float
    cost: float | None
