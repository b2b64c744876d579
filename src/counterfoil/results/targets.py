"""A target as text: `approved`, `approved:0.8`, `A|B`, `300000..`, `..250000` or `1..5`."""

import re
from typing import Any

from counterfoil.errors import SettingsError
from counterfoil.model import Decision, Target

_NUMBER = r"\s*([+-]?(?:\d[\d_]*(?:\.\d+)?|\.\d+)(?:[eE][+-]?\d+)?)\s*"
_RANGES = (rf"(?:{_NUMBER})?\.\.(?:{_NUMBER})?", rf">={_NUMBER}()", rf"()<={_NUMBER}")


def target_text(target: Target) -> str:
    """The text that `read_target` reads as this target."""
    if target.is_range:
        return "..".join("" if end is None else str(end) for end in (target.min, target.max))
    return "|".join(map(str, target.labels or [None])) + (
        "" if target.probability is None else f":{target.probability}"
    )


def read_target(text: str, decision: Decision) -> Target:
    """Labels match by their text, and come first, as one may look like anything: "<=50"."""
    labels = {str(label).strip().casefold(): label for label in decision.labels}
    labels |= {str(label): label for label in decision.labels}

    def label(written: str) -> Any:
        own = labels.get(written, labels.get(written.strip().casefold(), written))
        known = decision.with_labels([own])
        return known.labels[known.position(own, "Target")]

    if (text := text.strip()).casefold() not in labels:
        for pattern in _RANGES:
            if (found := re.fullmatch(pattern, text)) and any(found.groups()):
                low, high = (float(end) if end else None for end in found.groups())
                return Target(min=low, max=high)
        if not decision.with_labels([text.partition(":")[0]]).labels:
            raise SettingsError(
                f"The model gives a number, so the target {text!r} does not fit. Write a range "
                "such as 300000.., ..250000 or 200000..300000."
            )
        if found := re.fullmatch(rf"(.+):{_NUMBER}(%?)", text):
            return Target(label(found[1]), float(found[2]) / (100 if found[3] else 1))
        if "|" in text:
            return Target([label(part.strip()) for part in text.split("|")])
    return Target(label(text))
