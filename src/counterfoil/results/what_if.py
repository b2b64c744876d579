"""The answer to a person's own edits."""

from dataclasses import dataclass, field
from typing import Any

from counterfoil.results import serial
from counterfoil.results.narrator import UNUSUAL, Narrator
from counterfoil.results.parts import Step


@dataclass(frozen=True, repr=False)
class WhatIf(Step):
    """The edited row's `values`, `outcome`, `score` and `typicality`, and what is wrong with it."""

    fact: Step
    reached: bool | None  # the target; None if there is none
    clashes: list[tuple[str, ...]]  # two features that hardly go together, or one extreme one
    beyond_limits: list[str]  # features changed in a way that no foil may
    broken_rules: list[str]
    narrator: Narrator = field(compare=False)
    shown: dict[str, Any] = field(compare=False)  # by feature, where `values` has dummies

    @property
    def realistic(self) -> bool:
        return self.typicality >= UNUSUAL

    def to_dict(self) -> dict[str, Any]:
        keys = ("reached", "realistic", "clashes", "beyond_limits", "broken_rules")
        details = {"fact": serial.point_data(self.fact), "text": str(self)}
        return serial.step_data(self) | {key: getattr(self, key) for key in keys} | details

    def to_json(self, indent: int | None = None) -> str:
        return serial.to_json(self.to_dict(), indent)

    def __str__(self) -> str:
        narrator, words = self.narrator, self.narrator.words
        sentence = words.say("what_if_same")
        if self.changes:
            score = (
                words.score(self.score)
                if narrator.shows_scores and self.score is not None
                else None
            )
            sentence = words.say(
                "what_if_score" if score else "what_if",
                changes=narrator.changes("if_change", self.changes),
                outcome=words.outcome(self.outcome),
                score=score,
            )
        if self.reached is not None:
            sentence += " " + words.say(
                "what_if_reached" if self.reached else "what_if_missed", goal=narrator.wish()
            )
        notes = [narrator.typicality(self, self.fact), *map(self._clash, self.clashes)]
        notes += [words.say("beyond_limit", label=words.label(name)) for name in self.beyond_limits]
        notes += [
            words.say("breaks_rule", rule=words.say("quoted", text=r)) for r in self.broken_rules
        ]
        return "\n".join(
            [narrator.head(self.fact), "", sentence, *(f"  - {note}" for note in notes)]
        )

    __repr__ = __str__

    def _clash(self, names: tuple[str, ...]) -> str:
        words = self.narrator.words
        labels = [words.label(n) for n in names]
        values = [words.value(n, self.shown[n]) for n in names]
        labels[0] = words.title(names[0])
        if len(names) == 1:
            return words.say("outlier", label=labels[0], value=values[0])
        return words.say(
            "clash",
            first=labels[0],
            first_value=values[0],
            second=labels[1],
            second_value=values[1],
        )
