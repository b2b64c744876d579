"""Whom the model would reward for a change that `direction` or `allowed` bars."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from counterfoil._arrays import Floats
from counterfoil.audit.asking import answers_to, with_formulas
from counterfoil.search import Engine, Finding, Status
from counterfoil.table import Category, Records

_STRIDES = np.array([0.25, 1, 2, 4])  # how far a feature is moved, in standard deviations
_MOST_NAMED = 8  # barred categories of a feature that are counted one by one
_NOTICEABLE_CHANCE = 0.02
_NOTICEABLE_SHARE = 0.1  # of the standard deviation of any other score


class Barred(NamedTuple):
    """A feature, and the way that it may not go."""

    feature: str
    way: str  # "up", "down", or "to" one of the `values`
    values: tuple[Any, ...] = ()

    def in_words(self, label: str, show: Callable[[Any], str]) -> str:
        """Such as "raising debt". `show` spells a value."""
        if self.way != "to":
            return f"{'raising' if self.way == 'up' else 'lowering'} {label}"
        end = show(self.values[0]) if len(self.values) == 1 else "a value that is not allowed"
        return f"changing {label} to {end}"


def barred_ways(engine: Engine) -> Iterator[Barred]:
    """By the policy's directions and allowed values, whether stated or assumed."""
    for column in engine.sample.schema.columns:
        name, own = column.name, engine.settings.policy.feature(column.name)
        if own.derived:
            continue
        if own.direction:
            yield Barred(name, "up" if own.direction == "down" else "down")
        if own.allowed is not None and isinstance(column, Category):
            allowed = {column.code(value, f"features.{name}.allowed") for value in own.allowed}
            values = tuple(column.value(code) for code in column.offered if code not in allowed)
            for some in [values] if len(values) > _MOST_NAMED else zip(values, strict=True):
                yield Barred(name, "to", some)


def rewards(
    engine: Engine, facts: Records, findings: Sequence[Finding]
) -> list[dict[Barred, bool]]:
    """For each fact, the barred ways that help it noticeably, and whether they win the outcome."""
    found: list[dict[Barred, bool]] = [{} for _ in findings]
    is_chance = engine.oracle.decision.kind == "probability"
    spreads = np.nanstd(engine.answers.scores, axis=0)
    for barred in barred_ways(engine):
        for i, answers in answers_to(engine, facts, _moved(engine, facts, barred)).items():
            goal, now = findings[i].goal, findings[i].fact.answers
            least = _NOTICEABLE_CHANCE if is_chance else _NOTICEABLE_SHARE * spreads[goal.column]
            shifts = np.abs(answers.scores[:, goal.column] - now.scores[0, goal.column])
            is_better = (goal.rate(answers)[0] > goal.rate(now)[0]) & (shifts >= least)
            wins = findings[i].status != Status.ALREADY and bool(goal.is_met(answers).any())
            if wins or is_better.any():
                found[i][barred] = wins
    return found


def _moved(engine: Engine, facts: Records, barred: Barred) -> dict[int, Floats]:
    """For each fact that can go that way, a few rows with values that the sample has."""
    j, sign = facts.schema.names.index(barred.feature), 1 if barred.way == "up" else -1
    column, profile = engine.sample.schema.columns[j], engine.sample.profiles[j]
    if barred.way == "to":
        codes = np.array([column.code(value, barred.feature) for value in barred.values])
        return {
            i: with_formulas(engine, fact, np.full(len(others), j), others)
            for i, fact in enumerate(facts.matrix)
            if len(others := codes[codes != fact[j]])
        }
    if isinstance(column, Category):
        values, spread = np.array(column.offered, float), 1.0
    else:
        values, spread = np.setdiff1d(engine.sample.matrix[:, j], profile.codes), profile.spread
        values = values[(values >= profile.low) & (values <= profile.high)]
    values, rows = np.sort(sign * values), {}
    for i, fact in enumerate(facts.matrix):
        if fact[j] not in profile.codes and (values > sign * fact[j]).any():
            steps = np.searchsorted(values, sign * fact[j] + spread * _STRIDES)
            tried = sign * values[np.unique(steps.clip(max=len(values) - 1))]
            rows[i] = with_formulas(engine, fact, np.full(len(tried), j), tried)
    return rows
