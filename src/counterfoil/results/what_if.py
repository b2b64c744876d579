"""The answer to a person's own edits."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from math import inf
from typing import Annotated, Any, Self

import numpy as np
from pydantic import GetPydanticSchema, computed_field

from counterfoil.errors import DataError, SettingsError
from counterfoil.model import Goal, Target
from counterfoil.model.oracle import refuse_chance, refuse_gaps
from counterfoil.results.context import Context
from counterfoil.results.narrator import UNUSUAL, Narrator
from counterfoil.results.parts import Change, Step, Unsent
from counterfoil.results.reader import Reader
from counterfoil.results.serial import to_data, to_json
from counterfoil.results.wording import Wording
from counterfoil.search import Engine, Query
from counterfoil.search.confirm import locate
from counterfoil.table import Records

_Opaque = GetPydanticSchema(lambda _, schema_of: schema_of(Any))


@dataclass(frozen=True, repr=False)
class WhatIf(Step):
    """The model's answer to a person's own edits. `Explainer.what_if` makes it.

    Print it for the text. As a `Step`, it has the edited row's `changes`, `values`, `outcome`,
    `score` and `typicality`.

    Attributes:
        fact: The row before the edits.
        reached: Whether the edited row gets the target. None if there is no target.
        clashes: Pairs of features whose values hardly go together, and single extreme ones.
        beyond_limits: The features that were changed in a way that no foil may.
        broken_rules: The rules that the edited row breaks.
    """

    fact: Step
    reached: bool | None
    clashes: list[tuple[str, ...]]
    beyond_limits: list[str]
    broken_rules: list[str]
    narrator: Annotated[Narrator, _Opaque, Unsent] = field(compare=False)
    shown: Annotated[dict[str, Any], Unsent] = field(compare=False)  # `values`, without dummies

    @classmethod
    def of(
        cls, fact: Records, edits: Mapping[Any, Any], query: Query, context: Context, engine: Engine
    ) -> Self:
        """Ask the model about the edited fact."""
        if not isinstance(edits, Mapping):
            raise DataError(
                f"Edits are a dict of columns and their new values, not {type(edits).__name__}."
            )
        engine, settings, schema = engine.with_labels([query.target]), query.settings, fact.schema
        decision, context = engine.oracle.decision, context.with_labels_of(engine)
        for name in map(str, edits):
            formula = settings.policy.feature(name).derived
            if formula and name not in context.assumptions:
                raise SettingsError(
                    f"{name!r} follows from {formula!r}. Edit those columns instead."
                )
        edited, constraints = fact.edited(edits), engine.constraints(settings)
        moves, rows, first = (
            constraints.around(fact.matrix[0]),
            edited.matrix.copy(),
            np.zeros(1, int),
        )
        constraints.follow(moves, rows)
        # A formula that was only found in the sample gives way to what the person says.
        said = np.isin(schema.names, list(map(str, edits)))
        rows[:, said] = edited.matrix[:, said]
        ask = engine.oracle.exact(fact.followed_by(edited))
        answers = ask(np.vstack([fact.matrix, rows, rows]), np.array([0, 1, 1]))
        before, after, again = (answers.take([i]) for i in range(3))
        refuse_chance(after, again)
        refuse_gaps(before, fact, "the facts", first)
        refuse_gaps(after, edited, "the edited facts", first)
        is_aimless = query.target == Target() and len(decision.labels) < 2
        anything = Target(decision.labels[0]) if decision.labels else Target(min=-inf)
        goal = Goal.of(anything if is_aimless else query.target, decision, before)

        start = Reader(fact, context, goal, settings.policy).step(
            locate(fact.matrix, before, engine.coherence)[0], fact.matrix[0]
        )
        end = Reader(edited, context, goal, settings.policy).step(
            locate(rows, after, engine.coherence)[0], rows[0]
        )
        shown = {name: edited.value(0, j, rows[0, j]) for j, name in enumerate(schema.names)}
        changes = [
            Change(name, old, shown[name])
            for j, name in enumerate(schema.names)
            if (old := fact.value(0, j)) != shown[name]
        ]
        beyond, broken = constraints.violations(moves, rows[0])
        clashes = engine.coherence.clashes(rows[0]) if end.typicality < UNUSUAL else []
        return cls(
            **vars(replace(end, changes=changes)),
            fact=start,
            reached=None if is_aimless else bool(goal.is_met(after)[0]),
            clashes=[tuple(schema.names[j] for j in clash) for clash in clashes],
            beyond_limits=[schema.names[j] for j in beyond],
            broken_rules=broken,
            narrator=Narrator(Wording(context, settings), goal),
            shown=shown,
        )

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

    def to_dict(self) -> dict[str, Any]:
        """Everything, as plain data.

        Returns:
            A dict that JSON can hold, with the attributes as its keys.
        """
        return to_data(self)

    def to_json(self, indent: int | None = None) -> str:
        """`to_dict` as JSON.

        Args:
            indent: Spaces per level. By default it is one line.

        Returns:
            The JSON text.
        """
        return to_json(self.to_dict(), indent)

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
        notes = [*narrator.typicality(self, self.fact), *map(self._clash, self.clashes)]
        notes += [words.say("beyond_limit", label=words.label(name)) for name in self.beyond_limits]
        notes += [narrator.rule("breaks_rule", r) for r in self.broken_rules]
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
