"""The administrator's requests and replies."""

from typing import Annotated, Any, TypeAlias

from pydantic import BaseModel, Field

from counterfoil.results.serial import ExplanationData
from counterfoil.service import limits
from counterfoil.service.administration.notes import NOTE
from counterfoil.service.questions import Case, Describe, Question

Toml: TypeAlias = Annotated[str, Field(description="A policy in TOML.")]
Note: TypeAlias = Annotated[str, Field(pattern=f"^(?:{NOTE})$")]
Problem: TypeAlias = Annotated[str | None, Field(description="Why it cannot be saved.")]


class Draft(Question):
    """A text, and changes to make in it."""

    text: Toml
    changes: dict[str, Any] = Field(default={}, description="Keys to set in it. null removes one.")


class Review(Draft):
    """A draft, with settings to offer to people or to withdraw."""

    offers: dict[str, bool] = Field(default={}, description='Such as {"features.*.min": false}.')
    notes: dict[str, dict[Annotated[str, Field(pattern=r"^\w+$")], Note]] = Field(
        default={}, description="Comments for changed keys, by feature and key."
    )


class Preview(Describe):
    """A draft, and cases to explain under it."""

    text: Toml
    cases: list[Case] = Field(max_length=limits.PREVIEW_CASES)


class Merge(Question):
    """A draft of a file that has changed since."""

    text: Toml
    base: str = Field(description="The file's text when the draft was begun.")


class Save(Question):
    """A draft to put in force."""

    text: Toml
    revision: str = Field(description="Of the file that it was made from.")


class PolicyDraft(BaseModel):
    """A valid policy."""

    text: str
    policy: dict[str, Any]


class PolicyFile(BaseModel):
    """The policy file as it is on disk."""

    text: str
    policy: dict[str, Any] | None = Field(description="null if its keys are not valid.")
    revision: str
    exists: bool = Field(description="If not, `text` is the policy in force.")
    in_force: bool = Field(description="Whether the service answers by what it says.")
    live: dict[str, Any] = Field(description="The fingerprints and revision in force.")
    problem: Problem


class Reviewed(BaseModel):
    """A draft with its changes made, valid or not."""

    text: str
    is_complete: bool = Field(default=False, description="Whether `text` has the changes.")
    keys: dict[str, Any] | None = Field(description="Before the changes. null if it is not TOML.")
    offers: dict[str, bool | list[str]] = Field(
        description="Whether people may set each key, or for which features; before the changes."
    )
    assumed: dict[str, str] | None = Field(description="By feature, if it is valid.")
    suggested: dict[str, str] | None = Field(
        default=None,
        description="What would be assumed without `immutable`, `past` and `direction`.",
    )
    assumable: dict[str, dict[str, Any]] | None = Field(
        default=None, description="The limits among `suggested`, as keys."
    )
    notes: dict[str, dict[str, str]] = Field(
        default={}, description="What a switch has replaced or brought along; before the changes."
    )
    problem: Problem
    warnings: list[str]


class Difference(BaseModel):
    """A key that the file changed. null stands for one that is not set."""

    path: list[str]
    mine: Any
    theirs: Any


class Merged(BaseModel):
    """A draft with the file's changes in it."""

    file: PolicyFile
    text: str
    taken: list[Difference] = Field(description="The file's changes that fitted in.")
    clashes: list[Difference] = Field(description="Changed in both. `text` has the file's value.")


class Comparison(BaseModel):
    """What one case is told."""

    before: ExplanationData
    after: ExplanationData


class Comparisons(BaseModel):
    """A preview."""

    cases: list[Comparison]
