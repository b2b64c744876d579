"""The choices of one option and what follows from them, each as a line of the account."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple, get_args

from counterfoil.results.account import Line
from counterfoil.results.parts import Change, Option, Role, Step, Taken, Wait
from counterfoil.results.wording import Wording
from counterfoil.settings import parse

_ROLES = get_args(Role)  # the most needed first
_FEW = 2  # of the values that follow, a lay text names so many


class Choice(NamedTuple):
    line: Line  # whose text is still a clause
    role: Role
    supposed: str  # as something that might be so, rather than something to do
    along: str  # as the new value alone
    enough: str | None = None  # how far its number can give
    partner: str | None = None  # the choice that calls for it, unless a stated rule does
    rule: str | None = None


@dataclass(frozen=True)
class Lines:
    """Words a row's choices as advice, or else only supposes them."""

    words: Wording
    step: Step
    is_advice: bool
    is_usual: bool  # whether real cases are like the row

    @cached_property
    def needed(self) -> list[Line]:
        return [self._line(choice) for choice in self._choices if choice is not self._spare]

    @cached_property
    def safer(self) -> Line | None:
        if not (spare := self._spare):
            return None
        message = "safer_first" if self._precedes_wait(spare) else "safer"
        text = self.words.say(message, change=spare.line.text)
        return replace(spare.line, text=text, why=self.words.say("why_safer"))

    @cached_property
    def effects(self) -> list[Line]:
        return [
            replace(line, text=self._stated(line)) for line in map(self._valued, self._following)
        ]

    @property
    def supposed(self) -> str:
        """All the choices, to follow a "with"."""
        return self.words.join(choice.supposed for choice in self._choices)

    @property
    def advice(self) -> list[str]:
        """The sentences of a text. Changes that only go with others share one."""
        words = self.words
        own = [c for c in self._choices if c is not self._spare and not c.partner]
        said = [self._line(choice).text for choice in own]
        if along := [c.along for c in self._choices if c.partner]:
            message = "along_usual" if self.is_usual else "along"
            said.append(words.say(message, changes=words.join(along)))
        return said + ([self.safer.text] if self.safer else [])

    @property
    def follows(self) -> str | None:
        """Lay people are told a few of them, and none that goes without saying."""
        words, told = self.words, self._following
        if words.detail == 1:
            told = [change for change in told if not self._is_obvious(change)][:_FEW]
        changes = [words.say("step_change", **spelled(words, change)) for change in told]
        message = "follows" if len(self._choices) == 1 else "all_follows"
        message = message if self.is_advice else "would_follow"
        return words.say(message, changes=words.join(changes)) if changes else None

    @cached_property
    def _choices(self) -> list[Choice]:
        """In the order in which to make them, which every surface keeps."""
        step, wait = self.step, self.step.wait
        clock = next((c for c in step.changes if wait and c.feature == wait.clock), None)
        levers = [c for c in step.changes if not c.derived and c is not clock]
        choices = [*map(self._change, levers), *map(self._action, step.taken)]
        if wait and clock:
            is_wait = wait.length > 0 and (self.is_advice or clock.derived)
            choices.append(self._wait(wait, clock) if is_wait else self._change(clock))
        choices = choices or [*map(self._change, step.changes)]
        return sorted(choices, key=self._place)

    def _place(self, choice: Choice) -> tuple[int, bool, int, int]:
        """The needed ones first, and a wait after what can be done at once."""
        line, role = choice.line, _ROLES.index(choice.role)
        role = 0 if choice.rule and choice.role == "accompanying" else role
        first = 0
        if self._is_tied(line):  # the search's steps know which of them must come first
            steps = self.step.steps if isinstance(self.step, Option) else []
            first = 1 + next((k for k, step in enumerate(steps) if _makes(step, line)), 0)
        is_late = line.kind == "wait" and not choice.rule
        return 0 if self._precedes_wait(choice) else role, is_late, role, first

    def _is_tied(self, line: Line) -> bool:
        """Whether a rule reads both what it moves and what another choice does."""
        policy, own = self.words.policy, self._moved(line)
        others = {c.feature for c in self.step.changes if c.action or not c.derived} - own
        rules = ({*parse(r).columns()} for r in (*(policy.rules or ()), *(policy.relations or ())))
        return any(read & own and read & others for read in rules)

    def _moved(self, line: Line) -> set[str]:
        return {c.feature for c in self.step.changes if line.name in (c.feature, c.action)}

    def _precedes_wait(self, choice: Choice) -> bool:
        """Whether it restarts a clock, so that making it after the wait would undo that."""
        features, wait = self.words.policy.features.values(), self.step.wait
        resets = {name for feature in features for name in feature.reset_by}
        return bool(wait and wait.clock and self._moved(choice.line) & resets)

    @cached_property
    def _following(self) -> list[Change]:
        chosen = {c.line.name for c in self._choices if c.line.kind == "change"}
        following = (
            c for c in self.step.changes if c.feature not in chosen or c.chosen is not None
        )
        return sorted(following, key=lambda change: (_ROLES.index(change.role), change.derived))

    @cached_property
    def _spare(self) -> Choice | None:
        """Only one, as the model was asked about the row without each choice, not without two."""
        callers = {(c.goes_with or "").removeprefix("actions.") for c in self.step.changes}
        callers |= {self.step.wait.clock or ""} if self.step.wait and "wait" in callers else set()
        spare = [c for c in self._choices if c.role == "margin" and c.line.name not in callers]
        return spare[-1] if spare and self.is_advice and len(self._choices) > 1 else None

    def _is_obvious(self, change: Change) -> bool:
        """That time passes, or that an action switches on what its label names."""
        if change.action:
            return not self.words.is_number(change.feature, change.after)
        feature = self.words.policy.feature(change.feature)
        if feature.lapses_after:  # the wait's own line names it
            return self.is_advice and bool(self.step.wait and self.step.wait.clock)
        return self.is_advice and bool(feature.clock) and rises(change, self.words)

    def _line(self, choice: Choice) -> Line:
        """A number's limit holds with the rest as it is, so it only stands in a lone line."""
        words, line, note = self.words, choice.line, choice.rule
        if choice.enough and len(self._choices) == 1:
            note = choice.enough
        elif choice.enough:
            line = replace(line, range=words.say("enough_beside", range=choice.enough))
        if not self.is_advice:
            text = self._stated(line) if line.kind == "change" else words.sentence(line.text)
            return replace(line, text=text, range=None, advice=None)
        is_idle = choice.role in ("own", "accompanying") and not (choice.partner or choice.rule)
        if is_idle and any(c.role == "decisive" for c in self._choices):
            line = replace(line, why=words.say("why_own"))
        if choice.partner:
            note = words.say(
                "goes_with_usual" if self.is_usual else "goes_with", other=choice.partner
            )
        text = words.say("noted", clause=line.text, note=note) if note else line.text
        return replace(
            line, text=words.sentence(text, line.name if line.kind == "change" else None)
        )

    def _change(self, change: Change) -> Choice:
        words, name = self.words, change.feature
        if change.chosen is not None:
            change = replace(change, after=change.chosen)
        parts, is_up = spelled(words, change), rises(change, words)
        verb = "raise" if is_up else "lower"
        if not (words.is_number(name, change.before) and words.is_number(name, change.after)):
            verb = "change" if change.before is not None else "supply"
        line = replace(self._valued(change), text=words.say(verb, **parts))
        choice = Choice(line, change.role, words.say("instead", **parts), words.say("at", **parts))
        if change.holds and change.role == "decisive":
            near = change.holds[0 if is_up or change.before is None else 1]
            ends = [None if near == change.after else near, change.too_far]
            near, far = (end if end is None else words.exactly(name, end)[0] for end in ends)
            choice = choice._replace(enough=self._enough(near, far))
        return self._tied(choice, change)

    def _tied(self, choice: Choice, change: Change | None) -> Choice:
        """With the rule or the other choice that calls for it, as one of its changes knows."""
        words, rule = self.words, change and change.rule
        is_wish = rule and parse(rule).op == "changed"
        if rule and not is_wish and rule not in (words.policy.relations or ()):
            return choice._replace(rule=words.say("required", rule=words.rule(rule)))
        partner = change.goes_with if change else None
        return choice._replace(partner=partner and words.choice(partner))

    def _action(self, taken: Taken) -> Choice:
        words, name = self.words, taken.action
        text = words.action(name, taken.size)
        line = Line("action", name, text, text[:1].upper() + text[1:])
        supposed = words.say("supposed_action", action=text)
        effect = next((change for change in self.step.changes if change.action == name), None)
        choice = self._tied(Choice(line, taken.role, supposed, supposed), effect)
        if not taken.holds or taken.role != "decisive":
            return choice
        ends = [None if taken.holds[0] == taken.size else taken.holds[0], taken.too_far]
        near, far = (end if end is None else words.size(name, end) for end in ends)
        return choice._replace(enough=self._enough(near, far))

    def _wait(self, wait: Wait, clock: Change) -> Choice:
        words, span = self.words, self.words.span(wait)
        lapsing = [
            words.label(change.feature)
            for change in self.step.changes
            if words.policy.feature(change.feature).lapses_after and change.derived
        ]
        text = words.say("wait_clean" if lapsing else "wait", span=span, labels=words.join(lapsing))
        line = Line("wait", wait.clock, text, span[:1].upper() + span[1:])
        supposed = words.say("supposed_wait", span=span)
        return self._tied(Choice(line, clock.role, supposed, supposed), clock)

    def _enough(self, near: str | None, far: str | None) -> str | None:
        message = "enough_between" if near and far else "enough" if near else "too_far"
        return self.words.say(message, near=near, far=far) if near or far else None

    def _valued(self, change: Change) -> Line:
        words, name = self.words, change.feature
        _, before, after = spelled(words, change, quoted=False).values()
        advice = None if change.derived else words.text(words.policy.feature(name).advice)
        return Line("change", name, "", words.title(name), before, after, advice=advice)

    def _stated(self, line: Line) -> str:
        return self.words.say("stated", label=line.label, before=line.before, after=line.after)


def _makes(step: Step, line: Line) -> bool:
    if line.kind == "action":
        return line.name in step.actions
    return any(change.feature == line.name and not change.derived for change in step.changes)


def spelled(words: Wording, change: Change, quoted: bool = True) -> dict[str, Any]:
    pair = words.roughly if change.derived else words.pair
    before, after = pair(change.feature, change.before, change.after, quoted)
    return {"label": words.label(change.feature), "before": before, "after": after}


def rises(change: Change, words: Wording) -> bool:
    if change.before is None or change.after is None:
        return False
    schema = words.context.schema
    levels = getattr(schema.columns[schema.position(change.feature, "Lines")], "levels", ())
    if change.before in levels and change.after in levels:
        return bool(levels.index(change.before) < levels.index(change.after))
    return not levels and bool(change.before < change.after)
