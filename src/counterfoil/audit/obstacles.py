"""The limits that stand in the way of a fact without a foil."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cache
from math import inf
from typing import TypeAlias

from counterfoil.moves import Constraints
from counterfoil.search import Engine, Finding, Foil, solve
from counterfoil.settings import Limit, Settings, own_limits, without
from counterfoil.settings.assumptions import is_protected
from counterfoil.table import Records, changed

# A feature and the key of its limit; or None and "max_changes"; or a rule and "rules".
Obstacle: TypeAlias = tuple[str | None, str]
Way: TypeAlias = tuple[Obstacle, ...]  # lifting these together gives a foil


def ways_back(engine: Engine, facts: Records, findings: Sequence[Finding]) -> dict[int, list[Way]]:
    """For each fact without a foil, by position: what to lift, or nothing if that does not help.

    A search with all limits lifted shows which ones a foil breaks, and each of those is then lifted
    alone. Those on protected attributes are lifted only where nothing else helps.
    """
    constraints, limits = cache(engine.constraints), cache(lambda own: _obstacles(engine, own))
    lifted = cache(_lifted)

    def search(tries: Sequence[tuple[int, Way]]) -> dict[tuple[int, Way], Foil]:
        if not (tries := [(i, way) for i, way in tries if way]):
            return {}
        asked = ((findings[i].query, way) for i, way in tries)
        queries = [replace(own, settings=lifted(own.settings, way), n=1) for own, way in asked]
        found = solve(engine, facts.take([i for i, _ in tries]), queries, inf)
        return {key: own.foils[0] for key, own in zip(tries, found, strict=True) if own.foils}

    stuck = {i: limits(own.query.settings) for i, own in enumerate(findings) if own.is_failure}
    mild = {i: tuple(o for o in way if not _is_protected(engine, o)) for i, way in stuck.items()}
    free = search([*mild.items()])
    helped = {i for i, _ in free}
    free |= search([(i, way) for i, way in stuck.items() if i not in helped and way != mild[i]])
    broken = {
        i: _broken(way, constraints(findings[i].query.settings), facts, i, foil) or way
        for (i, way), foil in free.items()
    }
    alone = search([(i, (one,)) for i, way in broken.items() if len(way) > 1 for one in way])
    ways: dict[int, list[Way]] = {i: [] for i in stuck}
    for i, way in alone:
        ways[i].append(way)
    return ways | {i: [way] for i, way in broken.items() if not ways[i]}


def _key(limit: Limit) -> Obstacle:
    return limit.value if limit.key == "rules" else limit.feature, limit.key


def _obstacles(engine: Engine, settings: Settings) -> Way:
    """All but the direction of time, and a range's end beyond the sample's own."""
    schema, found = engine.sample.schema, []
    for limit in (*own_limits(settings.policy), *own_limits(settings.preferences)):
        if limit.feature is not None and limit.feature not in schema.names:
            continue
        if limit.key == "direction" and settings.policy.feature(limit.feature or "").clock:
            continue
        if limit.feature is not None and limit.key in ("min", "max"):
            j = schema.names.index(limit.feature)
            end, profile = schema.columns[j].code(limit.value, limit.key), engine.sample.profiles[j]
            if end <= profile.low if limit.key == "min" else end >= profile.high:
                continue
        found.append(_key(limit))
    return tuple(dict.fromkeys(found))


def _lifted(settings: Settings, way: Way) -> Settings:
    policy, preferences = (
        without(layer, [limit for limit in own_limits(layer) if _key(limit) in way])
        for layer in (settings.policy, settings.preferences)
    )
    return Settings(policy, preferences)


def _is_protected(engine: Engine, obstacle: Obstacle) -> bool:
    name, key = obstacle
    return bool(name and key != "rules" and is_protected(engine.settings.policy, name))


def _broken(way: Way, constraints: Constraints, facts: Records, i: int, foil: Foil) -> Way:
    """Those of the lifted limits that a foil made use of."""
    fact, row, names = facts.matrix[i], foil.point.row, facts.schema.names
    beyond, rules = constraints.violations(constraints.around(fact), row)
    moved = changed(row, fact)

    def is_broken(name: str | None, key: str) -> bool:
        if name is None:
            changes = int((moved & ~constraints.is_derived).sum())
            return changes > (constraints.settings.max_changes or changes)
        if key == "rules":
            return name in rules
        domain = constraints.domains[j := names.index(name)]
        if key == "step":
            return bool(moved[j]) and row[j] not in domain.values
        is_past = {"min": row[j] < domain.low, "max": row[j] > domain.high}
        is_past["direction"] = not (domain.may_rise if row[j] > fact[j] else domain.may_fall)
        return j in beyond and bool(is_past.get(key, True))

    return tuple(obstacle for obstacle in way if is_broken(*obstacle))
