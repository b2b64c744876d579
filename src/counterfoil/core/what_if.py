"""Asks the model about a person's own edits."""

from collections.abc import Mapping
from dataclasses import replace
from functools import reduce
from math import inf
from typing import Any

import numpy as np

from counterfoil._arrays import Floats, Ints
from counterfoil._jit import Parts
from counterfoil.errors import SettingsError
from counterfoil.model import Target
from counterfoil.model.oracle import refuse_chance, refuse_gaps
from counterfoil.moves import Constraints, Edits, review
from counterfoil.moves.edits import Review, parted
from counterfoil.results import WhatIf
from counterfoil.results.context import Context
from counterfoil.results.narrator import UNUSUAL, Narrator
from counterfoil.results.reader import Reader
from counterfoil.results.wording import Wording
from counterfoil.search import Engine, Foil, Problem, Query, roles
from counterfoil.search.confirm import price_of
from counterfoil.search.findings import Purpose, Role
from counterfoil.search.points import locate
from counterfoil.search.validity import Validity, features
from counterfoil.table import Records, changed


def what_if(
    fact: Records, edits: Mapping[Any, Any], query: Query, context: Context, engine: Engine
) -> WhatIf:
    """The edits are judged as a foil would be: their limits, their roles and their margin."""
    engine, schema = engine.with_labels([query.target]), fact.schema
    decision, context = engine.oracle.decision, replace(context, decision=engine.oracle.decision)
    constraints, values = engine.constraints(query.settings), parted(fact, edits)[0]
    edited, choices = fact.edited(values), constraints.choices
    judged = review(constraints, fact.matrix[0], Edits.of(fact, edits))
    moves, row = judged.moves, judged.row
    for name in map(choices.name, judged.overruled):
        # A formula that was only found in the sample gives way to what the person says.
        if (
            formula := query.settings.policy.feature(name).derived
        ) and name not in context.assumptions:
            raise SettingsError(
                f"{name!r} follows from {formula!r}. Edit those columns instead."
            ).as_slip("derived")

    (reverts,) = roles.reverts([moves], row[None], [made := choices.made(row, moves.fact)])
    rows = np.vstack([moves.fact, reverts, row])
    records, owners = _spelled(fact, values, features(moves, rows))
    answers, *rivals = (ask(features(moves, rows), owners) for ask in engine.models(records, True))
    before, after, again = (answers.take([i]) for i in (0, -2, -1))
    refuse_chance(after, again)
    refuse_gaps(before, fact, "the facts", np.zeros(1, int))
    refuse_gaps(after, edited, "the edited facts", np.zeros(1, int))
    is_aimless = query.target == Target() and len(decision.labels) < 2
    anything = Target(decision.labels[0]) if decision.labels else Target(min=-inf)
    query = replace(query, target=anything) if is_aimless else query
    validity = Validity.given(engine, 0, query, before, exact=True)
    problem, goal = Problem(engine, fact, query, constraints, validity), validity.goal
    rating = validity.judge(moves, reverts, [own.take(slice(1, -1)) for own in (answers, *rivals)])
    is_reached = bool(goal.is_met(after)[0])

    purposes = dict.fromkeys(made, Purpose(Role.OWN))
    if is_reached and not validity.is_fact_met:
        purposes |= roles.needed(problem, made, reverts, rating)
    ends, scorers = Parts.of([rows[[0, -1]]]), engine.coherence.scorers(fact.matrix[:1])
    ((start, end),) = locate(engine.coherence, scorers, ends, answers.take([0, -1]))
    foil, reader = Foil([end], 0.0, purposes=purposes), Reader(fact, context, goal, choices)
    shown = {name: edited.value(0, j, row[j]) for j, name in enumerate(schema.names)}
    # The matrix cannot spell a rare value, so the edited record has to.
    own = Reader(edited, context, goal, choices)
    changes = [
        replace(own.change(j, row, moves.fact, foil), before=old, after=shown[name])
        for j, name in enumerate(schema.names)
        if (old := fact.value(0, j)) != shown[name]
    ]
    said = {*map(choices.name, judged.overruled)}  # set by hand, though they usually follow
    changes = [replace(c, derived=False) if c.feature in said else c for c in changes]
    step = replace(own.step(end, row), changes=changes)
    step = replace(
        step, taken=reader.taken(row, moves.fact, foil), wait=reader.wait(row, moves.fact)
    )
    clashes = engine.coherence.clashes(end.row) if end.typicality < UNUSUAL else []
    return WhatIf(
        **vars(step),
        fact=reader.step(start, moves.fact),
        reached=None if is_aimless else is_reached,
        durable=bool(rating.margins[-1] > 0)
        if is_reached and validity.durability and made
        else None,
        price=price_of(problem, row),
        allowed=not judged.violations,
        clashes=[tuple(schema.names[j] for j in clash) for clash in clashes],
        beyond_limits=_named(constraints, judged),
        beyond_totals=judged.violations.totals,
        broken_rules=[rule for rule in judged.violations.rules if rule],
        narrator=Narrator(Wording(context, query.settings), goal),
        shown=shown,
    )


def _spelled(fact: Records, values: Mapping[Any, Any], rows: Floats) -> tuple[Records, Ints]:
    """Records of which the rows are variations. No change leads to a missing or rare value, so
    each row gets a record that has those already."""
    edited = fact.edited(values)
    names = np.array(fact.schema.names)
    records, owners = [fact, edited], [0]
    for row in rows[1:]:
        undone = set(names[changed(row, edited.matrix[0]) & ~changed(row, fact.matrix[0])])
        kept = {
            k: v for k, v in values.items() if fact.schema.groups.get(str(k), str(k)) not in undone
        }
        owners.append(1 if len(kept) == len(values) else len(records))
        records += [fact.edited(kept)] * (len(kept) < len(values))
    return reduce(Records.followed_by, records), np.array(owners)


def _named(constraints: Constraints, judged: Review) -> list[str]:
    """The features and the actions that go beyond their limits. For a wait, it is its clock."""
    choices = constraints.choices
    clock = choices.clocks.shown_by(judged.row, judged.moves.fact)
    columns = (
        clock if k in (choices.wait, choices.passed) else k for k in judged.violations.beyond
    )
    return list(dict.fromkeys(choices.name(k) for k in columns if k is not None))
