"""The least that a person must share for the decision to stay the same."""

from dataclasses import dataclass
from typing import Any, NamedTuple

from counterfoil._arrays import Floats
from counterfoil.disclosure.forecast import Forecaster
from counterfoil.disclosure.least import Least
from counterfoil.disclosure.report import Report
from counterfoil.results.wording import Wording


class Choice(NamedTuple):
    shared: list[str]
    withheld: list[str]
    confidence: float  # that a person with these shared values gets the decision
    cost: float  # the summed sensitivities of what is shared


@dataclass(frozen=True, repr=False)
class Minimum(Report):
    """The cheapest choice found. If none `reached` the wanted confidence, the surest one."""

    outcome: Any
    reached: bool
    wanted: float
    shared: list[str]
    withheld: list[str]
    confidence: float
    cost: float
    alternatives: list[Choice]
    required: list[str]
    refused: list[str]

    def __str__(self) -> str:
        words, outcome = self.words, self.words.outcome(self.outcome)
        key = "privacy_least" if self.withheld else "privacy_least_all"
        key = key if self.shared else "privacy_least_none"
        lines = [
            words.say(
                key if self.reached else "privacy_least_missed",
                outcome=outcome,
                features=self.listed(self.shared),
                share=self.sure(self.confidence),
                refused=self.listed(self.refused),
                wanted=words.percent(self.wanted, 1),
            )
        ]
        for other in self.alternatives:
            parts = {"features": self.listed(other.shared), "share": self.sure(other.confidence)}
            lines.append(f"  - {words.say('privacy_alternative', **parts)}")
        if self.required:
            lines.append(words.say("privacy_required", features=self.listed(self.required)))
        return "\n".join([*lines, words.say("privacy_hint")])


def minimize(
    forecaster: Forecaster, costs: Floats, confidence: float, n: int, words: Wording
) -> Minimum:
    form = forecaster.donors.form
    decision, found = Least(forecaster, costs, confidence).run(n)
    best, *others = (
        Choice(form.names(c.shared), form.names(~c.shared), c.confidence, c.cost) for c in found
    )
    required, refused = form.names(form.required), form.names(~forecaster.person.shared)
    reached = found[0].suffices
    return Minimum(words, decision.outcome, reached, confidence, *best, others, required, refused)
