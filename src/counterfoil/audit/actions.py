"""The few common actions that help the most people, and what each costs them.

The candidates come from people's own foils: each common pattern of changes, at several sizes.
An action helps a person only where the search would take its result as a foil.
"""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from functools import cache
from itertools import chain, zip_longest
from math import ceil, floor, log10
from typing import Literal, NamedTuple, TypeAlias

import numpy as np

from counterfoil._arrays import Flags, Floats
from counterfoil.moves import Moves
from counterfoil.moves.legal import NONE, repair_all
from counterfoil.search import Engine, Finding, runner
from counterfoil.search.lockstep import Asking, together
from counterfoil.search.validity import Validity, against_trend
from counterfoil.table import Number, Records, changed

_CANDIDATES = 160
_SIZES = (0.5, 0.75, 0.9, 1.0)  # the shares of a pattern's foils that go no further
_MISS = 10  # leaving a person unhelped counts as so many times a dear foil's cost


class Adjustment(NamedTuple):
    """One choice of a common action, in the matrix's terms."""

    column: int
    kind: Literal["set", "add", "at_least", "at_most"]
    value: float


Action: TypeAlias = tuple[Adjustment, ...]
_Pattern: TypeAlias = tuple[Adjustment, ...]  # whose numbers have a direction, but no size yet


def candidates(
    engine: Engine, facts: Records, findings: Sequence[Finding], groups: Sequence[Sequence[int]]
) -> list[Action]:
    """The groups, each given by its facts' positions, take turns to put one forward."""
    found = sorted({i for members in groups for i in members if findings[i].foils})
    asked = together([_pattern(engine, facts, i, findings[i]) for i in found])
    patterns = dict(zip(found, runner.run(engine, facts, asked), strict=True))
    offers = (
        _offers(engine, findings, {i: patterns[i] for i in members if patterns.get(i)})
        for members in groups
    )
    distinct: dict[Action, None] = {}
    for action in filter(None, chain.from_iterable(zip_longest(*offers))):
        distinct[action] = None
        if len(distinct) == _CANDIDATES:
            break
    return [*distinct]


def costs(
    engine: Engine,
    facts: Records,
    findings: Sequence[Finding],
    actions: Mapping[int, Sequence[Action]],
    *,
    firm: bool,
) -> dict[int, Floats]:
    """For some facts by position, each action's distance; infinite if it is barred or not valid.

    With `firm`, an action must also hold when its numbers go further, which takes more model calls.
    """
    constraints, tables = cache(engine.constraints), cache(_table)

    def judge(i: int, own: Sequence[Action]) -> Asking[Floats]:
        validity = yield from Validity.of(engine, facts, i, findings[i].query, exact=True)
        moves = constraints(findings[i].query.settings).around(facts.matrix[i])
        rows = _applied(tables(tuple(own), len(moves.fact)), moves)
        is_worse, helps = _worsens(validity, moves, rows), np.empty(len(own), bool)
        repair_all(moves, rows, np.full(len(own), NONE), helps)
        helps &= changed(rows, moves.fact).any(axis=1) & ~is_worse.any(axis=1)
        if helps.any():
            helps[helps] = (yield from validity.rate(moves, rows[helps])).margins > 0
        if firm:
            helps[helps] = yield from together([validity.is_firm(moves, r) for r in rows[helps]])
        distances = np.full(len(own), np.inf)
        distances[helps] = moves.distance.to(rows[helps])
        return distances

    asked = together([judge(i, own) for i, own in actions.items()])
    return dict(zip(actions, runner.run(engine, facts, asked), strict=True))


def choose(table: Floats, dear: float, count: int) -> list[int]:
    """Up to `count` columns of a table of costs, such that each person's cheapest is cheap.

    They are chosen one by one, and then each again beside the others. The cheapest comes first.
    """
    miss = _MISS * dear
    capped, chosen = np.minimum(table, miss), list[int]()

    def best_beside(others: list[int]) -> list[int]:
        now = capped[:, others].min(axis=1, initial=miss, keepdims=True)
        savings = np.maximum(now - capped, 0).sum(axis=0)
        return [int(savings.argmax())] if savings.max(initial=0) > 0 else []

    for _ in range(count):
        chosen += best_beside(chosen)
    for _ in range(2 * len(chosen)):
        chosen = chosen[1:] + best_beside(chosen[1:])
    return sorted(chosen, key=lambda k: np.median(table[np.isfinite(table[:, k]), k]))


def _worsens(validity: Validity, moves: Moves, rows: Floats) -> Flags:
    return against_trend(moves, validity.trends(moves), rows) & validity.with_trend


def _pattern(engine: Engine, facts: Records, i: int, finding: Finding) -> Asking[_Pattern]:
    """What a fact's best foil chooses, and in which direction, bar changes for the worse."""
    validity = yield from Validity.of(engine, facts, i, finding.query, exact=True)
    moves, row = engine.base.around(facts.matrix[i]), finding.foils[0].point.choices
    is_worse = _worsens(validity, moves, row)
    return tuple(
        Adjustment(j, "set", row[j])
        if moves.is_category[j]
        else Adjustment(j, "at_most" if row[j] < moves.fact[j] else "at_least", 0.0)
        for j in finding.choices.made(row, moves.fact)
        if not is_worse[j]
    )


def _offers(
    engine: Engine, findings: Sequence[Finding], members: Mapping[int, _Pattern]
) -> Iterator[Action]:
    """The commonest pattern first. A lever is offered up to a value, and by an amount."""
    patterns: defaultdict[_Pattern, list[int]] = defaultdict(list)
    subjects = engine.base.choices.subjects
    for i, pattern in members.items():
        patterns[pattern].append(i)
    for pattern, own in sorted(patterns.items(), key=lambda item: -len(item[1])):
        before = np.array([findings[i].fact.choices for i in own])
        after = np.array([findings[i].foils[0].point.choices for i in own])
        for size in _SIZES:
            values = [_sized(edit, after, size) for edit in pattern]
            values = [v if subjects[v.column] >= 0 else v._replace(kind="add") for v in values]
            amounts = [_by_amount(edit, after - before, size, engine) for edit in pattern]
            yield tuple(values)
            yield tuple(a or v for v, a in zip(values, amounts, strict=True))


def _sized(edit: Adjustment, rows: Floats, size: float) -> Adjustment:
    share = 1 - size if edit.kind == "at_most" else size
    return edit._replace(value=float(np.quantile(rows[:, edit.column], share, method="nearest")))


def _by_amount(edit: Adjustment, moves: Floats, size: float, engine: Engine) -> Adjustment | None:
    """None where adding an amount would miss a feature's steps or its list of values."""
    sample, k = engine.base.space.sample, edit.column
    column, profile = sample.schema.columns[k], sample.profiles[k]
    if not isinstance(column, Number) or profile.listed or engine.base.choices.subjects[k] < 0:
        return None
    amount = _sized(edit, moves, size).value
    if engine.base.steps[k] or amount != amount:
        return None
    unit = max(10.0 ** (floor(log10(abs(amount))) - 1), profile.unit)
    rounded = float(f"{ceil(abs(amount) / unit - 1e-9) * unit:.12g}")
    return Adjustment(k, "add", rounded if amount > 0 else -rounded)


def _table(actions: tuple[Action, ...], features: int) -> dict[str, Floats]:
    """For each kind of edit, its values by action and feature; NaN where there is none."""
    kinds = ("set", "add", "at_least", "at_most")
    table = {kind: np.full((len(actions), features), np.nan) for kind in kinds}
    for k, action in enumerate(actions):
        for feature, kind, value in action:
            table[kind][k, feature] = value
    return table


def _applied(table: dict[str, Floats], moves: Moves) -> Floats:
    """An amount stops at the fact's limits, so that nobody repays more than they owe."""
    fact, low, high = moves.fact, moves.low, moves.high
    is_size = (moves.subjects < 0) & (moves.first < moves.stop)
    high = np.where(is_size, moves.grid.take(moves.stop - 1, mode="clip"), high)
    low = np.fmin(np.where(moves.is_whole, np.ceil(low), low), fact)
    high = np.fmax(np.where(moves.is_whole, np.floor(high), high), fact)
    added = np.clip(np.round(fact + table["add"], 10), low, high)
    rows = np.where(np.isnan(table["add"]), fact, added)
    rows = np.fmin(np.fmax(rows, table["at_least"]), table["at_most"])
    return np.where(np.isnan(table["set"]), rows, table["set"])
