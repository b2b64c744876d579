"""The one account of a case, in finished sentences. Text, letter, page and plan only lay it out."""

from dataclasses import dataclass
from typing import Literal, TypeAlias

RemarkKind: TypeAlias = Literal[
    "reason",
    "nearest_miss",
    "in_the_way",
    "relaxation",
    "rivals",
    "timed_out",
    "assumptions",
    "verdict",
]


@dataclass(frozen=True)
class Line:
    """One choice of an option, or one value that follows from its choices.

    Attributes:
        kind: "change", "action" or "wait".
        name: Of the feature or the action. A wait has that of the feature that shows it.
        text: The whole of it in a sentence.
        label: The feature for people, the action with its size, or the length of the wait.
        before: The feature's value as people read it. None for an action or a wait.
        after: Its new value.
        why: The purpose of a change that `text` leaves open.
        range: How far the number can give, where `text` does not say so.
        advice: The policy's own.
    """

    kind: Literal["change", "action", "wait"]
    name: str | None
    text: str
    label: str
    before: str | None = None
    after: str | None = None
    why: str | None = None
    range: str | None = None
    advice: str | None = None


@dataclass(frozen=True)
class OptionAccount:
    """One option. Show either `text` and `notes`, or the other parts, which say the same.

    Attributes:
        title: Such as "Option 2". None for the only one.
        text: A paragraph, from what to do to how sure that is.
        notes: What a text adds to it for this audience, without what an earlier option has said.
        lines: What to do: a line for each choice, in the order in which to make them.
        safer: One more choice, without which the outcome is reached too, but less safely.
        effects: All the values that follow from the choices.
        follows: Those of them that matter, in a sentence.
        duration: The time that its actions take. A wait is among the choices.
        price: What it costs.
        outcome: What the model then says. None where the account's `lead` has said so.
        confidence: How sure that is, for a person who withholds.
        cautions: Why it may fail, or is not allowed. They belong wherever the option is shown.
        steps: The way there, for experts, or where a category has to pass through another value.
        details: How typical it is, how it fares under rivals, and an expert's measures.
    """

    title: str | None
    text: str
    notes: list[str]
    lines: list[Line]
    safer: Line | None
    effects: list[Line]
    follows: str | None
    duration: str | None
    price: str | None
    outcome: str | None
    confidence: str | None
    cautions: list[str]
    steps: list[str]
    details: list[str]


@dataclass(frozen=True)
class Remark:
    """A sentence about the whole case.

    Attributes:
        kind: What it is about. Those of the kind "relaxation" are in the order of `relaxations`.
        text: The sentence.
    """

    kind: RemarkKind
    text: str


@dataclass(frozen=True)
class Account:
    """All that a person is told of a case. `str` gives its text.

    The text, the HTML, the letter, the page and the plan only lay it out, and so can you.

    Attributes:
        decision: What the model says now.
        hindsight: Where the options are no advice, that nothing the person can change is enough.
        lead: What the options lead to.
        options: In the order of the foils.
        remarks: They follow the options, or stand in for them.
    """

    decision: str
    hindsight: str | None
    lead: str | None
    options: list[OptionAccount]
    remarks: list[Remark]

    def __str__(self) -> str:
        blocks = [[self.decision, self.hindsight, self.lead]]
        for option in self.options:
            title = f"{option.title}: " if option.title else ""
            blocks.append([title + option.text, *(f"  - {note}" for note in option.notes)])
        blocks.append([remark.text for remark in self.remarks])
        return "\n\n".join("\n".join(filter(None, block)) for block in blocks if block)
