"""What the model decides for people who share what this person shares."""

from dataclasses import dataclass
from functools import cached_property
from math import ceil
from typing import Any, Literal, TypeAlias

import numpy as np

from counterfoil._arrays import Flags, Floats, Ints
from counterfoil.disclosure.donors import Donors, chunks
from counterfoil.disclosure.form import Person, overwritten
from counterfoil.errors import ModelError
from counterfoil.model import Answers, Decision
from counterfoil.model.blackbox import Output
from counterfoil.model.decision import NO_LABEL
from counterfoil.table import Records, changed

Replacement: TypeAlias = Literal["nearest", "random"]

ROWS = 100
_MOST_ROWS = 1_000
_MOST_UNANSWERED = 0.05  # for a number, which has no confidence to count them against


def rows_for(risk: float) -> int:
    """Enough donors for a risk of this size to be five of them."""
    return max(ROWS, ceil(5 / max(risk, 5 / _MOST_ROWS) - 1e-6))


@dataclass(frozen=True)
class Forecast:
    """The model's answers for one person, with each donor's values in place of withheld ones."""

    decision: Decision
    answers: Answers
    weights: Floats  # add up to 1
    answered: float  # the share of the donors for which the model has an answer

    @cached_property
    def chances(self) -> Floats:
        """Of each label."""
        is_label = self.answers.decided[:, None] == np.arange(len(self.decision.labels))
        return self.share(is_label)

    def share(self, holds: Flags) -> Floats:
        """Of the donors for whose answer something holds. It holds for none without an answer."""
        return np.asarray(np.round(self.answered * (self.weights @ holds), 12))

    @cached_property
    def average(self) -> Answers:
        """The averaged output, and the decision that follows from it."""
        decision, answers = self.decision, self.answers
        scores = (self.weights @ answers.scores)[None]
        is_unanimous = (answers.decided == answers.decided[0]).all()
        if decision.kind == "label" or not decision.follows_scores or is_unanimous:
            strengths = (self.weights @ answers.strengths)[None]
            decided = answers.decided[0] if is_unanimous else self.chances.argmax()
            return Answers(scores, strengths, np.array([decided]))
        return decision.read(Output(scores), 1)

    @property
    def label(self) -> int:
        return int(self.average.decided[0])

    @property
    def outcome(self) -> Any:
        return self.decision.outcome(self.average)

    @property
    def confidence(self) -> float | None:
        """The share of the answers that have the outcome. A plain number has none."""
        if not self.decision.labels:
            return None
        return float(self.share(self.answers.decided == self.label))

    def leads(self, label: int) -> Floats:
        return leads(self.answers, label)


def leads(answers: Answers, label: int) -> Floats:
    """How far `label` is ahead of its strongest rival in each answer."""
    rivals = np.delete(answers.strengths, label, axis=1)
    return np.asarray(answers.strengths[:, label] - rivals.max(axis=1, initial=-1e30))


@dataclass(frozen=True)
class Forecaster:
    """Forecasts for one person, for any choice of what to share."""

    donors: Donors
    person: Person
    replacement: Replacement = "nearest"
    rows: int = ROWS

    def now(self) -> Forecast:
        return self.many(self.person.shared[None], self.chosen)[0]

    def many(self, choices: Flags, chosen: Ints | None = None) -> list[Forecast]:
        """In one call of the model, unless there are hundreds of choices or features."""
        chosen = self.choose(choices) if chosen is None else chosen
        parts = chunks(len(choices), chosen.shape[1] * choices.shape[1])
        return [forecast for some in parts for forecast in self._some(choices[some], chosen[some])]

    def _some(self, choices: Flags, chosen: Ints) -> list[Forecast]:
        """Each choice sees a fact that holds only what it shares."""
        donors, form = self.donors, self.donors.form
        counts = np.where((choices | ~form.is_question).all(axis=1), 1, chosen.shape[1])
        owners = np.repeat(np.arange(len(choices)), counts)
        givers = chosen[np.arange(chosen.shape[1]) < counts[:, None]]
        facts = self.only(choices)
        answers = donors.ask(facts, owners, choices[owners], donors.matrix[givers])
        parts = np.split(np.arange(len(owners)), np.cumsum(counts)[:-1])
        return [self._tally(answers.take(part), givers[part]) for part in parts]

    def answers(self, hybrids: Floats) -> Answers:
        """For ready-made hybrids of what is shared now, in an array of any shape."""
        shared, rows = self.person.shared[None], hybrids.reshape(-1, hybrids.shape[-1])
        owners = np.zeros(len(rows), np.int64)
        return self.donors.score(self.only(shared), owners, shared[owners], rows)

    def of_hybrids(self, hybrids: Floats, chosen: Ints) -> list[Forecast]:
        """A forecast from each block of hybrids, which were made with a row of `chosen`."""
        answers, parts = self.answers(hybrids), np.arange(chosen.size).reshape(chosen.shape)
        return [self._tally(answers.take(p), c) for p, c in zip(parts, chosen, strict=True)]

    def only(self, choices: Flags) -> Records:
        """The fact once for each choice, with nothing left of what that withholds."""
        donors, facts = self.donors, self.person.fact.take([0] * len(choices))
        return overwritten(facts, ~donors.form.with_derived(choices), donors.filler)

    def _tally(self, answers: Answers, givers: Ints) -> Forecast:
        decision, weights = self.donors.decision, self.donors.weights[givers]
        usable = np.isfinite(answers.scores).all(axis=1)
        answered = float(weights[usable].sum() / weights.sum())
        is_patchy = not decision.labels and answered < 1 - _MOST_UNANSWERED
        if is_patchy or (answers.decided[usable] == NO_LABEL).all():
            raise ModelError(
                "The model gave NaN, infinity or a label that it never gave on the sample. "
                "Check the shared values, or list its labels under outcome.classes."
            )
        weights = weights[usable] / weights[usable].sum()
        return Forecast(decision, answers.take(usable), weights, answered)

    def sway(self, label: int, features: Ints) -> Floats:
        """Of each withheld feature: how far `label`'s lead moves with another donor's value."""
        fact, _, shared = self.person
        plain = np.where(shared, fact.matrix, self.donors.matrix[self.chosen[0]])
        others = np.roll(plain, len(plain) // 2, axis=0)
        swaps = np.r_[-1, features][:, None, None] == np.arange(len(shared))  # first, none
        found = [
            leads(self.answers(np.where(swaps[some], others, plain)), label)
            for some in chunks(len(swaps), plain.size)
        ]
        lead = np.nan_to_num(np.concatenate(found)).reshape(len(swaps), -1)
        soft = np.tanh(lead / (lead[0].std() + 1e-6))  # only movement near the boundary matters
        return np.asarray(np.round(((soft[1:] - soft[0]) ** 2).mean(axis=1), 12))

    def choose(self, choices: Flags) -> Ints:
        """The donors for each choice. Only the values that it shares have a say."""
        return self.donors.nearest(choices.astype(float) @ self.gaps, self.rows)

    def choose_for(self, rows: Floats, own: Flags) -> Ints:
        """The donors for people who share what this one does and more, or with other values."""
        fact, _, shared = self.person
        distances = np.tile(shared @ self.gaps, (len(rows), 1))
        differs = own & (changed(rows, fact.matrix) | ~shared) & (self.replacement == "nearest")
        for j in np.flatnonzero(differs.any(axis=0)).tolist():
            values, which = np.unique(rows[differs[:, j], j], return_inverse=True)
            gaps = self.donors.gap(j, values[:, None]) - self.gaps[j] * shared[j]
            distances[differs[:, j]] += gaps[which]
        return self.donors.nearest(distances, self.rows)

    @property
    def cells(self) -> int:
        """The memory that choosing donors for one row and making its hybrids take."""
        return max(len(self.donors.matrix) // 4, self.rows * self.donors.matrix.shape[1])

    @cached_property
    def chosen(self) -> Ints:
        """One row: the donors for what is shared now."""
        return self.choose(self.person.shared[None])

    @cached_property
    def gaps(self) -> Floats:
        matters = self.person.supplied & (self.replacement == "nearest")
        return self.donors.gaps(self.person.fact.matrix[0], matters)
