"""Makes forecasts: chooses the donors, mixes their values with the person's, and asks the model.

Such a mixed row is called a hybrid.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Literal, TypeAlias

import numpy as np

from counterfoil._arrays import Flags, Floats, Ints
from counterfoil.disclosure.donors import Donors, ask_and_repeat, chunks
from counterfoil.disclosure.forecast import Forecast, leads
from counterfoil.disclosure.likeness import Likeness, inner_group
from counterfoil.disclosure.questionnaire import Person, overwritten
from counterfoil.errors import ModelError
from counterfoil.model import Answers
from counterfoil.model.decision import NO_LABEL
from counterfoil.table import MIN_ROWS, Records, changed

Replacement: TypeAlias = Literal["nearest", "random"]

# Only these numbers of donors, or two confidences could differ by what a single donor adds.
_ROWS = (100, 250, 500, 1_000)
_MOST_UNANSWERED = 0.05  # for a number, which has no confidence to count them against


def rows_for(risk: float) -> int:
    """Enough donors for a risk of this size to be five of them."""
    return next((rows for rows in _ROWS if rows * risk > 5 - 1e-6), _ROWS[-1])


@dataclass(frozen=True)
class Forecaster:
    """Forecasts for one person. A choice is a row of flags for the features that are shared."""

    likeness: Likeness
    person: Person
    replacement: Replacement = "nearest"
    rows: int = _ROWS[0]

    @property
    def donors(self) -> Donors:
        return self.likeness.donors

    def now(self) -> Forecast:
        """For what the person shares now."""
        return self.many(self.person.shared[None], self.chosen)[0]

    def many(self, choices: Flags, chosen: Ints | None = None) -> list[Forecast]:
        """For each choice. One call of the model, unless there are hundreds of them."""
        chosen = self.choose(choices) if chosen is None else chosen
        parts = chunks(len(choices), chosen.shape[1] * choices.shape[1])
        return [forecast for some in parts for forecast in self._some(choices[some], chosen[some])]

    def for_others(self, rows: Floats, shared: Flags) -> list[Forecast]:
        """For people who share what this one does and more, or with other values."""
        shared = np.broadcast_to(shared, rows.shape)
        chosen = self.choose_for(rows, shared)
        hybrids = np.where(shared[:, None], rows[:, None], self.donors.matrix[chosen])
        return self.tally(self._of_hybrids(hybrids), rows, shared, chosen)

    def tally(self, answers: Answers, rows: Floats, shared: Flags, chosen: Ints) -> list[Forecast]:
        """For each of the `rows`, from the answers for the donors that were `chosen` for it."""
        parts = np.arange(chosen.size).reshape(chosen.shape)
        return self._tally_each([*map(answers.take, parts)], rows, shared, chosen)

    def typical_donors(self, count: int) -> Ints:
        """Of the donors like the person, some that each stand for an equal part of them."""
        return np.asarray(self.near[evenly(self.near_weights, count)])

    @cached_property
    def typical_donor(self) -> Floats:
        """Of the donors like the person, the one that has most in common with the others."""
        rows = self.donors.matrix[self.typical_donors(_ROWS[0])]
        return np.asarray(rows[np.argmin([changed(rows, row).sum() for row in rows])])

    def influence(self, label: int, features: Ints) -> Floats:
        """Of each withheld feature: how far `label`'s lead moves with another donor's value."""
        fact, _, shared = self.person
        plain = np.where(shared, fact.matrix, self.donors.matrix[self.chosen[0]])
        others = np.roll(plain, len(plain) // 2, axis=0)
        swaps = np.r_[-1, features][:, None, None] == np.arange(len(shared))  # first, none
        found = [
            leads(self._of_hybrids(np.where(swaps[some], others, plain), quick=True), label)
            for some in chunks(len(swaps), plain.size)
        ]
        lead = np.nan_to_num(np.concatenate(found)).reshape(len(swaps), -1)
        soft = np.tanh(lead / (lead[0].std() + 1e-6))  # only movement near the boundary matters
        return np.asarray(np.round(((soft[1:] - soft[0]) ** 2).mean(axis=1), 12))

    def only(self, choices: Flags) -> Records:
        """The fact once for each choice, with nothing left of what that withholds."""
        donors, facts = self.donors, self.person.fact.take([0] * len(choices))
        return overwritten(facts, ~donors.questionnaire.with_derived(choices), donors.filler)

    @cached_property
    def record(self) -> Records:
        """What hybrids of the present choice vary. It spells a donor's gap as the sample does."""
        questionnaire, shared = self.donors.questionnaire, self.person.shared[None]
        gaps = self.donors.has_gaps & ~questionnaire.with_derived(shared)
        return overwritten(self.only(shared), gaps, questionnaire.blank)

    def with_derived(self, hybrids: Floats) -> Floats:
        """Hybrids of the present choice, with their derived features worked out."""
        return self.donors.derived(self.record.matrix, self.person.shared[None], hybrids)[1]

    def choose(self, choices: Flags) -> Ints:
        """For each choice, the nearest donors in what it shares, and then the extreme ones."""
        return self._nearest(choices.astype(float) @ self._gaps.T)

    @cached_property
    def chosen(self) -> Ints:
        """One row: the donors for what is shared now."""
        return self.choose(self.person.shared[None])

    @property
    def near(self) -> Ints:
        """Those of them that are not just there for being extreme."""
        return self.chosen[0, : self.near_count]

    @property
    def near_count(self) -> int:
        return min(self.rows, len(self.donors.matrix))

    @cached_property
    def near_weights(self) -> Floats:
        fact, _, shared = self.person
        likeness = self._weigh(fact.matrix, shared[None], self.chosen)[1][0]
        return np.asarray(likeness * self.donors.weights[self.near])

    @property
    def cells(self) -> int:
        """The memory that choosing donors for one row and making its hybrids take."""
        return max(len(self.donors.matrix) // 4, self.rows * self.donors.matrix.shape[1])

    def _some(self, choices: Flags, chosen: Ints) -> list[Forecast]:
        """Each choice sees a fact that holds only what it shares."""
        donors, facts = self.donors, self.person.fact.matrix.repeat(len(choices), axis=0)
        counts = np.where(self._is_complete(choices), 1, chosen.shape[1])
        owners = np.repeat(np.arange(len(choices)), counts)
        givers = chosen[np.arange(chosen.shape[1]) < counts[:, None]]
        answers = donors.ask(self.only(choices), owners, choices[owners], donors.matrix[givers])
        parts = np.split(np.arange(len(owners)), np.cumsum(counts)[:-1])
        return self._tally_each([*map(answers.take, parts)], facts, choices, chosen)

    def _of_hybrids(self, hybrids: Floats, quick: bool = False) -> Answers:
        """For ready-made hybrids of what is shared now, in an array of any shape."""
        oracle, rows = self.donors.engine.oracle, hybrids.reshape(-1, hybrids.shape[-1])
        ask = oracle.quick(self.record) if quick else oracle.exact(self.record)
        return ask_and_repeat(ask, self.with_derived(rows), np.zeros(len(rows), np.int64))

    def _tally_each(
        self, answers: list[Answers], rows: Floats, shared: Flags, chosen: Ints
    ) -> list[Forecast]:
        weighed = zip(*self._weigh(rows, shared, chosen), strict=True)
        parts = zip(answers, self._is_complete(shared), chosen, weighed, strict=True)
        return [
            self._forecast(own.take([0]), np.ones(1), np.inf, np.inf)
            if is_complete
            else self._tally(own, givers, *likeness)
            for own, is_complete, givers, likeness in parts
        ]

    def _tally(
        self, answers: Answers, givers: Ints, distances: Floats, likeness: Floats, support: float
    ) -> Forecast:
        size = inner_group(distances, answers.decided[: len(distances)])
        likeness, sampling = likeness[:size], self.donors.weights[givers[:size]]
        weights = np.zeros(len(givers))
        weights[:size] = likeness * sampling
        # Unequal sample weights are worth fewer rows (Kish's effective sample size).
        support = min(support, weights.sum() ** 2 / (weights[:size] @ sampling))
        # A smaller count would tell how many people have a rare value.
        return self._forecast(
            answers, weights, support * (support > MIN_ROWS - 1e-6), len(distances)
        )

    def _forecast(self, answers: Answers, weights: Floats, support: float, rows: float) -> Forecast:
        decision, usable = self.donors.decision, np.isfinite(answers.scores).all(axis=1)
        answered = float(weights[usable].sum() / weights.sum())
        is_patchy = not decision.labels and answered < 1 - _MOST_UNANSWERED
        if is_patchy or not answered or (answers.decided[usable] == NO_LABEL).all():
            raise ModelError(
                "The model gave NaN, infinity or a label that it never gave on the sample. "
                "Check the shared values, or list its labels under outcome.classes."
            )
        weights = weights[usable] / weights[usable].sum()
        return Forecast(decision, answers.take(usable), weights, answered, float(support), rows)

    def _is_complete(self, choices: Flags) -> Flags:
        return np.asarray((choices | ~self.donors.questionnaire.is_question).all(axis=1))

    def _weigh(self, rows: Floats, shared: Flags, chosen: Ints) -> tuple[Floats, Floats, Floats]:
        """Only values that are not the person's own need their gaps worked out."""
        compared, givers = shared & (self.replacement == "nearest"), chosen[:, : self.near_count]
        gaps, (fact, supplied, _) = self._gaps[givers], self.person
        gaps *= compared[:, None]
        is_new = compared & (changed(rows, fact.matrix) | ~supplied)
        for j in np.flatnonzero(is_new.any(axis=0)).tolist():
            own = is_new[:, j]
            gaps[own, :, j] = self.likeness.gap(j, rows[own, j, None], givers[own])
        return self.likeness.weigh(gaps)

    def choose_for(self, rows: Floats, own: Flags) -> Ints:
        """As `choose`, for people with other values, of which they share their `own`."""
        fact, _, shared = self.person
        distances = np.tile(self._distances, (len(rows), 1))
        differs = own & (changed(rows, fact.matrix) | ~shared) & (self.replacement == "nearest")
        for j in np.flatnonzero(differs.any(axis=0)).tolist():
            values, which = np.unique(rows[differs[:, j], j], return_inverse=True)
            gaps = self.likeness.gap(j, values[:, None]) - self._gaps[:, j] * shared[j]
            distances[differs[:, j]] += gaps[which]
        return self._nearest(distances)

    def _nearest(self, distances: Floats) -> Ints:
        extreme = np.tile(self.donors.extreme, (len(distances), 1))
        return np.hstack([self.likeness.nearest(distances, self.rows), extreme])

    @cached_property
    def _gaps(self) -> Floats:
        """Per donor and feature, the distance from the person. 0 for what was not supplied."""
        gaps, values = np.zeros(self.donors.matrix.T.shape), self.person.fact.matrix[0]
        for j in np.flatnonzero(self.person.supplied & (self.replacement == "nearest")).tolist():
            gaps[j] = self.likeness.gap(j, values[j, None])
        return np.ascontiguousarray(gaps.T)

    @cached_property
    def _distances(self) -> Floats:
        """Of each donor, in what the person shares now."""
        return np.asarray(self._gaps @ self.person.shared.astype(float))


def evenly(weights: Floats, count: int) -> Ints:
    """`count` positions that each stand for an equal part of the weight."""
    parts = (np.arange(count) + 0.5) / count
    return np.asarray(np.searchsorted(np.cumsum(weights) / weights.sum(), parts))
