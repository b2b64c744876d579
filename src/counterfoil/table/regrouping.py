"""Settings that name a dummy column."""

from collections.abc import Mapping
from typing import Any

from counterfoil.errors import SettingsError
from counterfoil.settings import SettingsLike
from counterfoil.settings.loading import as_keys
from counterfoil.table.schema import Schema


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
