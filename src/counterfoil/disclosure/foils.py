"""Ordinary foils for a person who withholds: they change only shared features.

The usual search runs on a cautious stand-in for the model. For each candidate, that gives the
answer which all but the riskiest few donors do at least as well as.
"""

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from counterfoil._arrays import Flags, Floats, Frame, Ints
from counterfoil.disclosure.forecast import Forecast, Forecaster
from counterfoil.disclosure.form import Form
from counterfoil.disclosure.report import Report
from counterfoil.disclosure.withholding import Wish, Withholding
from counterfoil.model import Answers, Goal, Oracle, Target
from counterfoil.model.decision import NO_LABEL
from counterfoil.model.oracle import Ask
from counterfoil.results import Case, Change, Request, serial
from counterfoil.results.narrator import Narrator
from counterfoil.results.parts import Reader
from counterfoil.results.wording import Wording
from counterfoil.search import Finding, Query, Status
from counterfoil.settings import Policy, Settings, parse
from counterfoil.table import Records, changed

LEVELS = (0.95, 0.8, 0.6)  # of confidence; by default, each is tried in turn
_ROWS_AT_ONCE = 200


@dataclass(frozen=True, repr=False)
class PrivateOption(Report):
    values: dict[str, Any]  # the shared ones
    changes: list[Change]
    outcome: Any
    confidence: float  # that the wanted outcome is reached
    sentence: str

    def to_dict(self) -> dict[str, Any]:
        return super().to_dict() | {"changes": [*map(serial.change_data, self.changes)]}

    def __str__(self) -> str:
        return f"{self.sentence} {self.words.say('privacy_sure', share=self.sure(self.confidence))}"


@dataclass(frozen=True, repr=False)
class PrivateExplanation(Report):
    found: bool
    status: str
    reason: str | None
    now: Withholding
    options: list[PrivateOption]
    foils: Frame = field(compare=False)  # the options' shared columns, in the data's dtypes

    def to_dict(self) -> dict[str, Any]:
        data = super().to_dict()
        data["foils"] = data.pop("options")
        return data

    def __str__(self) -> str:
        lines = [str(self.now), *(f"  - {option}" for option in self.options), self.reason]
        return "\n".join(line for line in lines if line)


@dataclass(frozen=True)
class _Judge:
    """Judges changed rows twice, and keeps the worse result.

    Donors like the person as they are stand for the secrets, which no change alters. Donors like
    the changed row are what a system that only sees that row would use.
    """

    forecaster: Forecaster
    goal: Goal

    def __call__(self, rows: Floats) -> list[tuple[Forecast, float]]:
        """Each row's forecast, and its chance of reaching the goal."""
        forecaster, donors = self.forecaster, self.forecaster.donors
        (fact, _, shared), judged = forecaster.person, []
        for some in np.array_split(rows, -(-len(rows) // _ROWS_AT_ONCE)):
            distances = np.tile(shared @ forecaster.gaps, (len(some), 1))
            for i, j in zip(*np.nonzero(changed(some, fact.matrix) & shared), strict=True):
                distances[i] += donors.gap(j, some[i, j]) - forecaster.gaps[j]
            near = donors.nearest(distances, forecaster.rows)
            chosen = np.vstack([near, forecaster.choose(shared[None]).repeat(len(some), axis=0)])
            hybrids = np.where(shared, np.tile(some, (2, 1))[:, None], donors.matrix[chosen])
            both = [(f, self._chance(f)) for f in forecaster.of_hybrids(hybrids, chosen)]
            pairs = zip(both[: len(some)], both[len(some) :], strict=True)
            judged += [min(pair, key=lambda one: one[1]) for pair in pairs]
        return judged

    def cautious(self, rows: Floats, confidence: float) -> Answers:
        """Meets the goal just if at least that share of the donors' answers do."""
        edges = []
        for forecast, _ in self(rows):
            order = np.argsort(-self.goal.rate(forecast.answers)[0], kind="stable")
            edge = np.searchsorted(np.cumsum(forecast.weights[order]), confidence - 1e-9)
            edges.append(forecast.answers.take(order[edge : edge + 1]))
        return Answers(*map(np.concatenate, zip(*edges, strict=True)))

    def _chance(self, forecast: Forecast) -> float:
        return float(np.round(forecast.weights @ self.goal.is_met(forecast.answers), 12))


@dataclass(frozen=True)
class _CautiousOracle(Oracle):
    judge: _Judge
    confidence: float

    def exact(self, facts: Records) -> Ask:
        def ask(rows: Floats, owners: Ints) -> Answers:
            return self.judge.cautious(rows, self.confidence)

        return ask

    quick = exact


def explain(
    forecaster: Forecaster, request: Request, levels: tuple[float, ...], words: Wording
) -> PrivateExplanation:
    donors, now = forecaster.donors, forecaster.now()
    decision, oracle = now.decision, donors.engine.oracle
    goal = Goal.of(request.target, decision, now.average)
    target = request.target
    if goal.label != NO_LABEL:
        target = Target(decision.labels[goal.label], target.probability)
    judge, fact = _Judge(forecaster, goal), _with_typical_values(forecaster)
    visible = donors.form.with_derived(forecaster.person.shared)
    settings = _without_secrets(request.settings, donors.form, visible)
    for level in levels:
        cautious = _CautiousOracle(oracle.box, decision, None, judge, level)
        engine = replace(donors.engine, oracle=cautious, settings=Settings(settings.policy))
        (finding,) = engine.find(fact, [Query(target, engine.space(settings), request.n)])
        if finding.status in (Status.FOUND, Status.ALREADY):
            break

    narrator = Narrator(words, goal)
    options, foils = _options(finding, fact, visible, judge, narrator)
    reason = narrator.reason(Case(request, finding))
    if finding.status not in (Status.FOUND, Status.ALREADY):
        reason = words.say("privacy_no_foil", goal=narrator.wish(), share=words.percent(level, 1))
    start = Withholding.of(forecaster, now, Wish.of(target, decision, now.average), words)
    status = finding.status.value
    return PrivateExplanation(words, bool(options), status, reason, start, options, foils)


def _options(
    finding: Finding, fact: Records, visible: Flags, judge: _Judge, narrator: Narrator
) -> tuple[list[PrivateOption], Frame]:
    words, columns = narrator.words, fact.schema.columns
    hidden = [c for c, is_visible in zip(columns, visible, strict=True) if not is_visible]
    secret = {name for column in hidden for name in (column.name, *column.sources)}
    rows = np.array([foil.point.row for foil in finding.foils]).reshape(-1, len(columns))
    reader, options = Reader(fact, words.context.decision, judge.goal, words.policy), []
    for foil in finding.foils:
        ((forecast, confidence),) = judge(foil.point.row[None])
        option = reader.option(foil)
        changes = [change for change in option.changes if change.feature not in secret]
        values = {name: value for name, value in option.values.items() if name not in secret}
        outcome = option.outcome if forecast.decision.labels else forecast.outcome
        sentence = narrator.sentence(replace(option, changes=changes, outcome=outcome, score=None))
        options.append(PrivateOption(words, values, changes, outcome, confidence, sentence))
    shown = replace(fact, raw={n: cells for n, cells in fact.raw.items() if n not in secret})
    return options, shown.for_user(np.where(visible, rows, fact.matrix), np.zeros(len(rows), int))


def _with_typical_values(forecaster: Forecaster) -> Records:
    """The shared values, and the middle donor's for the rest, so that realism can be judged."""
    donors, shared = forecaster.donors, forecaster.person.shared[None]
    fact, near = forecaster.only(shared), donors.matrix[forecaster.choose(shared)[0]]
    middle = near[np.argmin([changed(near, row).sum() for row in near])]
    return replace(fact, matrix=np.where(donors.form.with_derived(shared), fact.matrix, middle))


def _without_secrets(settings: Settings, form: Form, visible: Flags) -> Settings:
    """Locks what is withheld. A rule about it cannot be checked, so its columns are locked too."""
    withheld = ~visible & form.is_question
    columns = {rule: form.sources(parse(rule).columns()) for rule in settings.rules}
    blind = [rule for rule, used in columns.items() if (used & withheld).any()]
    locked = form.names(np.any([withheld, *(columns[rule] for rule in blind)], axis=0))

    def narrowed(layer: Policy, keys: dict[str, Any] | None) -> Policy:
        features = {name: own for name, own in layer.features.items() if name not in locked}
        for name in locked if keys else ():
            features[name] = layer.feature(name).model_copy(update=keys)
        update: dict[str, Any] = {"features": features}
        if layer.rules:
            update["rules"] = [rule for rule in layer.rules if rule not in blind]
        return layer.model_copy(update=update)

    policy = narrowed(settings.policy, {"immutable": True})
    return Settings(policy, narrowed(settings.preferences, None))
