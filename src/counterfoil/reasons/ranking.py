"""From facts to their principal reasons."""

import warnings
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import TypeAlias

import numpy as np
from scipy.sparse.csgraph import connected_components

from counterfoil._arrays import Flags, Floats, Ints
from counterfoil.disclosure.donors import Donors, chunks, finite
from counterfoil.disclosure.reason import ProtectedReasonWarning, Reason, Side
from counterfoil.model import Answers, Goal, Target
from counterfoil.model.decision import NO_LABEL, Decision
from counterfoil.model.oracle import refuse_gaps
from counterfoil.reasons.additive import Effects
from counterfoil.reasons.boosted import Masks
from counterfoil.reasons.estimation import Contributions, estimate
from counterfoil.reasons.forests import Forest
from counterfoil.reasons.games import ModelGame, Trials, agree, draw
from counterfoil.reasons.last_step import LastStep
from counterfoil.reasons.statements import Statement, Statements, side_of
from counterfoil.reasons.sufficiency import with_enough
from counterfoil.results.wording import Wording
from counterfoil.settings import Group, is_protected
from counterfoil.table import Number, Records

_RANKED = 4  # at least, so that fewer reasons are the first of the usual four
_CHECKS = 8  # hybrids per fact on which a cheaper game must agree with the model
_NOISE = 1e-9  # relative to the strongest reason

# By score: its trials, and any way to score their hybrids for less than the whole model takes.
Ways: TypeAlias = dict[tuple[float, ...], tuple[Trials, Effects | Masks | LastStep | None]]


@dataclass(frozen=True)
class ReasonFinder:
    """Finds reasons against one baseline. It remembers what it learns of the model alone."""

    baseline: Donors
    statements: Statements
    _ways: Ways  # filled at the first use of each score

    def find(self, facts: Records, count: int, words: Wording) -> list[list[Reason]]:
        """What counted most for each decision; for a plain number, what moved it most."""
        reasons: list[list[Reason]] = []
        for some in chunks(len(facts), facts.matrix.shape[1] * (max(count, _RANKED) + 100)):
            reasons += self._find(self.baseline.completed(facts.take(some)), count, words)
        return reasons

    def _find(self, facts: Records, count: int, words: Wording) -> list[list[Reason]]:
        decision, everyone = self.baseline.decision, np.arange(len(facts))
        owners, own, givers = self._checks(len(facts))
        checked = self.baseline.ask(facts, owners, own, self.baseline.matrix[givers])
        answers = checked.take(everyone * _CHECKS)
        true = checked.scores.reshape(len(facts), _CHECKS, -1)
        refuse_gaps(answers, facts, "the facts", everyone)
        decided, found = answers.decided, np.zeros((3, *facts.matrix.shape))
        signs = np.zeros(len(facts))
        for label in np.unique(decided).tolist():
            some, (mix, sign) = np.flatnonzero(decided == label), _explained(decision, label)
            signs[some], ranked = sign, max(count, _RANKED)
            found[:, some] = self._estimate(facts.take(some), true[some], mix, signs[some], ranked)
        found *= np.where(signs, signs, 1)[:, None]
        worded = []
        for i in everyone.tolist():
            is_adverse = decision.wanted(decided[i]) not in (None, decided[i])
            open_ways = self._open_ways(facts.matrix[i], answers.take([i])) if is_adverse else {}
            reasons = self._word(
                facts, i, Contributions(*found[:, i]), is_adverse, count, words, open_ways
            )
            for reason in reasons if is_adverse else ():
                self._warn_of_protected(reason)
            worded.append(reasons)
        return with_enough(self.baseline.engine, facts, answers, worded)

    def _open_ways(self, fact: Floats, answers: Answers) -> dict[Side | None, Flags]:
        """The numbers that an option may still lower, and raise. They are not called so."""
        engine, count = self.baseline.engine, len(fact)
        if engine.base.leaning.min() == np.inf:
            return {}
        guide = engine.noise.guide(Goal.of(Target(), engine.oracle.decision, answers), answers)
        pulls, ways = engine.noise.pulls(guide, fact), np.zeros((2, count), bool)
        for limits in filter(None, (engine.base, engine.base.in_hindsight)):
            moves, leans = limits.around(fact, pulls), limits.leaning[:count] < np.inf
            ways |= leans & np.array([moves.low[:count] < fact, moves.high[:count] > fact])
        return {"low": ways[0], "high": ways[1]}

    def _estimate(
        self, facts: Records, true: Floats, mix: tuple[float, ...], signs: Floats, count: int
    ) -> Floats:
        """Each fact takes the cheaper game if that gives the `true` scores of its checks."""
        if mix not in self._ways:
            trials = Trials(self.baseline, mix)
            way = (
                Effects.find(trials)
                or Masks.find(trials)
                or Forest.find(trials)
                or LastStep.find(trials)
            )
            self._ways[mix] = trials, way
        trials, way = self._ways[mix]
        model = ModelGame(trials, facts)
        cheap = way.game(facts) if way else model
        is_cheap = np.zeros(len(facts), bool)
        if way:
            scores = cheap.worth(*self._checks(len(facts))).reshape(-1, _CHECKS)
            is_cheap[:] = agree(scores, trials.mixed(finite(true))).all(axis=1)
        found = np.zeros((3, *facts.matrix.shape))
        for game, takes in ((cheap, is_cheap), (model, ~is_cheap)):
            if len(own := np.flatnonzero(takes)):
                found[:, own] = estimate(game, facts.matrix, own, self._members, signs[own], count)
        return found

    def _checks(self, count: int) -> tuple[Ints, Flags, Ints]:
        """Each fact itself, and then some of its hybrids, as `Game.worth` takes them."""
        givers = np.arange(_CHECKS) % len(self.baseline.matrix)
        owners = np.repeat(np.arange(count), _CHECKS)
        return owners, np.tile(self._checked, (count, 1)), np.tile(givers, count)

    @cached_property
    def _checked(self) -> Flags:
        coalitions = draw(self.baseline.matrix.shape[1], _CHECKS)[1]
        coalitions[0] = True
        return coalitions

    def _word(
        self,
        facts: Records,
        i: int,
        parts: Contributions,
        is_adverse: bool,
        count: int,
        words: Wording,
        open_ways: Mapping[Side | None, Flags],
    ) -> list[Reason]:
        """One fact's reasons. Those that come to the same code or text are joined."""
        totals = self._members @ parts.values
        ranks = totals if self.baseline.decision.labels else np.abs(totals)
        ranked = np.argsort(-ranks, kind="stable")[: (ranks > _NOISE * np.abs(totals).max()).sum()]
        joined: list[tuple[Statement, Side | None, list[int], float]] = []
        for k in ranked.tolist():
            if len(joined) >= count and not (is_adverse and self._is_worded[k]):
                continue  # a weaker reason only matters if its words can join it with another
            shares = parts.values / totals[k] * self._members[k]
            features = np.argsort(-shares, kind="stable")[: (shares > _NOISE).sum()].tolist()
            j, code = features[0], facts.matrix[i, features[0]]
            code = np.nan if code in getattr(facts.schema.columns[j], "codes", ()) else code
            side = side_of(code, parts.values[j], parts.from_lower[j], parts.from_higher[j])
            side = None if facts.schema.is_category[j] and side != "missing" else side
            side = None if side in open_ways and open_ways[side][j] else side
            statement = Statement(None, None)
            if is_adverse:
                statement = self.statements.of(j, code, facts.value(i, j), side, self._groups[j])
            same = next((n for n, other in enumerate(joined) if _same(statement, other[0])), None)
            if same is None:
                joined.append((statement, side, features, float(totals[k])))
            else:
                first, side, before, total = joined[same]
                joined[same] = first, side, before + features, total + float(totals[k])
        joined.sort(key=lambda entry: -abs(entry[3]))
        return [self._reason(facts, i, *entry, is_adverse, words) for entry in joined[:count]]

    def _reason(
        self,
        facts: Records,
        i: int,
        statement: Statement,
        side: Side | None,
        features: list[int],
        contribution: float,
        is_adverse: bool,
        words: Wording,
    ) -> Reason:
        names = tuple(facts.schema.names[j] for j in features)
        name, value = names[0], facts.value(i, features[0])
        if not (text := words.text(statement.text)):
            key = "reason"
            if not self.baseline.decision.labels:
                key += "_up" if contribution > 0 else "_down"
            elif is_adverse and side in ("high", "low"):
                key += f"_{side}" if isinstance(facts.schema.columns[features[0]], Number) else ""
            text = words.say(key, label=words.title(name), value=words.value(name, value, False))
        protected = not self._protected.isdisjoint(names)
        return Reason(name, value, contribution, text, statement.code, names, side, protected)

    def _warn_of_protected(self, reason: Reason) -> None:
        for name in self._protected.intersection(reason.features):
            warnings.warn(
                f"The protected attribute {name!r} is among the principal reasons for an "
                "unfavourable decision. Check whether the model may use it before anything is "
                f"sent. If it is not protected, set features.{name}.protected = false.",
                ProtectedReasonWarning,
                stacklevel=1,  # one place, so that it is shown once for each attribute
            )

    @cached_property
    def _protected(self) -> frozenset[str]:
        questionnaire = self.baseline.questionnaire
        return frozenset(
            name for name in questionnaire.schema.names if is_protected(questionnaire.policy, name)
        )

    @cached_property
    def _groups(self) -> list[Group | None]:
        """Per feature, its first group that has a text or a code as a reason."""
        questionnaire = self.baseline.questionnaire
        worded = [g for g in questionnaire.policy.groups.values() if g.reason or g.reason_code]
        names = questionnaire.schema.names
        return [next((group for group in worded if name in group.features), None) for name in names]

    @cached_property
    def _is_worded(self) -> Flags:
        """Per reason, whether the policy has any text or code for it."""
        questionnaire = self.baseline.questionnaire
        features = map(questionnaire.policy.feature, questionnaire.schema.names)
        is_worded = [
            bool(group or own.reason or own.reasons or own.reason_code or own.reason_codes)
            for own, group in zip(features, self._groups, strict=True)
        ]
        return np.asarray(self._members @ np.array(is_worded))

    @cached_property
    def _members(self) -> Flags:
        """Per reason, its features: those that a group, a code or a general text ties together."""
        questionnaire = self.baseline.questionnaire
        features = [*map(questionnaire.policy.feature, questionnaire.schema.names)]
        ties = [questionnaire.members(*entry) for entry in questionnaire.policy.groups.items()]
        for key in ("reason", "reason_code"):
            said = np.array([repr(getattr(feature, key)) for feature in features])
            ties += [said == one for one in set(said) - {repr(None)}]
        tied = np.array(ties, float).reshape(-1, len(features))
        count, reasons = connected_components(tied.T @ tied, directed=False)
        return np.asarray(np.arange(count)[:, None] == reasons)


def _explained(decision: Decision, decided: int) -> tuple[tuple[float, ...], float]:
    """The mix of scores that a decision is explained by, and 1 if more of it is a reason, -1 if
    less is, and 0 for both.

    Among many classes, it is what holds a case back from the wanted one. Its own class would not
    do: a middling one is as much due to what is too good as to what is too bad.
    """
    if decision.kind == "number":
        return (1.0,), 0.0 if not decision.labels else 1.0 if decided else -1.0
    classes, wanted = np.eye(len(decision.labels)), decision.wanted(decided)
    if wanted is None or decided == NO_LABEL or len(classes) <= 2:
        # For a label that the sample lacks, less of another is the reason.
        return tuple(classes[decided].tolist()), -1.0 if decided == NO_LABEL else 1.0
    order = decision.order
    if decision.kind == "score":  # these do not add up, and only their differences mean anything
        mix = classes[wanted] - classes[decided] * (wanted != decided)
    else:
        mix = classes[[*order[order.index(wanted) :]] if order else [wanted]].sum(axis=0)
    return tuple(mix.tolist()), 1.0 if wanted == decided else -1.0


def _same(one: Statement, other: Statement) -> bool:
    return any(mine is not None and mine == theirs for mine, theirs in zip(one, other, strict=True))
