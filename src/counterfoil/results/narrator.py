"""Sentences about a result. The audience's `detail` decides how much they say."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import compress
from math import floor, inf, log10
from typing import Any

from counterfoil.model import Goal
from counterfoil.model.decision import NO_LABEL
from counterfoil.results.parts import Change, Option, Step
from counterfoil.results.wording import Wording
from counterfoil.search import Finding, Status
from counterfoil.settings import Limit

UNUSUAL = 5.0  # a typicality below this percentile is called unusual


@dataclass(frozen=True)
class Narrator:
    words: Wording
    goal: Goal
    is_pruned: bool = True  # else a change that is not decisive may have no purpose at all

    @property
    def shows_scores(self) -> bool:
        """Lay people get a score only where they asked for one."""
        decision = self.words.context.decision
        if decision.kind == "label" or not decision.labels:
            return False
        return self.words.detail > 1 or self.goal.low > -inf or self.goal.high < inf

    def head(self, fact: Step) -> str:
        words, labels = self.words, self.words.context.decision.labels
        head = words.say(
            "head", name=words.outcome_name(), outcome=words.outcome(fact.outcome, quoted=False)
        )
        if not self.shows_scores or fact.score is None:
            return head
        message = "head_score" if self.goal.is_probability else "head_raw_score"
        label = words.outcome(labels[self.goal.column])
        return f"{head} {words.say(message, label=label, score=words.score(fact.score))}"

    def sentence(self, option: Option) -> str:
        """The foil in a sentence; more where some changes only go along."""
        words = self.words
        chosen = [change for change in option.changes if not change.derived]
        decisive = [change for change in chosen if change.role == "decisive"] or chosen
        message, score = "would", None
        if self.shows_scores and option.score is not None:
            message = "would_chance" if self.goal.is_probability else "would_raw_score"
            score = words.score(option.score)
        changes = self.changes("if_change", decisive)
        sentences = [
            words.say(message, outcome=words.outcome(option.outcome), score=score, changes=changes)
        ]
        along = "accompanying" if self.is_pruned else "leftover"
        others = {along: chosen[len(decisive) :], "derived": option.changes[len(chosen) :]}
        sentences += [
            words.say(key, changes=self.changes("is_change", some))
            for key, some in others.items()
            if some
        ]
        return " ".join(sentences)

    def notes(self, option: Option, fact: Step) -> list[str]:
        words = self.words
        notes = [
            self._firmness(change)
            for change in option.changes
            if change.holds
            and change.role == "decisive"
            and not (change.holds_to_limit and change.holds[0] == change.holds[1])
        ]
        if len(option.steps) > 1:
            notes.append(
                words.say("steps", steps=words.say("then").join(map(self._step, option.steps)))
            )
        for change in option.changes:
            if advice := words.text(words.policy.feature(change.feature).advice):
                notes.append(words.say("advice", label=words.title(change.feature), advice=advice))
        notes.append(self.typicality(option, fact))
        if words.detail > 2:
            figures = {"distance": option.distance, "cost": option.cost or 0.0}
            figures |= {"density": option.log_density, "before": fact.log_density}
            notes.append(
                words.say("measures", **{k: words.number(round(v, 2)) for k, v in figures.items()})
            )
        return notes

    def reason(self, finding: Finding) -> str | None:
        """Why there is no foil, or fewer than were asked for."""
        words = self.words
        if finding.status == Status.FOUND:
            counts = {"found": len(finding.foils), "wanted": finding.query.n}
            return (
                words.say("shortfall", **counts) if len(finding.foils) < finding.query.n else None
            )
        is_repeat = finding.query.shown and finding.is_failure
        sentences = [words.say("no_other" if is_repeat else finding.status.value, goal=self.wish())]
        sentences += [
            words.say("broken_rule", rule=words.say("quoted", text=r)) for r in finding.broken_rules
        ]
        return " ".join(sentences)

    def nearest_miss(self, miss: Option) -> str:
        words, changes = self.words, self.changes("miss_change", miss.changes)
        if miss.score is not None and (self.shows_scores or not words.context.decision.labels):
            return words.say("nearest_miss_score", changes=changes, score=words.score(miss.score))
        return words.say("nearest_miss", changes=changes, outcome=words.outcome(miss.outcome))

    def relaxation(self, limits: Sequence[Limit], option: Option) -> str:
        words = self.words
        named = words.join(
            words.say(
                f"limit_{key}", label=words.label(name or ""), value=words.say("quoted", text=value)
            )
            for name, key, value in limits
        )
        return f"{words.say('relaxation', limits=named)} {self.sentence(option)}"

    def assumptions(self) -> list[str]:
        words, made = self.words, self.words.context.assumptions
        labels = {
            kind: [words.label(n) for n in made if made[n] == kind] for kind in ("immutable", "up")
        }
        return [
            words.say(f"assumed_{kind}", labels=words.join(some))
            for kind, some in labels.items()
            if some
        ]

    def wish(self) -> str:
        words, goal = self.words, self.goal
        ends = {
            k: words.score(v) for k, v in (("low", goal.low), ("high", goal.high)) if abs(v) < inf
        }
        if goal.label == NO_LABEL:
            return words.say(
                "goal_between" if len(ends) == 2 else "goal_min" if "low" in ends else "goal_max",
                **ends,
            )
        label = words.either(
            map(words.outcome, compress(words.context.decision.labels, goal.accepted))
        )
        return words.say("goal_chance", label=label, score=ends["low"]) if ends else label

    def typicality(self, case: Step, fact: Step) -> str:
        words = self.words
        if case.typicality >= UNUSUAL:
            return words.say("typical", share=words.percent(min(case.typicality, 99) / 100))
        message = "untypical_already" if fact.typicality < UNUSUAL else "untypical"
        return words.say(message, share=words.percent(UNUSUAL / 100))

    def changes(self, message: str, changes: Iterable[Change]) -> str:
        return self.words.join(
            self.words.say(message, **self.spelled(change)) for change in changes
        )

    def spelled(self, change: Change, quoted: bool = True) -> dict[str, Any]:
        name, words = change.feature, self.words
        before = words.value(name, self._shortened(change), quoted)
        after = words.value(name, change.after, quoted)
        return {"label": words.label(name), "before": before, "after": after}

    def _shortened(self, change: Change) -> Any:
        """The old value with the digits that it takes to compare: 22.33 beside 26, not 22.33333."""
        before, after, schema = change.before, change.after, self.words.context.schema
        if not isinstance(before, float) or not isinstance(after, int | float) or before % 1 == 0:
            return before
        if schema.is_category[schema.position(change.feature, "Narrator")] or before == after:
            return before
        smaller = min(abs(before), abs(after - before))
        return round(before, max(2, 2 - floor(log10(smaller))))

    def _firmness(self, change: Change) -> str:
        assert change.holds is not None
        low, high = (self.words.value(change.feature, end) for end in change.holds)
        message = "holds_exactly" if low == high else "holds_between"
        if change.holds_to_limit and low != high and change.before is not None:
            is_rise = (
                change.before < change.after if isinstance(change.after, int | float) else None
            )
            message = {True: "holds_up", False: "holds_down", None: message}[is_rise]
        note = self.words.say(message, label=self.words.title(change.feature), low=low, high=high)
        return f"{note} {self.words.say('holds_odder')}" if change.smaller_is_odder else note

    def _step(self, step: Step) -> str:
        changes = self.changes("step_change", (c for c in step.changes if not c.derived))
        if self.words.detail == 1 or step.score is None:
            return changes
        return self.words.say("step_score", changes=changes, score=self.words.score(step.score))
