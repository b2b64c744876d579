"""Ordinary foils for a person who withholds: they change only shared features."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, TypeAlias

from counterfoil._arrays import Frame
from counterfoil.disclosure.caution import Caution
from counterfoil.disclosure.forecaster import Forecaster
from counterfoil.disclosure.report import Report
from counterfoil.disclosure.withholding import WantedOutcome, Withholding
from counterfoil.model import Goal, Target
from counterfoil.model.decision import NO_LABEL
from counterfoil.results import Change, Explanation, Option, Request
from counterfoil.results.wording import Wording
from counterfoil.search import Engine, Foil, Status
from counterfoil.table import Records

LEVELS = (0.95, 0.8, 0.6)  # of confidence; by default, each is tried in turn

Search: TypeAlias = Callable[[Engine, Records, Request], Explanation]


@dataclass(frozen=True, repr=False)
class PrivateOption(Report):
    changes: list[Change]
    outcome: Any
    score: float | None  # averaged
    confidence: float  # that the wanted outcome is reached
    sentence: str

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
    remarks: list[str]
    _details: dict[str, Any]  # as an ordinary explanation has them, without the secrets

    def to_dict(self) -> dict[str, Any]:
        details, now = self._details, self.now
        foils = [
            data
            | {"outcome": o.outcome, "score": o.score, "confidence": o.confidence, "text": str(o)}
            for data, o in zip(details["foils"], self.options, strict=True)
        ]
        fact = details["fact"] | {"outcome": now.outcome, "score": now.score}
        own = {"reason": self.reason, "now": now.to_dict(), "text": str(self)}
        return details | own | {"fact": fact, "foils": foils}

    def __str__(self) -> str:
        return "\n".join([str(self.now), *(f"  - {o}" for o in self.options), *self.remarks])


def explain(
    forecaster: Forecaster,
    request: Request,
    exclude: Sequence[Mapping[Any, Any]],
    levels: tuple[float, ...],
    words: Wording,
    search: Search,
) -> PrivateExplanation:
    now, target = forecaster.now(), request.target
    caution = Caution(forecaster, goal := Goal.of(target, now.decision, now.average))
    if goal.label != NO_LABEL:  # a default must not depend on the cautious answers
        target = Target(now.decision.labels[goal.label], target.probability)
    fact, settings = caution.fact, caution.settings(request.settings)
    shown = tuple(fact.edited(edits).matrix[0] for edits in exclude)
    request = replace(request, target=target, settings=settings, shown=shown)
    for level in levels:
        found = search(caution.engine(settings.policy, level), fact, request)
        if found.status not in (Status.NOT_FOUND, Status.IMPOSSIBLE):
            break

    wanted = WantedOutcome.of(target, now.decision, now.average)

    def option(foil: Foil, plain: Option) -> PrivateOption:
        (forecasts,) = forecaster.for_changed(foil.point.row[None])
        outcome, score = wanted.verdict(forecasts[0])
        outcome = plain.outcome if now.decision.labels else outcome
        sentence = found.narrator.sentence(replace(plain, outcome=outcome, score=None))
        confidence = min(map(caution.chance, forecasts))
        return PrivateOption(words, plain.changes, outcome, score, confidence, sentence)

    reason, remarks = found.reason, found.remarks()
    if found.status in (Status.NOT_FOUND, Status.IMPOSSIBLE):
        share = words.percent(level, 1)
        reason = remarks[0] = words.say("privacy_no_foil", goal=found.narrator.wish(), share=share)
    columns = zip(fact.schema.columns, caution.visible, strict=True)
    secrets = {name for column, is_visible in columns if not is_visible for name in column.sources}
    frame = found.foils
    return PrivateExplanation(
        words,
        found=found.found,
        status=found.status,
        reason=reason,
        now=Withholding.of(forecaster, now, wanted, words),
        options=[*map(option, found.finding.foils, found.options)],
        foils=frame[[key for key in frame.columns if str(key) not in secrets]],
        remarks=remarks,
        _details=_without(found.to_dict(), secrets),
    )


def _without(data: Any, secrets: set[str]) -> Any:
    """The search saw a donor's values in place of the secrets, and they are nobody's business."""
    if isinstance(data, list):
        return [_without(part, secrets) for part in data]
    if not isinstance(data, dict):
        return data
    kept = {key: _without(part, secrets) for key, part in data.items()}
    if isinstance(values := data.get("values"), dict):
        kept["values"] = {name: value for name, value in values.items() if name not in secrets}
    return kept
