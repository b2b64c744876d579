"""The parts of a result, in the user's own values. Their JSON has the same fields."""

from dataclasses import dataclass
from typing import Annotated, Any, Literal

from pydantic import Field, computed_field

Unsent = Field(exclude=True)


@dataclass(frozen=True)
class Change:
    """One feature's old and new value, and why it changes.

    Attributes:
        feature: Its name.
        before: None where it was missing. The JSON calls it "from".
        after: The JSON calls it "to".
        role: Without a "decisive" change the outcome is lost. Without a "margin" one it is
            reached, but not as safely as `durability`, `robustness` or the rivals ask. An
            "accompanying" one is called for by a rule, a formula or another change.
        derived: It follows from other changes by a formula.
        goes_with: The feature whose change calls for this one.
        rule: The rule that calls for it.
        against_trend: On the whole, the model favours the other direction.
        holds: The lowest and highest value that work, with the rest of the foil as it is.
    """

    feature: str
    before: Annotated[Any, Field(serialization_alias="from")]
    after: Annotated[Any, Field(serialization_alias="to")]
    role: Literal["decisive", "margin", "accompanying"] = "accompanying"
    derived: bool = False
    goes_with: str | None = None
    rule: str | None = None
    against_trend: bool = False
    holds: Annotated[tuple[Any, Any] | None, Unsent] = None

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
class Wait:
    """The time that a foil takes.

    Attributes:
        length: How many units pass.
        unit: "years", "months", "weeks" or "days".
        clock: The feature that shows it.
    """

    length: float
    unit: str
    clock: str


@dataclass(frozen=True)
class Step:
    """A row, the changes that lead to it, and the model's answer there.

    Attributes:
        changes: From the row before.
        values: By the data's own columns.
        outcome: The decided label, or the predicted number.
        score: The probability or score of the wanted outcome, or the predicted number.
        typicality: The percentage of real rows that are less typical.
        log_density: Under the sample's kernel density estimate. It peaks at real rows, so it
            is for the sample's owner, and in no JSON or text.
    """

    changes: list[Change]
    values: dict[str, Any]
    outcome: Any
    score: float | None
    typicality: float
    log_density: Annotated[float, Unsent]


@dataclass(frozen=True)
class Option(Step):
    """A foil. Its changes are those from the fact, the decisive ones first.

    Attributes:
        steps: A way from the fact to the foil, through legal rows.
        distance: From the fact, by the settings' `distance`.
        cost: What the search minimised.
        wait: The time that passes, where the foil moves the policy's clocks.
        durable: Whether it has its whole margin. False if only brittle foils were found, and
            None where `durability` is 0 or the method is one of the papers'.
        rivals: How many other versions of the model there are.
        rivals_held: Under how many of them it gets the outcome.
    """

    steps: list[Step]
    distance: float
    cost: float | None
    wait: Wait | None
    durable: bool | None
    rivals: int
    rivals_held: int
