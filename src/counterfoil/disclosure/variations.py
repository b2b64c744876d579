"""Forecasts for variations of what a person shares, in calls that a search can join with others."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

import numpy as np

from counterfoil._arrays import Floats, Ints
from counterfoil.disclosure.donors import chunks, distinct
from counterfoil.disclosure.forecast import Forecast
from counterfoil.disclosure.forecaster import Forecaster
from counterfoil.model import Answers
from counterfoil.search import runner
from counterfoil.search.lockstep import Asking, Call, Result

_MOST_KEPT = 200_000  # donors in the forecasts that are kept, which bounds the memory
_MOST_SCREENED = 2_000_000  # cells of the rows whose answers are kept
_JUDGES = 25  # donors for a row's typicality; an odd number, so that the median is a whole percent


class Pair(NamedTuple):
    """The two forecasts for a variation. A foil must pass both."""

    like_row: Forecast  # with the donors that a system which sees only that row would use
    like_person: Forecast  # with those that stand for the withheld values, which no change alters


@dataclass(frozen=True)
class Variations:
    """For one request. Answers and forecasts come in lists: the model's, then its rivals'."""

    forecaster: Forecaster
    _known: dict[tuple[bytes, bool], list[Pair]] = field(default_factory=dict)
    _screened: dict[tuple[bytes, bool], list[Answers]] = field(default_factory=dict)

    def run(self, asking: Asking[Result]) -> Result:
        """Give it the model's answers until it ends."""
        return runner.run(self.forecaster.donors.engine, self.forecaster.record, asking)

    def answers(self, rows: Floats, givers: Ints, exact: bool) -> Asking[list[Answers]]:
        """For each row with the withheld values of each of its `givers`, one after the other."""
        donors, shared = self.forecaster.donors, self.forecaster.person.shared
        owners = np.repeat(np.arange(len(rows)), givers.shape[1])
        givers = np.broadcast_to(givers, (len(rows), givers.shape[1])).ravel()
        keys = owners * len(donors.matrix) + self._kinds[givers]
        _, new, which = np.unique(keys, return_index=True, return_inverse=True)
        hybrids = np.where(shared, rows[owners[new]], donors.matrix[givers[new]])
        answers = yield Call(self.forecaster.with_derived(hybrids), 0, exact)
        return [each.take(which) for each in answers]

    def screen(self, rows: Floats, few: Ints, exact: bool) -> Asking[list[Answers]]:
        """As `answers`, for the request's one set of `few` givers. No row is asked about again."""
        keys, known = [(row.tobytes(), exact) for row in rows], self._screened
        if len(known) * rows.shape[1] > _MOST_SCREENED:
            known.clear()
        found = [known.get(key, []) for key in keys]
        if new := [i for i, own in enumerate(found) if not own]:
            answers = yield from self.answers(rows[new], few[None], exact)
            for k, i in enumerate(new):
                own = slice(k * len(few), (k + 1) * len(few))
                found[i] = known[keys[i]] = [each.take(own) for each in answers]
        return [*map(Answers.joined, zip(*found, strict=True))]

    def forecasts(self, rows: Floats, exact: bool) -> Asking[list[list[Pair]]]:
        """Per row, its forecasts. Searches at lower confidences come back to the same rows."""
        keys = [(row.tobytes(), exact) for row in rows]
        found = [self._known.get(key, []) for key in keys]
        new = np.flatnonzero([not pairs for pairs in found])
        for some in chunks(len(new), 2 * self.forecaster.cells):
            asked = yield from self._forecasts(rows[new[some]], exact)
            for i, pairs in zip(new[some], asked, strict=True):
                found[i] = pairs
                if len(self._known) * self.forecaster.rows < _MOST_KEPT:
                    self._known[keys[i]] = pairs
        return found

    def typicality(self, row: Floats) -> float:
        """The median with the withheld values of donors like the person, as a whole percent."""
        forecaster, coherence = self.forecaster, self.forecaster.donors.engine.coherence
        givers = forecaster.donors.matrix[forecaster.typical_donors(_JUDGES)]
        hybrids = forecaster.with_derived(np.where(forecaster.person.shared, row, givers))
        return float(np.floor(np.median(coherence.typicality(hybrids))))

    def _forecasts(self, rows: Floats, exact: bool) -> Asking[list[list[Pair]]]:
        forecaster, count = self.forecaster, len(rows)
        fact, _, shared = forecaster.person
        shared = np.tile(shared, (2 * count, 1))
        like_rows = forecaster.choose_for(rows, shared[:count])
        chosen = np.hstack([like_rows, forecaster.chosen.repeat(count, axis=0)])
        answers = yield from self.answers(rows, chosen, exact)
        compared = np.hstack([rows, fact.matrix.repeat(count, axis=0)]).reshape(shared.shape)
        chosen = chosen.reshape(2 * count, -1)
        models = [forecaster.tally(each, compared, shared, chosen) for each in answers]
        return [[Pair(*own[2 * i : 2 * i + 2]) for own in models] for i in range(count)]

    @cached_property
    def _kinds(self) -> Ints:
        """Donors of one kind have the same withheld values, so one of them is asked for all."""
        return distinct(self.forecaster.donors.matrix[:, ~self.forecaster.person.shared])[1]
