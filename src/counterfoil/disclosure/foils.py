"""Ordinary foils for a person who withholds: they change only shared features."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from counterfoil._arrays import Frame
from counterfoil.disclosure.caution import ForMostDonors, locked
from counterfoil.disclosure.forecaster import Forecaster
from counterfoil.disclosure.report import Report
from counterfoil.disclosure.withholding import WantedOutcome, Withholding
from counterfoil.model import Goal
from counterfoil.results import Change, Context, Explanation, Option
from counterfoil.results.wording import Wording
from counterfoil.search import Foil, Problem, Query, runner
from counterfoil.search.query import deadline

LEVELS = (0.95, 0.8, 0.6)  # of confidence; by default, each is tried in turn


@dataclass(frozen=True, repr=False)
class PrivateOption(Report):
    """A foil that changes only shared features.

    Attributes:
        changes: From the fact.
        outcome: The outcome with these changes.
        score: Averaged over the donors' values for the withheld features.
        confidence: That the wanted outcome is reached.
        sentence: The changes in words.
    """

    changes: list[Change]
    outcome: Any
    score: float | None
    confidence: float
    sentence: str

    def __str__(self) -> str:
        return f"{self.sentence} {self.words.say('privacy_sure', share=self.sure(self.confidence))}"


@dataclass(frozen=True, repr=False)
class PrivateExplanation(Report):
    """The foils of a person who withholds. `Explainer.explain_withholding` makes it.

    Attributes:
        found: Whether there is a foil.
        status: As an `Explanation` has it.
        reason: Why there is no foil, or fewer than were asked for.
        now: The outcome as things stand.
        options: Each foil with its changes and its confidence, the best first.
        foils: The options' shared columns, in the data's dtypes.
        remarks: The sentences that follow the options, or stand in for them.
    """

    found: bool
    status: str
    reason: str | None
    now: Withholding
    options: list[PrivateOption]
    foils: Frame = field(compare=False)
    remarks: list[str]
    _details: dict[str, Any]

    def to_dict(self) -> dict[str, Any]:
        """The result as plain data.

        Returns:
            The keys of an ordinary explanation, without the withheld values. It also has `now`,
                and each foil's `confidence`.
        """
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
    query: Query,
    exclude: Sequence[Mapping[Any, Any]],
    levels: tuple[float, ...],
    context: Context,
) -> PrivateExplanation:
    until, engine, now = deadline(query.time_limit), forecaster.donors.engine, forecaster.now()
    words, questionnaire = Wording(context, query.settings), forecaster.donors.questionnaire
    # A typical donor's values stand in for the withheld ones, so that realism can be judged.
    visible = questionnaire.with_derived(forecaster.person.shared)
    fact = forecaster.only(visible[None])
    fact = replace(fact, matrix=np.where(visible, fact.matrix, forecaster.typical_donor))
    shown = tuple(fact.edited(edits).matrix[0] for edits in exclude)
    query = replace(query, settings=locked(query.settings, questionnaire, visible), shown=shown)

    goal, robustness = (
        Goal.of(query.target, now.decision, now.average),
        query.settings.tastes.robustness,
    )
    # The donors' spread is this foil's margin, so it needs none of its own.
    validity = ForMostDonors(
        goal,
        0,
        now.average,
        engine.noise.guide(goal, now.average),
        engine.is_whole,
        True,
        robustness,
        under_rivals=bool(engine.rivals),
        with_trend=query.settings.durability > 0,
        forecaster=forecaster,
        confidences=(),
    ).at(levels, fact.matrix[0])
    problem = Problem(engine, fact, query, engine.constraints(query.settings), validity, until)
    found = Explanation(fact, runner.run(engine, fact, runner.explain(problem)), context, None)
    wanted = WantedOutcome.of(found.target, now.decision, now.average)

    def option(foil: Foil, plain: Option) -> PrivateOption:
        (forecasts,) = forecaster.for_changed(foil.point.row[None])
        outcome, score = wanted.verdict(forecasts[0])
        outcome = plain.outcome if now.decision.labels else outcome
        sentence = found.narrator.sentence(replace(plain, outcome=outcome, score=None))
        confidence = min(map(validity.confidence, forecasts))
        return PrivateOption(words, plain.changes, outcome, score, confidence, sentence)

    reason, remarks = found.reason, found.remarks()
    if found.finding.is_failure:
        share = words.percent(levels[-1], 1)
        reason = remarks[0] = words.say("privacy_no_foil", goal=found.narrator.wish(), share=share)
    columns = zip(fact.schema.columns, visible, strict=True)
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
