"""Composes the account of a case. The audience's `detail` decides how much its text says."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from itertools import compress
from math import inf

from counterfoil.model import Goal
from counterfoil.model.decision import NO_LABEL
from counterfoil.results.account import Account, OptionAccount, Remark
from counterfoil.results.lines import Lines, rises, spelled
from counterfoil.results.parts import Change, Option, Step
from counterfoil.results.serial import WordedChange, WordedOption
from counterfoil.results.wording import Wording

UNUSUAL = 5.0  # a typicality below this percentile is called unusual


@dataclass(frozen=True)
class Narrator:
    words: Wording
    goal: Goal
    is_repeat: bool = False  # whether earlier options were left out
    _worded: list[Lines] = field(default_factory=list, init=False, repr=False, compare=False)

    @property
    def shows_scores(self) -> bool:
        """Lay people get a score only where they asked for one."""
        decision = self.words.context.decision
        if decision.kind == "label" or not decision.labels:
            return False
        return self.words.detail > 1 or self.goal.low > -inf or self.goal.high < inf

    def account(
        self, fact: Step, options: Sequence[Option], hindsight: str | None, remarks: list[Remark]
    ) -> Account:
        """An outcome that all options share is said once, and so is each piece of advice."""
        words, count = self.words, len(options)
        is_shared = not hindsight and len({*map(self.outcome, options)}) == 1
        is_shared &= bool(words.context.decision.labels) and not self.shows_scores
        is_shared &= words.context.confidence is None
        lead = words.say("lead_each") if count > 1 and not hindsight else None
        if is_shared:
            lead = words.say("lead_any" if count > 1 else "lead", outcome=self.outcome(options[0]))
        told: list[OptionAccount] = []
        for number, option in enumerate(options, 1):
            title = words.say("option", number=number) if count > 1 else None
            own = self.option(option, fact, says_outcome=not is_shared, earlier=told)
            told.append(replace(own, title=title))
        if words.detail == 1 and options and all(0 < o.rivals_held == o.rivals for o in options):
            text = words.say("rivals_all", count=options[0].rivals)
            remarks = [Remark("rivals", text), *remarks]
        return Account(self.head(fact), hindsight, lead, told, remarks)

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

    def outcome(self, step: Step) -> str:
        words, outcome = self.words, self.words.outcome(step.outcome)
        if not self.shows_scores or step.score is None or words.context.confidence is not None:
            return outcome
        message = "at_chance" if self.goal.is_probability else "at_score"
        return words.say(message, outcome=outcome, score=words.score(step.score))

    def option(
        self,
        option: Option,
        fact: Step,
        says_outcome: bool = True,
        earlier: Sequence[OptionAccount] = (),
    ) -> OptionAccount:
        """By default it can stand alone."""
        words, held, count = self.words, option.rivals_held, option.rivals
        is_steady = 0 < held == count
        cautions = self.cautions(option, fact, option.durable, is_steady)
        if held < count:
            cautions.append(
                words.say("rivals_some" if held else "rivals_none", held=held, count=count)
            )
        details = [words.say("rivals_all", count=count)] * is_steady
        if words.detail > 2:
            figures = {
                "distance": option.distance,
                "cost": option.cost or 0.0,
                "bound": option.bound,
            }
            parts = {key: words.number(round(value, 2)) for key, value in figures.items()}
            proof = ["optimal"] if option.optimal else ["bound"] * (option.bound > 0)
            details.append(" ".join(words.say(key, **parts) for key in ["measures", *proof]))
        tells_steps = len(option.steps) > 1 and (words.detail > 1 or _has_detour(option))
        return self.told(
            option,
            form="advice" if option.actionable else "hindsight",
            says_outcome=says_outcome,
            price=self.price(option.price, option.optimal and self._goes_by_price),
            confidence=None if option.confidence is None else words.how_sure(option.confidence),
            cautions=cautions,
            steps=[*map(self._step, option.steps)] if tells_steps else [],
            details=details,
            earlier=earlier,
        )

    def told(
        self,
        row: Step,
        *,
        form: str,
        price: str | None,
        cautions: list[str],
        says_outcome: bool = True,
        confidence: str | None = None,
        steps: Sequence[str] = (),
        details: Sequence[str] = (),
        earlier: Sequence[OptionAccount] = (),
    ) -> OptionAccount:
        """Any changed row, as "advice", in "hindsight", or only "supposed"."""
        words, is_usual, result = self.words, row.typicality >= UNUSUAL, self.outcome(row)
        lines = self._lines(row, form == "advice")
        outcome = words.say(f"outcome_{form}", outcome=result) if says_outcome else None
        duration = row.wait and not row.wait.clock and words.say("takes", span=words.span(row.wait))
        rest = [lines.follows, duration or None, price]
        if form == "advice":
            said = [*lines.advice, *rest, outcome, confidence]
        else:
            said = [words.say(form, changes=lines.supposed, outcome=result), *rest, confidence]
        if words.detail > 1 and is_usual:
            share = words.percent(min(row.typicality, 99) / 100)
            details = [words.say("typical", share=share), *details]

        chosen = [*lines.needed, *filter(None, [lines.safer])]
        given = {(x.name, x.advice) for one in earlier for x in (*one.lines, one.safer) if x}
        notes = [
            line.advice
            if len(chosen) == 1
            else words.say("about", label=line.label, text=line.advice)
            for line in chosen
            if line.advice and (line.name, line.advice) not in given
        ]
        if idle := [
            words.label(line.name) if line.name and line.kind == "change" else line.label
            for line in lines.needed
            if line.why
        ]:
            notes.append(words.say("idle", count=len(idle), labels=words.join(idle)))
        notes += [
            words.say("about", label=line.label, text=line.range)
            for line in lines.needed
            if line.range and words.detail > 1
        ]
        if steps:
            notes.append(words.say("steps", steps=words.say("then").join(steps)))
        return OptionAccount(
            title=None,
            text=" ".join(filter(None, said)),
            notes=[*cautions, *notes, *(details if words.detail > 1 else ())],
            lines=lines.needed,
            safer=lines.safer,
            effects=lines.effects,
            follows=lines.follows,
            duration=duration or None,
            price=price,
            outcome=outcome,
            confidence=confidence,
            cautions=cautions,
            steps=[*map(words.sentence, steps)],
            details=[*details],
        )

    def _lines(self, row: Step, is_advice: bool) -> Lines:
        """They are kept, as the JSON tells each option twice."""
        for lines in self._worded:
            if lines.step is row and lines.is_advice == is_advice:
                return lines
        self._worded.append(lines := Lines(self.words, row, is_advice, row.typicality >= UNUSUAL))
        return lines

    def cautions(
        self, row: Step, fact: Step, is_durable: bool | None, is_steady: bool = False
    ) -> list[str]:
        """Lay people are only warned of a case that is unusual, where their own is not."""
        words = self.words
        said = [words.say("brittle_values" if is_steady else "brittle")] * (is_durable is False)
        said += [self._against(c) for c in row.changes if c.against_trend and not c.derived]
        if row.typicality < UNUSUAL and (fact.typicality >= UNUSUAL or words.detail > 1):
            said.append(
                words.say("untypical_already" if fact.typicality < UNUSUAL else "untypical")
            )
        return said

    def price(self, price: float | None, is_least: bool = False) -> str | None:
        message = "price_least" if is_least else "price"
        return self.words.say(message, price=self.words.price(price)) if price else None

    def worded(self, option: Option, fact: Step) -> WordedOption:
        """The foil with its own account, in the keys that each foil of the JSON has."""
        told, changes = self.option(option, fact), []
        lines = {x.name: x for x in (*told.lines, told.safer) if x and x.kind == "change"}
        for change in option.changes:
            name, line = change.feature, lines.get(change.feature)
            pair = self.words.pair(name, change.before, change.after, quoted=False)
            why = self._against(change) if change.against_trend else line.why if line else None
            changes.append(WordedChange(name, *pair, why, line.range if line else None))
        return WordedOption(**vars(option), text=told.text, words=changes, cautions=told.cautions)

    def assumptions(self) -> list[str]:
        """A person is told only of the protected attributes. The rest is for the operator."""
        words, made = self.words, self.words.context.assumptions
        locked = [words.label(name) for name in made if made[name] == "immutable"]
        return [words.say("assumed_immutable", labels=words.join(locked))] if locked else []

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

    def changes(self, message: str, changes: Iterable[Change]) -> str:
        words = self.words
        return words.join(words.say(message, **spelled(words, change)) for change in changes)

    @property
    def _goes_by_price(self) -> bool:
        """Whether the least cost is the least price: nothing is weighted, or was passed over."""
        layers = self.words.policy, self.words.preferences
        weights = [one.weight for layer in layers for one in layer.features.values()]
        weights += [one.weight for layer in layers for one in layer.actions.values()]
        return not self.is_repeat and {*weights} <= {None, 1}

    def _against(self, change: Change) -> str:
        message = "why_lower" if rises(change, self.words) else "why_higher"
        return self.words.say(message, label=self.words.label(change.feature))

    def choices(self, step: Step) -> str:
        """What a step does, in few words."""
        words, wait = self.words, step.wait
        levers = [c for c in step.changes if not (c.derived or (wait and c.feature == wait.clock))]
        parts = [words.action(one.action, one.size) for one in step.taken]
        parts += [self.changes("step_choice", [change]) for change in levers]
        parts += [words.say("wait", span=words.span(wait))] if wait and wait.clock else []
        return words.join(parts) or self.changes("step_change", step.changes)

    def _step(self, step: Step) -> str:
        words, changes = self.words, self.choices(step)
        if words.detail == 1 or step.score is None or words.context.confidence is not None:
            return changes
        return words.say("step_score", changes=changes, score=words.score(step.score))


def _has_detour(option: Option) -> bool:
    """Whether a category has to pass through another value, which makes the order matter."""
    features = [c.feature for step in option.steps for c in step.changes if not c.derived]
    return len(set(features)) < len(features)
