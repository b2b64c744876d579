"""Policy and preferences as pure data, and their layering."""

from counterfoil.settings.assumptions import Assumption, assume, assumption, words
from counterfoil.settings.layering import (
    Limit,
    Settings,
    check_adjustable,
    is_adjustable,
    merge,
    own_limits,
    without,
)
from counterfoil.settings.loading import SettingsLike, load
from counterfoil.settings.policy import Feature, Group, Outcome, Policy, Preferences, Text, amount
from counterfoil.settings.rules import Node, parse

__all__ = [
    "Assumption",
    "Feature",
    "Group",
    "Limit",
    "Node",
    "Outcome",
    "Policy",
    "Preferences",
    "Settings",
    "SettingsLike",
    "Text",
    "amount",
    "assume",
    "assumption",
    "check_adjustable",
    "is_adjustable",
    "load",
    "merge",
    "own_limits",
    "parse",
    "without",
    "words",
]
