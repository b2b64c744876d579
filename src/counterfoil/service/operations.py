"""What a person can ask of an explainer: JSON in, JSON out, and nothing kept."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from math import floor, log10
from typing import Any, NamedTuple

import numpy as np

from counterfoil.disclosure.donors import Donors
from counterfoil.explainer import Explainer, core_of
from counterfoil.languages import available
from counterfoil.model import Target
from counterfoil.results import WhatIf
from counterfoil.results.serial import ExplanationData
from counterfoil.service import actions, limits, plans, questions, reasons, replies
from counterfoil.service.examples import made_up_cases
from counterfoil.service.form import Form, Revision, describe, revision_of, with_dummies
from counterfoil.service.partial import PartialCase
from counterfoil.service.questions import Case, Question, Values
from counterfoil.service.refusals import RefusedError, Reply, reply_of
from counterfoil.service.speaking import wording_for

_EXAMPLES = 5


class Operation(NamedTuple):
    question: type[Question]
    answer: Callable[[Any, Any], Any]  # a method that takes the question
    reply: type

    def call(self, owner: Any, body: bytes, features: Sequence[str] = ()) -> Reply:
        return reply_of(
            lambda: self.answer(owner, self.question.model_validate_json(body)), features
        )


@dataclass(frozen=True)
class Operations:
    """The service's operations for one explainer. They work without HTTP too.

    Args:
        explainer: Answers the requests, under its own policy.
        examples: Cases for "Fill in an example". Everyone sees them, so they must be public. By
            default they are made up.
        introduction: A paragraph above the form, by language.
        release: Tells models apart that agree on the sample, as their fingerprints do not.
    """

    explainer: Explainer
    examples: Sequence[Case] = ()
    introduction: Mapping[str, str] = field(default_factory=dict)  # by language
    release: str = ""

    def call(self, name: str, body: bytes) -> Reply:
        """Answer one request.

        Args:
            name: The operation, as in its address: "explain" for `/v1/explain`.
            body: The request, as JSON.

        Returns:
            The HTTP status and the JSON of the reply, or of the refusal.
        """
        operation = OPERATIONS[name]

        def answer() -> Any:
            question = operation.question.model_validate_json(body)
            if getattr(question, "revision", None) not in (None, self._revision):
                raise RefusedError("conflict", "The policy has changed. Get the schema again.")
            reply = operation.answer(self, question)
            if name not in ("schema", "revision", "actions"):  # which do not ask the model
                core_of(self.explainer).engine.oracle.check_unchanged()
            return reply

        return reply_of(answer, self.explainer.features, lambda: wording_for(body, self.explainer))

    def warm_up(self) -> None:
        """Whatever the first request would load or work out, so that no person waits for it."""
        _ = core_of(self.explainer).engine.reading.structure  # or the first proof would read it
        for language in (None, *available()):
            self.call("schema", questions.Describe(language=language).model_dump_json().encode())
        for case in self._examples[:1]:
            for name in ("explain", "withhold"):
                self.call(name, case.model_dump_json().encode())
            for name in ("reasons", "actions"):
                self.call(name, case.model_dump_json(include={"fact"}).encode())

    def form(self, language: str | None = None) -> Form:
        """The schema without its examples and introduction. It is worked out once per language."""
        if language not in self._forms:
            self._forms[language] = describe(self.explainer, language, self.release)
        return self._forms[language]

    def schema(self, question: questions.Describe) -> dict[str, Any]:
        """The features with their labels, limits and population, and what may be adjusted."""
        form = self.form(question.language)
        extras = {"examples": self._examples, "introduction": self.introduction.get(form.language)}
        return form.model_copy(update=extras).model_dump()

    def revision(self, question: Question) -> dict[str, str]:
        """The schema's revision alone, so that an open page can tell when it is out of date."""
        return {"revision": self._revision}

    def explain(self, question: questions.Explain) -> dict[str, Any]:
        """What would have to be different. The reply is the library's `Explanation.to_json()`."""
        fact = self._fact(question.fact)
        return self.explainer.explain(
            fact,
            self._goal(question, fact, []),
            n=question.n,
            preferences=question.preferences,
            method=question.method,
            time_limit=limits.SEARCH_SECONDS,
            exclude=question.exclude,
        ).to_dict()

    def reasons(self, question: questions.Why) -> dict[str, Any]:
        """Why the case was decided as it was: its principal reasons, the strongest first."""
        return reasons.reasons(self.explainer, self._fact(question.fact), question)

    def actions(self, question: questions.OfCase) -> dict[str, Any]:
        """The policy's actions that are open to the case, with their sizes.

        Those that need a value which `fact` lacks are left out.
        """
        case = self._partial(question)
        return actions.open_actions(self.explainer, case.filled, case.actions)

    def what_if(self, question: questions.Edit) -> dict[str, Any]:
        """The outcome with some values edited. Without edits, the decision as it stands."""
        return self.explainer.what_if(
            self._fact(question.fact),
            question.edits,
            question.goal,
            preferences=question.preferences,
        ).to_dict()

    def plan(self, question: questions.Sign) -> dict[str, Any]:
        """The edits as a plan to take away, unsigned. What `fact` lacks is private."""
        return plans.plan(self, question, self._partial(question))

    def withhold(self, question: questions.Withhold) -> dict[str, Any]:
        """The likeliest outcome without the private values, and how sure it is."""
        return self.explainer.withhold(
            *self._in_private(question), target=question.goal, preferences=question.preferences
        ).to_dict()

    def sharing(self, question: questions.Withhold) -> dict[str, Any]:
        """What sharing a private feature, or keeping a shared one private, would do."""
        return self.explainer.sharing(
            *self._in_private(question), target=question.goal, preferences=question.preferences
        ).to_dict()

    def explain_withholding(self, question: questions.ExplainWithholding) -> dict[str, Any]:
        """Options that change only shared features, each with how sure its outcome is."""
        fact, withheld = self._in_private(question)
        return self.explainer.explain_withholding(
            fact,
            withheld,
            self._goal(question, fact, withheld),
            n=question.n,
            preferences=question.preferences,
            time_limit=limits.SEARCH_SECONDS,
            exclude=question.exclude,
        ).to_dict()

    def what_if_withholding(self, question: questions.Edit) -> dict[str, Any]:
        """The likeliest outcome with some shared values edited. What `fact` lacks is private."""
        return self._partial(question).what_if(question)

    def attributions(self, question: questions.Attribute) -> dict[str, Any]:
        """Each feature's Shapley value."""
        fact, withheld = self._in_private(question)
        values = self.explainer.attributions(
            fact, withheld=withheld, outcome=question.outcome, budget=question.budget, pooled=True
        )
        return {"contributions": {str(k): float(v) for k, v in values.items()}, **values.attrs}

    def minimize(self, question: questions.Minimize) -> dict[str, Any]:
        """The least that must be shared for the decision to stay the same."""
        fact, withheld = self._in_private(question)
        return self.explainer.minimize(
            fact, question.confidence, refuse=withheld, preferences=question.preferences
        ).to_dict()

    def interview(self, question: questions.Minimize) -> dict[str, Any]:
        """The next question, given the answers in `fact`. What is `withheld` is not asked for."""
        return self.explainer.interview(
            self._fact(question.fact),
            question.confidence,
            refuse=question.withheld,
            preferences=question.preferences,
        ).to_dict()

    def _in_private(
        self, question: questions.Withhold | questions.Attribute | questions.Minimize
    ) -> tuple[Values, list[str]]:
        fact, policy = self._fact(question.fact), self.explainer.policy
        absent = [
            column.name
            for column in self.explainer.schema.columns
            if fact.keys().isdisjoint(column.sources) and not policy.feature(column.name).derived
        ]
        return fact, question.withheld or absent

    def _partial(self, question: questions.OfCase) -> PartialCase:
        return PartialCase.of(self.explainer, self._donors, self._fact(question.fact))

    def _fact(self, values: Values) -> Values:
        return with_dummies(self.explainer.schema, values)

    def _goal(self, question: questions.Aimed, fact: Values, withheld: list[str]) -> Target:
        """For a number with no target or better end: a clear step up, or down near the top."""
        engine, decision = core_of(self.explainer).engine, self.explainer.decision
        if question.goal != Target() or decision.labels or decision.better:
            return question.goal
        now, usual = self.explainer.withhold(fact, withheld).outcome, engine.answers.scores[:, 0]
        low, high, top = np.quantile(usual, [0.25, 0.75, 0.95])
        step = (high - low or usual.std() or 1.0) / 2
        decimals = -floor(log10(step))
        if now + step <= max(top, np.median(usual) + step):
            return Target(min=round(float(now + step), decimals))
        return Target(max=round(float(now - step), decimals))

    @cached_property
    def _revision(self) -> str:
        return revision_of(self.explainer, self.release)

    @cached_property
    def _donors(self) -> Donors:
        return Donors.of(core_of(self.explainer).engine)

    @cached_property
    def _forms(self) -> dict[str | None, Form]:
        return {}

    @cached_property
    def _examples(self) -> list[Case]:
        return list(self.examples or made_up_cases(self.explainer))[:_EXAMPLES]


OPERATIONS = {
    "schema": Operation(questions.Describe, Operations.schema, Form),
    "revision": Operation(Question, Operations.revision, Revision),
    "explain": Operation(questions.Explain, Operations.explain, ExplanationData),
    "reasons": Operation(questions.Why, Operations.reasons, reasons.Reasons),
    "actions": Operation(questions.OfCase, Operations.actions, actions.OpenActions),
    "what-if": Operation(questions.Edit, Operations.what_if, WhatIf),
    "plan": Operation(questions.Sign, Operations.plan, plans.UnsignedPlan),
    "withhold": Operation(questions.Withhold, Operations.withhold, replies.Estimate),
    "sharing": Operation(questions.Withhold, Operations.sharing, replies.Sharing),
    "explain-withholding": Operation(
        questions.ExplainWithholding, Operations.explain_withholding, ExplanationData
    ),
    "what-if-withholding": Operation(
        questions.Edit, Operations.what_if_withholding, replies.EditedEstimate
    ),
    "attributions": Operation(questions.Attribute, Operations.attributions, replies.Attributions),
    "minimize": Operation(questions.Minimize, Operations.minimize, replies.Minimum),
    "interview": Operation(questions.Minimize, Operations.interview, replies.Interview),
}
