"""What a plan says. It is put together from the very replies that the page shows."""

from datetime import UTC, datetime
from typing import Any, Protocol, TypeAlias

from pydantic import BaseModel, Field

from counterfoil.customers.plans import Contents
from counterfoil.disclosure.foils import LEVELS
from counterfoil.errors import DataError, SettingsError
from counterfoil.explainer import core_of
from counterfoil.letters.composing import used_values
from counterfoil.service import questions
from counterfoil.service.partial import PartialCase

Json: TypeAlias = dict[str, Any]


class Answers(Protocol):
    """The operations that a plan draws on."""

    def what_if(self, question: questions.Edit) -> Json: ...
    def reasons(self, question: questions.Why) -> Json: ...
    def explain(self, question: questions.Explain) -> Json: ...
    def explain_withholding(self, question: questions.ExplainWithholding) -> Json: ...


class UnsignedPlan(BaseModel):
    title: str
    sections: list[list[str | list[str]]] = Field(description="Each a heading and its lines.")
    reasons: list[str] = Field(description="Those that it gives.")
    option: dict[str, Any] = Field(description="The part of an account that it lays out.")


def plan(operations: Answers, asked: questions.Sign, case: PartialCase) -> Json:
    """Any edits have one, also those that fail or are not allowed."""
    core = core_of(case.explainer)
    words, private = core.wording(asked.preferences), case.private
    tried = case.what_if(asked) if private else operations.what_if(asked)
    if not tried["account"]["options"]:
        raise DataError("These edits change nothing, so there is no plan.")
    own, decision = tried["account"]["options"][0], [tried["account"]["decision"]]
    if found := _found(operations, asked, bool(private)):
        found = {**found, "outcome": found["outcome"] if private else own["outcome"]}
    if private:
        now = case.estimate(asked)
        decision += [words.say("letter_plan_unsettled")] * ((now.confidence or 1) < LEVELS[0])
        labels = words.join(map(words.label, private))
        decision.append(words.say("letter_plan_estimated", labels=labels))
    details = used_values(core, case.filled, 0)
    contents = Contents(
        decision,
        [] if private else _reasons(operations, asked),
        found or own,
        {name: value for name, value in details.items() if name in case.shown},
        is_advice=bool(found or (tried.get("reached") and tried["allowed"])),
        is_signed=False,
    )
    laid_out = contents.plan(words, datetime.now(UTC))
    return {**vars(laid_out), "reasons": contents.reasons, "option": contents.option}


def _reasons(operations: Answers, asked: questions.Sign) -> list[str]:
    """The principal reasons against the case. As on the page, it may have none to tell."""
    try:
        why = operations.reasons(questions.Why(fact=asked.fact, preferences=asked.preferences))
    except (DataError, SettingsError):
        return []
    return [] if why["favourable"] else [reason["told"] for reason in why["reasons"]]


def _found(operations: Answers, asked: questions.Sign, is_estimate: bool) -> Json | None:
    """The account of the option that has these edits. Only a search knows its ranges and steps."""
    if asked.search is None:
        return None
    search = {"fact": asked.fact, "target": asked.target, **dict(asked.search)}
    search["preferences"] = (asked.search.preferences or {}) | (asked.preferences or {})
    if is_estimate:
        found = operations.explain_withholding(questions.ExplainWithholding(**search))
    else:
        found = operations.explain(questions.Explain(**search))
    pairs = zip(found["foils"], found["account"]["options"], strict=True)
    return next((told for f, told in pairs if f["actionable"] and f["edits"] == asked.edits), None)
