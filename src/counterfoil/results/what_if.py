"""The answer to a person's own edits."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Annotated, Any

from pydantic import GetPydanticSchema, computed_field

from counterfoil.results.account import Account, Remark
from counterfoil.results.narrator import UNUSUAL, Narrator
from counterfoil.results.parts import Step, Unsent
from counterfoil.results.serial import Serial, to_data

_Opaque = GetPydanticSchema(lambda _, schema_of: schema_of(Any))


@dataclass(frozen=True, repr=False)
class WhatIf(Step, Serial):
    """The model's answer to a person's own edits. `Explainer.what_if` makes it.

    Print it for the text. As a `Step`, it has the edited row's `changes`, `values`, `outcome`,
    `score` and `typicality`.

    Attributes:
        fact: The row before the edits.
        reached: Whether the edited row gets the target. None if there is no target.
        durable: If it does, whether it has the margin that a foil needs.
        price: Of the edits. None where the policy has no prices.
        allowed: Whether a foil could make these edits, as they keep every limit and rule.
        clashes: Pairs of features whose values hardly go together, and single extreme ones.
        beyond_limits: The features and "actions.NAME" that were changed in a way that no foil may.
        beyond_totals: "max_changes" and "budget", where the edits together exceed them.
        broken_rules: The rules that the edited row breaks.
    """

    fact: Step
    reached: bool | None
    durable: bool | None
    price: float | None
    allowed: bool
    clashes: list[tuple[str, ...]]
    beyond_limits: list[str]
    beyond_totals: list[str]
    broken_rules: list[str]
    narrator: Annotated[Narrator, _Opaque, Unsent] = field(compare=False)
    shown: Annotated[dict[str, Any], Unsent] = field(compare=False)  # `values`, without dummies

    @computed_field  # type: ignore[prop-decorator]
    @property
    def realistic(self) -> bool:
        """Whether at least 5% of real rows are less typical."""
        return self.typicality >= UNUSUAL

    @computed_field  # type: ignore[prop-decorator]
    @property
    def text(self) -> str:
        """All of it in plain words."""
        return str(self)

    @computed_field  # type: ignore[prop-decorator]
    @cached_property
    def account(self) -> Account:
        """As an explanation has it. Edits that are allowed and reach the target read as advice."""
        narrator, words, head = self.narrator, self.narrator.words, self.narrator.head(self.fact)
        if not self.changes:
            return Account(head, None, None, [], [Remark("verdict", words.say("what_if_same"))])
        cautions = self.breaches + narrator.cautions(self, self.fact, self.durable)
        touched = {change.feature for change in self.changes}
        cautions += [self._clash(names) for names in self.clashes if touched & {*names}]
        roles = {choice.role for choice in self.changes}
        is_way = (
            self.reached
            and self.allowed
            and ("decisive" in roles or self.outcome != self.fact.outcome)
        )
        form, price = "advice" if is_way else "supposed", narrator.price(self.price)
        option = narrator.told(self, form=form, price=price, cautions=cautions)
        if self.reached is None:
            return Account(head, None, None, [option], [])
        verdict = "what_if_reached" if self.reached else "what_if_missed"
        remark = Remark("verdict", words.say(verdict, goal=narrator.wish()))
        return Account(head, None, None, [option], [remark])

    @property
    def breaches(self) -> list[str]:
        """Each limit and rule that the edits break, in a sentence."""
        words, wait = self.narrator.words, self.wait
        said = [
            # The clock that shows a wait need not be the one that the person has touched.
            words.say("beyond_wait", span=words.span(wait))
            if wait and wait.length > 0 and name == wait.clock
            else words.say("beyond_limit", label=words.choice(name))
            for name in self.beyond_limits
        ]
        said += [words.say(f"beyond_{key}") for key in self.beyond_totals]
        return said + [words.say("breaks_rule", rule=words.rule(r)) for r in self.broken_rules]

    def to_dict(self) -> dict[str, Any]:
        """Everything, as plain data.

        Returns:
            A dict that JSON can hold, with the attributes as its keys.
        """
        return to_data(self)

    def __str__(self) -> str:
        return str(self.account)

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
