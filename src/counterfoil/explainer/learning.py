"""Set-up: everything that is learnt once from the model, the sample and the policy."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from counterfoil.density.coherence import NEIGHBOUR_ROWS, Coherence
from counterfoil.distance import estimate_chains
from counterfoil.errors import SettingsError, suggest
from counterfoil.model import BlackBox, Oracle
from counterfoil.results import Context
from counterfoil.search import Engine
from counterfoil.settings import Policy, Settings, SettingsLike, assume, check_adjustable, load
from counterfoil.settings.loading import as_keys
from counterfoil.table import Category, Sample, Schema, draw, infer_schema


def learn(
    model: Any, data: Any, policy: Policy, sample_weight: Any, seed: int
) -> tuple[Engine, Context]:
    if not isinstance(seed, int | np.integer) or seed < 0:
        raise SettingsError(f"seed must be a whole number from 0 up, not {seed!r}.")
    rng, box = np.random.default_rng(seed), BlackBox(model)
    table, weights = draw(data, sample_weight, rng)
    inputs = None if table.layout.library == "numpy" else box.inputs(table.cells)
    schema = infer_schema(table, policy, inputs, box.categorical())
    policy = load(regroup(policy, schema))
    for name in policy.features:
        if name not in (known := [*schema.names, *table.cells]):
            raise SettingsError(
                f"features.{name}: the sample has no such column. {suggest(name, known)}"
            )
    check_adjustable(policy, schema.names)
    changeable = [c for c in schema.columns if not isinstance(c, Category) or c.levels]
    policy, assumptions = assume(policy, {c.name: getattr(c, "ordered", True) for c in changeable})

    records = schema.read(table)
    oracle, answers = Oracle.learn(box, records.take(slice(NEIGHBOUR_ROWS)), policy.outcome)
    sample = Sample.of(schema, records.matrix, weights)
    coherence = Coherence(sample, policy, rng)
    chains = estimate_chains(sample, coherence.kde, policy)
    engine = Engine(oracle, sample, answers, coherence, chains, Settings(policy), int(seed))
    years = {
        n for n, p in zip(schema.names, sample.profiles, strict=True) if Context.looks_like_year(p)
    }
    return engine, Context(schema, oracle.decision, assumptions, frozenset(years))


def regroup(settings: SettingsLike, schema: Schema) -> SettingsLike:
    """Locking or weighting a dummy column does so for the category that it is a part of."""
    if not schema.groups:
        return settings
    keys = as_keys(settings)
    if not isinstance(keys.get("features"), Mapping):
        return keys
    features: dict[str, Any] = {}
    for key, feature in keys["features"].items():
        name, group = str(key), schema.groups.get(str(key), str(key))
        feature = feature.given() if hasattr(feature, "given") else feature
        if isinstance(feature, Mapping):
            if name != group and (others := feature.keys() - {"immutable", "weight"}):
                raise SettingsError(
                    f"features.{name}.{others.pop()}: {name!r} is a dummy of {group!r}. "
                    f'Set it there, or give the dummy kind = "number" in the policy.'
                )
            feature = {**features.get(group, {}), **feature}
        features[group] = feature
    return keys | {"features": features}
