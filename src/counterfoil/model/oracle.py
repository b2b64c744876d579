"""The model as the search sees it: rows of the matrix in, answers out."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial
from time import perf_counter
from typing import Self, TypeAlias

import numpy as np

from counterfoil._arrays import Floats, Ints
from counterfoil.errors import CounterfoilError, ModelError
from counterfoil.model.blackbox import BlackBox, Output
from counterfoil.model.blame import SAMPLE, blaming
from counterfoil.model.calls import SilenceError
from counterfoil.model.decision import Answers, Decision
from counterfoil.model.remote import RemoteModel
from counterfoil.model.structure.shortcut import Shortcut
from counterfoil.model.witnesses import Witnesses, settled, unanswered
from counterfoil.settings import Outcome
from counterfoil.table import Records

Ask: TypeAlias = Callable[[Floats, Ints], Answers]  # rows, and the fact that each one varies

BY_CHANCE = (
    "The model gave different answers for the same row. An explanation needs a model that decides "
    "each row on its own and without chance: fix its seed."
)
_CELLS_PER_CALL = 500_000  # bounds the memory that a model's own encoding takes
_CHEAP_CELLS = 20_000  # that add little to a call, unless the model is slow for each row
_USUAL_ROWS = 100  # that a search takes along with a call
_NEXT_TO_NOTHING = 0.001  # seconds


@dataclass(frozen=True)
class Oracle:
    """A model together with the meaning of its output."""

    box: BlackBox
    decision: Decision
    shortcut: Shortcut | None
    cheap_rows: int = 0  # a call with up to so many takes less time than two small ones
    witnesses: Witnesses | None = None

    @classmethod
    def learn(cls, box: BlackBox, sample: Records, outcome: Outcome) -> tuple[Self, Answers]:
        """Find out what the model's output means. Also returns its answers on the sample."""
        box, fact_index = box.for_sample(sample), np.arange(len(sample))
        with _advising(box), blaming(box, sample, SAMPLE):
            output = _first_output(box, sample)
        few = fact_index[: min(2, box.calls.max_rows or 2)]
        box.known_rows = sample.for_model(sample.matrix[few], few)
        decision = Decision.learn(box, output, outcome)
        answers = decision.answers(output)
        refuse_gaps(answers, sample, SAMPLE, fact_index)
        oracle = cls(box, decision, Shortcut.find(box, sample))
        few = fact_index[: min(len(fact_index) // 2 + 1, 200)][::-1]
        with _advising(box):
            refuse_chance(oracle.exact(sample)(sample.matrix[few], few), answers.take(few))
        oracle = replace(oracle, witnesses=Witnesses.of(sample, output, decision))
        return replace(oracle, cheap_rows=oracle._count_cheap_rows(sample)), answers

    @property
    def is_quick_exact(self) -> bool:
        """Whether `quick` saves nothing, and so makes the very calls that `exact` does."""
        asks_less = self.decision.follows_scores and self.decision.threshold is None
        return self.shortcut is None and not (self.box.adapter.decides and asks_less)

    def check_unchanged(self) -> None:
        """Raise a `ModelChangedError` if the model no longer answers as it did at the start."""
        if self.witnesses and not self.shortcut:  # a model that has one lives in this process
            with blaming(self.box, self.witnesses.rows, SAMPLE):
                self.witnesses.check(self.box)

    def exact(self, facts: Records) -> Ask:
        """The user's own model, on rows exactly as they are returned."""
        return self._whole(facts, decide=self.decision.threshold is None)

    def quick(self, facts: Records) -> Ask:
        """The same answers, bar round-off, with as little work as the model allows."""
        decide = not self.decision.follows_scores
        if (shortcut := self.shortcut) is None:
            return self._whole(facts, decide)
        with blaming(self.box, facts, "a fact"):
            start = shortcut.start(facts)

        def call(rows: Floats, fact_index: Ints) -> Output:
            return self.box.finish(
                shortcut.prepare(facts, start, rows, fact_index), decide, quick=True
            )

        return self._in_parts(facts, call, _CELLS_PER_CALL * 4 // start.prepared.shape[1])

    def _count_cheap_rows(self, sample: Records) -> int:
        """By timing the model. It decides how rows are put into calls, and never an answer."""
        some = sample.take(slice(min(self.box.calls.max_rows or _USUAL_ROWS, _USUAL_ROWS)))
        ask, fact_index = self.quick(some), np.arange(len(some))

        def seconds(rows: int) -> float:
            began = perf_counter()
            ask(some.matrix[:rows], fact_index[:rows])
            return perf_counter() - began

        per_call = seconds(2)
        if self.shortcut and per_call < _NEXT_TO_NOTHING:
            return 0
        # A slow call is timed again, as the machine may have paused.
        if all(seconds(len(some)) > 2 * per_call + 5 * _NEXT_TO_NOTHING for _ in range(2)):
            return 0
        return min(_CHEAP_CELLS // some.matrix.shape[1], self.box.calls.max_rows or _CHEAP_CELLS)

    def _whole(self, facts: Records, decide: bool) -> Ask:
        def call(rows: Floats, fact_index: Ints) -> Output:
            again = partial(self._witnessed, facts, rows, fact_index, decide)
            if _is_remote(self.box):  # it may be replaced between any two calls
                return settled(again(False), again, self.box.calls)
            output = _output(self.box, facts, rows, fact_index, decide)
            return settled(output, again, self.box.calls)

        # Each call builds every column, so even a wide table's calls must not be many.
        width = min(max(len(facts.schema.inputs), 25), 250)
        return self._in_parts(facts, call, _CELLS_PER_CALL // width)

    def _witnessed(
        self, facts: Records, rows: Floats, fact_index: Ints, decide: bool, backwards: bool
    ) -> Output:
        try:
            if self.witnesses:
                return self.witnesses.accompany(
                    self.box, facts, rows, fact_index, decide, backwards
                )
        except CounterfoilError:
            raise
        except Exception:  # it may quote the witnesses, who are other people
            pass
        output = _output(self.box, facts, rows, fact_index, decide)
        self.check_unchanged()
        return output

    def _in_parts(self, facts: Records, call: Callable[[Floats, Ints], Output], size: int) -> Ask:
        def ask(rows: Floats, fact_index: Ints) -> Answers:
            parts = []
            for start in range(0, len(rows), size):
                some = slice(start, start + size)
                with blaming(self.box, facts, "a fact or a variation of it"):
                    parts.append(self.decision.answers(call(rows[some], fact_index[some])))
            if len(parts) == 1:
                return parts[0]
            return Answers.joined(parts)

        return ask


def _is_remote(box: BlackBox) -> bool:
    return isinstance(box.model, RemoteModel)


def _first_output(box: BlackBox, sample: Records) -> Output:
    """For the sample. There are no witnesses yet, so a remote model must answer some of a call."""

    def vet(_: slice, output: Output) -> None:
        if _is_remote(box) and unanswered(output).all():
            raise SilenceError

    ask = partial(_output, box, sample, sample.matrix, np.arange(len(sample)), True, vet)
    return settled(ask(), lambda _: ask(), box.calls)


def _output(
    box: BlackBox,
    facts: Records,
    rows: Floats,
    fact_index: Ints,
    decide: bool,
    vet: Callable[[slice, Output], None] | None = None,
) -> Output:
    return box.ask(
        lambda some: facts.for_model(rows[some], fact_index[some]), len(rows), decide, vet
    )


def refuse_gaps(answers: Answers, records: Records, what: str, positions: Ints) -> None:
    """A candidate without an answer is merely invalid; a real row without one is an error."""
    gaps = positions[~np.isfinite(answers.scores).all(axis=1)]
    if len(gaps):
        hints = "; ".join(records.take(gaps[:1]).surprises(values=False))
        raise ModelError(
            f"The model gave NaN or infinity for row {records.index[gaps[0]]} of {what}"
            f"{f' (where {hints})' if hints else ''}. Fill in or drop such rows, or mend the model."
        )


def refuse_chance(answers: Answers, again: Answers) -> None:
    """Raise a `ModelError` if the same rows got other answers the second time."""
    if not answers.agree(again):
        raise ModelError(BY_CHANCE)


@contextmanager
def _advising(box: BlackBox) -> Iterator[None]:
    try:
        yield
    except ModelError as error:
        if not box.adapter.advice:
            raise
        raise ModelError(f"{error} {box.adapter.advice}") from error
