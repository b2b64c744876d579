"""The comments by which a switch is taken back after a save, such as `# immutable was false`.

Keys alone do not tell what a switch has replaced, nor which others were written only for its sake.
"""

import re
from collections.abc import Mapping
from typing import Any

from counterfoil.service.administration import layout
from counterfoil.service.administration.layout import Entry

NOTE = r'was (?:true|false|"up"|"down")|came with (?:immutable|past|direction)'
_WRITTEN = re.compile(rf"\s*# (\w+) ({NOTE})(?=\s*(?:#|$))")


def read_notes(text: str) -> dict[str, dict[str, str]]:
    """Those of a valid TOML text, by feature and key."""
    notes: dict[str, dict[str, str]] = {}
    for entry in layout.read(text):
        for key, note in _WRITTEN.findall(entry.remark):
            if len(entry.path) > 1 and _holds(entry, entry.path[1], key):
                notes.setdefault(entry.path[1], {})[key] = note
    return notes


def without_notes(text: str, changes: Mapping[str, Any]) -> str:
    """The text without its notes on the keys that are about to change."""
    entries = layout.read(text)
    for entry in entries:
        for found in _WRITTEN.finditer(entry.remark):
            changed: Any = changes
            for key in entry.path[:2]:
                changed = changed.get(key) if isinstance(changed, Mapping) else None
            if isinstance(changed, Mapping) and found[1] in changed:
                entry.remark = entry.remark.replace(found[0], "")
    return _written(entries, text)


def with_notes(text: str, notes: Mapping[str, Mapping[str, str]]) -> str:
    """Each note goes at the end of its key's line."""
    entries = layout.read(text)
    for entry in entries:
        for name, own in notes.items():
            entry.remark += "".join(f"  # {k} {own[k]}" for k in own if _holds(entry, name, k))
    return _written(entries, text)


def _holds(entry: Entry, feature: str, key: str) -> bool:
    """Whether it is that key's line, or else its feature's inline table."""
    return not entry.is_header and entry.path in (("features", feature, key), ("features", feature))


def _written(entries: list[Entry], text: str) -> str:
    changed = layout.write(entries, text)
    return text if changed == layout.write(layout.read(text), text) else changed
