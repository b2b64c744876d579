"""A typed object, a dict or a TOML file, as one `Policy`."""

import re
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
    """Read and check a policy.

    Args:
        source: A `Policy`, its keys as a dict, the path of a TOML file, or None for the defaults.

    Returns:
        The policy.

    Raises:
        SettingsError: The file cannot be read, or a key is unknown or has a bad value.
    """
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
    return _read(Path(source))


def _read(path: Path) -> dict[str, Any]:
    try:
        text = path.read_text(encoding="utf-8-sig")
    except OSError as error:
        raise SettingsError(f"Cannot read the settings file {path}: {error.strerror}.") from None
    except ValueError:
        raise SettingsError(f"{str(path)!r} is no text in UTF-8. Save it as such.") from None
    return parse_toml(text, str(path))


def parse_toml(text: str, name: str) -> dict[str, Any]:
    """The keys of a TOML text. Its `SettingsError` calls the text `name`, and quotes the line."""
    try:
        return tomllib.loads(text)
    except (ValueError, RecursionError) as error:
        # As a literal, the line shows what an editor hides, such as a no-break space.
        place = re.search(r"at line (\d+)", str(error))
        lines = text.rstrip().split("\n")
        line = lines[min(int(place[1]), len(lines)) - 1] if place else lines[-1]
        shown = f" The {'line' if place else 'last line'} is {line!r:.200}."
        raise SettingsError(f"{name} is not valid TOML: {error}.{shown}") from None
