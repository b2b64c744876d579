"""An audit's groups, limits, actions and figures in words, with the policy's labels."""

import re
from collections.abc import Iterable, Mapping
from math import ceil, floor
from typing import Any

import pandas as pd

from counterfoil.audit.actions import Action
from counterfoil.audit.gaps import Gap
from counterfoil.audit.groups import FEWEST, Band, Pool
from counterfoil.audit.obstacles import Way
from counterfoil.audit.rewards import Barred
from counterfoil.audit.tally import Counts, FlaggedFact, Group
from counterfoil.model import Target
from counterfoil.moves import Choices
from counterfoil.results.wording import Wording

_LIMITS = {
    "immutable": "{} may not change",
    "min": "the lowest {} allowed",
    "max": "the highest {} allowed",
    "max_change": "the largest change of {} allowed",
    "direction": "{} may only move one way",
    "step": "the size of the steps in which {} may change",
    "allowed": "the values allowed for {}",
    "forbid": "the changes forbidden for {}",
    "rules": "the rule “{}”",
    "max_changes": "the limit on the number of changes",
    "past": "{} lies in the past",
    "levers": "only the levers may change",
    "actions": "the action “{}” is ruled out",
    "budget": "the budget",
    "longest_wait": "the longest wait",
}
_EDITS = {
    "set": "change {} to {}",
    "at_least": "raise {} to at least {}",
    "at_most": "lower {} to at most {}",
}
_GAPS = {  # if the group is better off, and if it is worse off
    "share_in_need": ("is refused less often", "is refused more often"),
    "share_found": ("has a way back more often", "has a way back less often"),
    "cost": ("tends to need smaller changes", "tends to need larger changes"),
    "share_lasting": ("has advice that lasts more often", "has advice that lasts less often"),
}
# A policy's labels speak to the person, and an audit speaks about people.
_OPENING = re.compile(r"^(your|the|ihre?|deine?|sus?|tus?) (?=\S)", re.IGNORECASE)
_THIRD_PERSON = {"you": "they", "your": "their", "yours": "theirs", "yourself": "themselves"}
_BARE = re.compile(r"[\W\d].*|yes|no|true|false|none|other|missing", re.IGNORECASE)


def in_order(groups: Mapping[Group, Counts]) -> list[Group]:
    """Bands from low to high, other groups by name, and the missing and the pooled last."""

    def key(value: Any) -> tuple[Any, ...]:
        if isinstance(value, Band):
            return (0,) if value.low is None else (1, value.low)
        if isinstance(value, int | float):
            return 2, value
        return 3 + (value is None) + 2 * isinstance(value, Pool), str(value)

    return sorted(groups, key=lambda group: [key(value) for _, value in group])


class AuditWording:
    """The sentences are English, whatever the language of the labels."""

    def __init__(self, words: Wording, choices: Choices) -> None:
        self._words, self._choices = words, choices
        self._schema = words.context.schema

    def label(self, name: str) -> str:
        label = self._words.label(name)
        return label if label == name else _about_people(_OPENING.sub("", label))

    def target(self, target: Target) -> str:
        words = self._words
        if target.is_range:
            ends = ("at least", target.min), ("at most", target.max)
            return " and ".join(f"{s} {self._score(end)}" for s, end in ends if end is not None)
        labels = " or ".join(map(words.outcome, target.labels))
        if target.probability is None:
            return labels
        return f"{labels} with a probability of at least {self._score(target.probability)}"

    def group(self, group: Group) -> tuple[str, str]:
        """Its columns, and its values in them."""
        by = " and ".join(self.label(name) for name, _ in group)
        if not (pool := _pool(group)):
            return by, self._members(group) or "Everyone"
        if len(pool.named) != 1 or not pool.others:
            return by, "small groups, pooled"
        return by, f"{self._named(group, pool)[0][0]}, pooled with {pool.others:,} more"

    def pool(self, group: Group) -> str | None:
        """Who is in it and why, if it is a pool."""
        if not (pool := _pool(group)):
            return None
        parts = [f"“{name}” ({_people(size)})" for name, size in self._named(group, pool)]
        if pool.others:
            who = "with no value" if pool.are_missing else f"in groups of fewer than {FEWEST}"
            parts.append(f"{_people(pool.others)} {who}")
        why = f"Figures for fewer than {FEWEST} people could point to a person"
        why += ", and could be worked out if the rest were shown apart" * bool(pool.named)
        return f"The pool holds {self._words.join(parts)}. {why}."

    def gap(self, gap: Gap, own: Counts, everyone: Counts) -> str:
        """A gap among the refused comes with the rates of refusal, which may point elsewhere."""
        by, group = self.group(gap.group)
        subject = f"group “{group}”" + f" ({by})" * (":" not in group)
        show = self.cost if gap.measure == "cost" else self.share
        figures = f"{show(gap.value)} against {show(gap.others)} for all others"
        if gap.measure == "cost":
            figures = f"median cost {figures}"
            if show(gap.value) == show(gap.others):
                figures = self._beside_median(gap, own, everyone)
        finding = f"{subject} {_GAPS[gap.measure][gap.is_worse]}: {figures}."
        if gap.measure == "share_in_need":
            return f"The {finding}"
        text = f"Among the refused, the {finding}"
        if everyone.in_need == everyone.people:
            return text
        rest = (everyone.in_need - own.in_need) / (everyone.people - own.people)
        rates = f"{self.share(own.in_need / own.people)} are refused, against {self.share(rest)}"
        return f"{text} Of this group, {rates}."

    def refusals(self, groups: Mapping[Group, Counts]) -> str:
        """The lowest and the highest rate among the groups of one column."""
        rates = {group: own.in_need / own.people for group, own in groups.items()}
        ends = (end(in_order(groups), key=rates.__getitem__) for end in (min, max))
        low, high = (f"{self.share(rates[end])} ({self.group(end)[1]})" for end in ends)
        return f"By {self.group(next(iter(groups)))[0]}, from {low} to {high} are refused."

    def barred(self, barred: Barred) -> str:
        name = barred.feature
        return barred.in_words(self.label(name), lambda value: f"“{self._value(name, value)}”")

    def way(self, way: Way) -> str:
        named = (_LIMITS[key].format(self._subject(name or "", key)) for name, key in way)
        if len(way) > 1:
            return f"these together: {'; '.join(named)}"
        return next(named, "none found, even with the limits lifted")

    def action(self, action: Action) -> str:
        parts = []
        for (k, kind, code), change in zip(action, self.changes(action), strict=True):
            name, value = change["feature"], change["value"]
            if k == self._choices.wait:
                length, unit = self._choices.clocks.spoken(code)
                parts.append(f"wait {length:g} {unit.removesuffix('s') if length == 1 else unit}")
            elif k in self._choices.effects:
                size = None if k in self._choices.unsized else value
                parts.append(self._words.action(name.removeprefix("actions."), size))
            else:
                form = _EDITS.get(kind) or ("raise {} by {}" if value > 0 else "lower {} by {}")
                if kind == "at_most" and value == 0:
                    form = "lower {} to {}"
                (shown,) = self._words.exactly(name, abs(value) if kind == "add" else value)
                parts.append(form.format(self.label(name), shown))
        return _about_people("; ".join(parts))

    def changes(self, action: Action) -> list[dict[str, Any]]:
        choices = self._choices
        return [
            {
                "feature": choices.name(k),
                "kind": kind,
                "value": choices.schema.columns[k].value(code),
            }
            for k, kind, code in action
        ]

    def people(self, people: Iterable[FlaggedFact]) -> pd.DataFrame:
        rows = [
            (
                fact,
                status,
                None if ways is None else " | ".join(map(self.way, ways or [()])),
                ", ".join(map(self.label, attributes)) or None,
            )
            for fact, status, ways, attributes in people
        ]
        frame = pd.DataFrame(rows, columns=["fact", "status", "obstacle", "attributes"])
        return frame.astype(dict.fromkeys(frame.columns[1:], "string"))

    @staticmethod
    def share(value: float | None, low: float | None = None, high: float | None = None) -> str:
        """Only all is 100%, and only none 0%."""
        if value is None or value != value:
            return "\N{EN DASH}"
        text = f"{value:.0%}" if value in (0, 1) or 0.01 <= value <= 0.99 else ""
        text = text or ("over 99%" if value > 0.5 else "under 1%")
        if low is None or high is None:
            return text
        return f"{text} ({floor(100 * low)} to {ceil(100 * high)})"

    @staticmethod
    def cost(value: float | None, low: float | None = None, high: float | None = None) -> str:
        if value is None or value != value:
            return "\N{EN DASH}"
        return f"{value:.3g}" + (f" ({low:.3g} to {high:.3g})" if low and low == low else "")

    def _beside_median(self, gap: Gap, own: Counts, everyone: Counts) -> str:
        """Where the medians are equal, the side of them on which the groups differ more."""

        def shares(sign: int) -> list[float]:
            return [
                sum(n for cost, n in costs.items() if sign * (cost - median) > 0) / costs.total()
                for costs, median in ((own.costs, gap.value), (rest, gap.others))
            ]

        rest = everyone.costs - own.costs
        sides = {"more": shares(1), "less": shares(-1)}
        side = max(sides, key=lambda side: abs(sides[side][0] - sides[side][1]))
        ours, others = map(self.share, sides[side])
        return (
            f"{ours} need {side} than the median cost of {self.cost(gap.value)}, "
            f"against {others} of all others"
        )

    def _subject(self, name: str, key: str) -> str:
        if key == "actions":
            return _about_people(self._words.action(name, None))
        return name if key == "rules" else self.label(name)

    def _score(self, score: float) -> str:
        """With every digit, as a cut-off of 0.4% is not 0%."""
        if self._words.context.decision.kind == "probability":
            return f"{100 * score:.10g}%"
        return self._words.score(score)

    def _named(self, group: Group, pool: Pool) -> list[tuple[str, int]]:
        names = [name for name, _ in group]
        return [(self._members((*zip(names, own, strict=True),)), n) for own, n in pool.named]

    def _members(self, group: Group) -> str:
        """Beside others, a value that does not speak for itself comes with its column."""
        texts = []
        for name, value in group:
            text = self._member(name, value)
            is_bare = len(group) > 1 and (isinstance(value, Band) or _BARE.fullmatch(text))
            texts.append(f"{self.label(name)}: {text}" if is_bare else text)
        return ", ".join(texts)

    def _member(self, name: str, value: Any) -> str:
        if not isinstance(value, Band):
            return "missing" if value is None else self._value(name, value)
        low, high = (end if end is None else self._value(name, end) for end in value)
        return (
            f"under {high}" if not low else f"{low} to under {high}" if high else f"{low} and over"
        )

    def _value(self, name: str, value: Any) -> str:
        if name in self._schema.names:
            return _about_people(self._words.exactly(name, value, quoted=False)[0])
        if label := self._words.text(self._words.policy.feature(name).labels.get(str(value))):
            return label
        if isinstance(value, float):
            return self._words.number(value, grouped=abs(value) >= 10_000)
        return self._words.text(str(value)) or "empty"


def _about_people(text: str) -> str:
    return re.sub(r"\w+", lambda word: _THIRD_PERSON.get(word[0], word[0]), text)


def _people(count: int) -> str:
    return "1 person" if count == 1 else f"{count:,} people"


def _pool(group: Group) -> Pool | None:
    return next((value for _, value in group if isinstance(value, Pool)), None)
