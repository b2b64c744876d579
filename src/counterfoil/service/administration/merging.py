"""Joins two edits of one policy file: key by key, with the comments of both."""

from difflib import SequenceMatcher
from typing import Any

from counterfoil.errors import SettingsError
from counterfoil.service.administration.bodies import Difference
from counterfoil.service.administration.editing import rewrite
from counterfoil.settings.loading import parse_toml


def merge(base: str, mine: str, theirs: str) -> tuple[str, list[Difference], list[Difference]]:
    """Join two texts that were both made from `base`.

    Returns:
        The joined text, the changes that it took from `theirs`, and the keys that the two changed
        differently. For those, it has their value.

    Raises:
        SettingsError: One of the two is not TOML.
    """
    my_keys, their_keys = parse_toml(mine, "The draft"), parse_toml(theirs, "The file on disk")
    taken: list[Difference] = []
    clashes: list[Difference] = []

    def joined(path: list[str], old: Any, my: Any, their: Any) -> Any:
        if their in (old, my):
            return my
        if all(isinstance(side, dict | None) for side in (old, my, their)):
            old, my, their = old or {}, my or {}, their or {}
            keys = {k: joined([*path, k], old.get(k), my.get(k), their.get(k)) for k in their | my}
            return {key: value for key, value in keys.items() if value is not None} or None
        difference = Difference(path=path, mine=my, theirs=their)
        if my != old and path == ["rules"] and (rules := _rules(old, my, their)) is not None:
            taken.append(difference)
            return rules
        (taken if my == old else clashes).append(difference)
        return their

    keys = joined([], _keys(base) or {}, my_keys, their_keys) or {}
    lines = _join_lines(base, mine, theirs)
    text = rewrite(theirs if _keys(lines) is None else lines, keys)
    # A comment of mine beside lines that they changed has no certain place, so it goes last.
    known = {line.strip() for line in (base + "\n" + text).splitlines()}
    comments = (line.strip() for line in mine.splitlines() if line.lstrip().startswith("#"))
    if displaced := [comment for comment in comments if comment not in known]:
        text = "\n".join([text.rstrip(), *displaced, ""])
    return text, taken, clashes


def _keys(text: str) -> dict[str, Any] | None:
    try:
        return parse_toml(text, "")
    except SettingsError:
        return None


def _rules(old: Any, my: Any, their: Any) -> list[Any] | None:
    """Each rule holds by itself, so both may add and remove some. None if both changed one."""
    old, my, their = old or [], my or [], their or []
    if not all(isinstance(rules, list) for rules in (old, my, their)):
        return None
    if any(rule not in my and rule not in their for rule in old):
        return None
    kept = [rule for rule in their if rule in my or rule not in old]
    return kept + [rule for rule in my if rule not in old and rule not in their]


def _join_lines(base: str, mine: str, theirs: str) -> str:
    """Their text, with each of my edits whose lines they have left alone."""
    old, my, their = (text.splitlines() for text in (base, mine, theirs))
    blocks = SequenceMatcher(None, old, their).get_matching_blocks()
    for kind, start, stop, first, last in reversed(SequenceMatcher(None, old, my).get_opcodes()):
        block = next((b for b in blocks if b.a <= start and stop <= b.a + b.size), None)
        if kind != "equal" and block:
            their[start + block.b - block.a : stop + block.b - block.a] = my[first:last]
    newline = "\r\n" if "\r\n" in theirs else "\n"
    return newline.join([*their, ""])
