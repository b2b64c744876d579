"""A person's own edits to a case of which they keep some values private."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import compress
from typing import Any, Self

from counterfoil._arrays import Flags
from counterfoil.disclosure.caution import locked
from counterfoil.disclosure.donors import Donors
from counterfoil.disclosure.questionnaire import Questionnaire, overwritten
from counterfoil.disclosure.withholding import Withholding
from counterfoil.errors import SettingsError
from counterfoil.explainer import Explainer, core_of
from counterfoil.results import Account, WhatIf
from counterfoil.results.serial import to_data
from counterfoil.service.questions import Edit, Values
from counterfoil.settings import parse
from counterfoil.table import Records


@dataclass(frozen=True)
class PartialCase:
    """Plain values hold the place of the private ones, so that the policy can be applied.

    Nothing that rests on those is told: no role, no warning about the whole row, and no action or
    rule that reads one. The outcome is an estimate from similar cases.
    """

    explainer: Explainer
    questionnaire: Questionnaire
    filled: Records
    visible: Flags

    @classmethod
    def of(cls, explainer: Explainer, donors: Donors, fact: Values) -> Self:
        """Whatever `fact` lacks is private."""
        questionnaire = donors.questionnaire
        person = questionnaire.read(fact, None)
        visible = questionnaire.with_derived(person.shared)
        filled = overwritten(person.fact, ~visible[None], donors.filler)
        if donors.follows.any():  # the page sends no derived value while any other is private
            _, (row,) = donors.derived(filled.matrix, person.shared[None], filled.matrix)
            filled = filled.schema.read(filled.values(0, row))
        return cls(explainer, questionnaire, filled, visible)

    @cached_property
    def private(self) -> list[str]:
        return self.questionnaire.names(~self.visible)

    @cached_property
    def shown(self) -> set[str]:
        """The shared features, and those that follow from them alone."""
        return {*compress(self.filled.schema.names, self.visible)}

    @cached_property
    def actions(self) -> Collection[str]:
        """Those that need no private value."""
        settings = core_of(self.explainer).settings_for(None)
        return locked(settings, self.questionnaire, self.visible).policy.actions.keys()

    def estimate(self, question: Edit, values: Values | None = None) -> Withholding:
        """For the case as it is, or with these values."""
        values, columns = values or self._values, compress(self.filled.schema.columns, self.visible)
        shared = {name: values[name] for column in columns for name in column.sources}
        return self.explainer.withhold(
            shared, self.private, target=question.goal, preferences=question.preferences
        )

    def what_if(self, question: Edit) -> dict[str, Any]:
        """The estimate for the edited case, with the edits' changes, limits and account."""
        tried = self._tried(question)
        before, after = self.estimate(question), self.estimate(question, tried.values)
        narrator, options = tried.narrator, []
        if tried.changes:
            price, cautions = narrator.price(tried.price), tried.breaches
            told = narrator.told(tried, form="supposed", price=price, cautions=cautions)
            said = [*(line.text for line in told.lines), told.follows, told.duration, price]
            text = " ".join(filter(None, [*said, str(after)]))
            options = [replace(told, text=text, notes=cautions, outcome=str(after), details=[])]
        own = tried.to_dict()
        return {
            **after.to_dict(),
            **{key: own[key] for key in ("changes", "actions", "wait", "beyond_limits", "allowed")},
            "account": to_data(Account(str(before), None, None, options, [])),
        }

    @property
    def _values(self) -> Values:
        return self.filled.values(0, self.filled.matrix[0])

    def _tried(self, question: Edit) -> WhatIf:
        schema, hidden = self.filled.schema, set(self.filled.schema.names) - self.shown
        hidden |= {
            f"actions.{name}" for name in self.explainer.policy.actions.keys() - self.actions
        }
        if blind := hidden & {schema.groups.get(name, name) for name in question.edits}:
            raise SettingsError(f"{min(blind)!r} cannot be tried, as it needs a private value.")
        tried = self.explainer.what_if(
            self._values, question.edits, question.goal, preferences=question.preferences
        )
        beyond = [name for name in tried.beyond_limits if name not in hidden]
        broken = [rule for rule in tried.broken_rules if hidden.isdisjoint(parse(rule).columns())]
        own: dict[str, Any] = {"role": "own", "goes_with": None, "rule": None}
        return replace(
            tried,
            changes=[
                replace(change, **own, against_trend=False)
                for change in tried.changes
                if change.feature not in hidden
            ],
            taken=[replace(one, role="own") for one in tried.taken],
            beyond_limits=beyond,
            broken_rules=broken,
            allowed=not (beyond or broken or tried.beyond_totals),
        )
