"""A typed object, a dict or a TOML file, as one `Policy`."""

import tomllib
from collections.abc import Mapping
from os import PathLike
from pathlib import Path
from typing import Any, TypeAlias

from counterfoil.errors import SettingsError
from counterfoil.settings.policy import Policy

SettingsLike: TypeAlias = Policy | Mapping[str, Any] | str | PathLike[str] | None

_EMPTY = Policy()


def load(source: SettingsLike) -> Policy:
    if isinstance(source, Policy):
        return source
    keys = as_keys(source)
    return Policy(**keys) if keys else _EMPTY


def as_keys(source: SettingsLike) -> dict[str, Any]:
    """The keys that `source` sets, not yet checked."""
    if source is None:
        return {}
    if isinstance(source, Policy):
        return source.model_dump(exclude_unset=True)
    if isinstance(source, Mapping):
        return {str(key): value for key, value in source.items()}
    if not isinstance(source, str | PathLike):
        raise SettingsError(
            f"Settings are a dict, a Policy or the path of a TOML file, not {source!r:.60}."
        )
    try:
        return tomllib.loads(Path(source).read_text(encoding="utf-8-sig"))
    except OSError as error:
        raise SettingsError(f"Cannot read the settings file {source}: {error.strerror}.") from None
    except (ValueError, RecursionError) as error:
        raise SettingsError(f"{source} is not valid TOML in UTF-8: {error}.") from None
