"""What a link's holder may ask and see. docs/service.md gives the reasons.

They learn the decision only for cases within the policy's limits of their own, and no score unless
the policy shows scores. Whatever is not listed here as allowed is refused or left out.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from counterfoil.customers.links import Grant, reveals_scores, shows_scores
from counterfoil.explainer import Explainer, core_of
from counterfoil.moves import Edits, review
from counterfoil.results.parts import Wait
from counterfoil.results.wording import Wording
from counterfoil.service import questions
from counterfoil.service.refusals import RefusedError
from counterfoil.table import changed

_QUESTIONS: dict[str, tuple[type[questions.OfCase], set[str]]] = {
    "explain": (questions.Explain, {"target", "preferences", "revision", "n", "exclude"}),
    "what-if": (questions.Edit, {"target", "preferences", "revision", "edits"}),
    "receipt": (questions.Sign, {"target", "preferences", "revision", "edits", "search"}),
    "plan": (questions.Sign, {"target", "preferences", "revision", "edits", "search"}),
    "reasons": (questions.Why, {"preferences", "revision", "count"}),
    "actions": (questions.OfCase, {"revision"}),
}
# Not `audience` or `detail`, which put scores into the text, nor a margin that could be tuned until
# it shows one, nor `effort`.
_PREFERENCES = {
    *("features", "actions", "rules", "max_changes", "budget", "longest_wait", "language"),
    *("realism", "sparsity", "diversity", "distance", "robustness"),
}
# The parts of a reply whose numbers tell nothing of a score.
_NO_SCORES = {
    *("values", "value", "changes", "taken", "actions", "wait", "price", "outcome", "typicality"),
    *("edits", "target", "limits", "preferences", "fingerprints"),
}


@dataclass(frozen=True)
class Confinement:
    """Keeps the questions and replies of one link to its own case."""

    grant: Grant
    explainer: Explainer

    def question(self, operation: str, asked: Mapping[str, Any]) -> dict[str, Any]:
        """The holder's question about the link's case, or else a `RefusedError`."""
        if operation not in _QUESTIONS:
            raise RefusedError("not_offered", "A link does not offer this operation.")
        shape, allowed = _QUESTIONS[operation]
        _refuse(asked.keys() - allowed, "A link does not take")
        question = {**asked, "fact": self.grant.fact}
        if "target" in allowed and question.get("target") is None:
            question["target"] = self.grant.target
        parsed = shape.model_validate(question)
        if isinstance(parsed, questions.AboutCase):
            _refuse((parsed.preferences or {}).keys() - _PREFERENCES, "A link cannot set")
        if isinstance(parsed, questions.Aimed) and reveals_scores(parsed.goal, self.explainer):
            raise RefusedError("not_offered", "A link cannot aim for a score.")
        if isinstance(parsed, questions.Edit):
            language = (parsed.preferences or {}).get("language")
            words = core_of(self.explainer).wording(language and {"language": language})
            self._check_edits(parsed.edits, words)
        if isinstance(parsed, questions.Sign) and parsed.search:
            self.question("explain", dict(parsed.search))
        return question

    def reply(self, answer: dict[str, Any]) -> dict[str, Any]:
        """What the holder may see of an answer."""
        return answer if shows_scores(self.explainer.policy) else without_scores(answer)

    def difference(self, tried: dict[str, Any], words: Wording) -> str | None:
        """How the decision in a what-if's answer differs from the letter's, and what to do."""
        now = words.outcome(tried["fact"]["outcome"])
        if self.grant.outcome is None:  # a link of 0.3.0 does not know the letter's
            is_met = tried["reached"] and not tried["changes"]
            note = words.say("letter_may_differ") if is_met else None
        elif isinstance(self.grant.outcome, str) and not self.explainer.decision.labels:
            note = words.say("letter_may_differ")  # the model gave labels then
        else:
            before = words.outcome(self.grant.outcome)
            note = words.say("letter_differs", before=before, now=now) if before != now else None
        return note and f"{note} {words.say('letter_stands')}"

    def decision(self, tried: dict[str, Any], words: Wording) -> list[str]:
        """What a plan says of it, given a what-if's answer: under the letter's reference."""
        reference = self.grant.reference
        said = [
            reference and words.say("letter_reference", reference=reference),
            tried["account"]["decision"],
            self.difference(tried, words),
        ]
        return [*filter(None, said)]

    def form(self, form: dict[str, Any]) -> dict[str, Any]:
        """The schema with the case, and without what a link does not offer."""
        schema, audience = self.explainer.schema, form["audience"]
        fact = schema.read(self.grant.fact)
        return form | {
            "adjustable": [key for key in form["adjustable"] if key in _PREFERENCES],
            "audiences": {audience: form["audiences"][audience]},
            "examples": [],
            "link": {
                "fact": {name: fact.value(0, j) for j, name in enumerate(schema.names)},
                "changeable": self._changeable(),
                "reference": self.grant.reference,
                "expires": self.grant.expires,
                "requests": self.grant.requests,
            },
        }

    def _check_edits(self, edits: Mapping[str, Any], words: Wording) -> None:
        """Before the model is asked, as its errors could tell something too."""
        fact, limits = (
            self.explainer.schema.read(self.grant.fact),
            core_of(self.explainer).engine.base,
        )
        own = Edits.of(fact, edits)
        # The limits are checked on codes, and all rare or unknown values share one.
        for j in np.flatnonzero(own.said):
            if own.row[j] != own.row[j] or fact.schema.columns[j].value(own.row[j]) is None:
                _refuse({fact.schema.names[j]}, "A link cannot give a missing or rare value to")
        judged = review(limits, fact.matrix[0], own)
        beyond, broken, totals = judged.violations
        if names := {limits.choices.name(k) for k in (*beyond, *judged.overruled)}:
            name = min(names & edits.keys() or names)
            told, choices = words.say("beyond_limit", label=words.choice(name)), limits.choices
            clocks = [choices.name(j) for j in sorted(choices.clocks.moved) if own.said[j]]
            if name not in edits and clocks and (passed := judged.row[choices.passed]) > 0:
                wait = Wait(*choices.clocks.spoken(float(passed)), None)  # which another clock bars
                name, told = clocks[0], words.say("beyond_wait", span=words.span(wait))
            error = f"The policy does not allow this change of {name!r:.80}."
            raise RefusedError("not_offered", error, name, told)
        if "max_changes" in totals:
            error = f"The policy allows at most {self.explainer.policy.max_changes} changes."
            raise RefusedError("not_offered", error, message=words.say("beyond_max_changes"))
        if (broken or totals) and changed(judged.row, judged.moves.fact).any():
            causes = [words.say("breaks_rule", rule=words.rule(rule)) for rule in broken if rule]
            causes += [words.say(f"beyond_{key}") for key in totals]
            error = "These changes break a rule or the budget of the policy."
            raise RefusedError("not_offered", error, message=" ".join(causes) or None)

    def _changeable(self) -> list[str]:
        limits = core_of(self.explainer).engine.base
        moves = limits.around(self.explainer.schema.read(self.grant.fact).matrix[0])
        columns = np.flatnonzero(moves.first < moves.stop).tolist()
        columns += limits.choices.clocks.moved if limits.choices.wait in columns else []
        return [limits.choices.name(k) for k in sorted(columns) if k != limits.choices.wait]


def without_scores(part: Any) -> Any:
    """A reply with null for each number that is not known to be harmless."""
    if isinstance(part, dict):
        return {k: v if k in _NO_SCORES else without_scores(v) for k, v in part.items()}
    if isinstance(part, list):
        return [without_scores(item) for item in part]
    return None if isinstance(part, int | float) and not isinstance(part, bool) else part


def _refuse(names: set[str], why: str) -> None:
    if names:
        raise RefusedError("not_offered", f"{why} {min(names)!r:.80}.")
