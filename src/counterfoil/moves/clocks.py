"""Features that count time. Time passes for all of them at once, so they make one change.

The search moves one clock, the *driver*. The others are compiled as formulas of it. Which clock
drives depends on the fact, because a clock without a reading does not run.
"""

import re
from math import floor
from typing import NamedTuple

from counterfoil._arrays import Floats
from counterfoil.errors import SettingsError
from counterfoil.settings import Policy, Settings, words
from counterfoil.table import Number, Schema, changed
from counterfoil.table.identities import quoted

_PER_YEAR = {"days": 365.25, "weeks": 365.25 / 7, "months": 12.0, "years": 1.0}
_UNIT_NAMES = {
    "days": r"\b(days?|tagen?)\b",
    "weeks": r"\b(weeks?|wochen)\b",
    "months": r"\b(months?|mths?|mos|monaten?|msince\w*)\b",
    "years": r"\b(years?|yrs?|jahren?|age|alter|tenure|seniority|experience)\b",
}
_RUNNING_NAME = re.compile(
    r"\b(age|alter|tenure|seniority|experience|m?since\w*|seit|employed|residence|history)\b"
    r"|\b(in|at|on|with|im) (current |the )?(job|address|file|company|bank|book|role|beruf)\b"
)


class Wait(NamedTuple):
    """What a foil does to the clocks."""

    length: float  # of the time that passes; 0 if clocks are only reset
    unit: str  # "years", "months", "weeks" or "days"
    driver: str  # the clock whose change stands for the time that passes
    followers: list[str]  # the other clocks that changed
    reset: list[str]  # those of all the clocks that another change has set back


class Clocks:
    """The clocks of a policy."""

    def __init__(self, schema: Schema, policy: Policy) -> None:
        self._schema, self._policy = schema, policy
        self._units: dict[str, str] = {
            name: unit
            for name in schema.names
            if (unit := policy.feature(name).clock) and not policy.feature(name).derived
        }
        self._positions = {name: schema.position(name, "features") for name in self._units}

    @property
    def names(self) -> list[str]:
        return list(self._units)

    def stopped(self, fact: Floats) -> frozenset[str]:
        """The clocks that a fact has no reading of. A negative one is a code, as for "never"."""
        return frozenset(name for name, j in self._positions.items() if not fact[j] >= 0)

    def driver(self, stopped: frozenset[str]) -> str | None:
        """A clock that nothing resets if there is one, and of those, the one of the finest unit."""

        def rank(name: str) -> tuple[bool, float]:
            return bool(self._policy.feature(name).reset_by), -_PER_YEAR[self._units[name]]

        return min((name for name in self._units if name not in stopped), key=rank, default=None)

    def formulas(self, stopped: frozenset[str]) -> dict[str, str]:
        """What each clock but the driver reads in a foil."""
        formulas = {name: f"old({quoted(name)})" for name in stopped}
        if (driver := self.driver(stopped)) is None:
            return formulas
        elapsed = f"{self._kept(driver)}change({quoted(driver)})"
        for name in self._units.keys() - stopped - {driver}:
            added = f"{elapsed} * {self._factor(driver, name)!r}"
            if self._schema.columns[self._positions[name]].whole:  # type: ignore[union-attr]
                added = f"round({added} - 0.4999)"  # eleven months make no year
            formulas[name] = f"{self._kept(name)}old({quoted(name)}) + {added}"
        return dict(sorted(formulas.items()))

    def rules(self, stopped: frozenset[str], settings: Settings) -> list[str]:
        """What must hold beside the formulas."""
        driver, rules = self.driver(stopped), []
        for name in self._units:
            own = quoted(name)
            if name == driver and (reset := self._is_reset(name)):
                rules.append(f"if {reset} then {own} == 0")
                rules.append(f"if not ({reset}) then change({own}) >= 0")
            if name != driver and (step := max(layer.step or 0 for layer in settings.layers(name))):
                rules.append(f"if changed({own}) then round({own} / {step}) * {step} == {own}")
        return rules

    def weight(self, name: str, settings: Settings) -> float:
        """A feature's weight. Waiting is as hard as the hardest clock is to change."""
        if name not in self._units:
            return settings.weight(name)
        said = (
            settings.weight(n) for n in self._units if any(f.weight for f in settings.layers(n))
        )
        return max(said, default=1.0)

    def wait(self, fact: Floats, foil: Floats) -> Wait | None:
        """The time that passes from the fact to the foil, or None if no clock changes."""
        differs = changed(foil, fact)
        moved = [name for name, j in self._positions.items() if differs[j]]
        if not moved or (driver := self.driver(self.stopped(fact))) is None:
            return None
        reset = [
            name
            for name in moved
            for cause in self._policy.feature(name).reset_by
            if differs[self._schema.position(cause, "features")]
        ]
        j, unit = self._positions[driver], self._units[driver]
        length = 0.0 if driver in reset else round(float(foil[j] - fact[j]), 6)
        if unit == "months" and length and length % 12 == 0:
            length, unit = length / 12, "years"
        followers = [name for name in moved if name != driver]
        length = floor(length) if length % 1 == 0 else length
        return Wait(length, unit, driver, followers, list(dict.fromkeys(reset)))

    def _factor(self, driver: str, name: str) -> float:
        return _PER_YEAR[self._units[name]] / _PER_YEAR[self._units[driver]]

    def _is_reset(self, name: str) -> str:
        causes = self._policy.feature(name).reset_by
        return " or ".join(f"changed({quoted(cause)})" for cause in causes)

    def _kept(self, name: str) -> str:
        """A factor that is 0 once the clock is reset."""
        return f"(not ({reset})) * " if (reset := self._is_reset(name)) else ""


def with_clock_limits(policy: Policy, schema: Schema) -> Policy:
    """The policy with its clocks running forwards only, and free to be reset to 0.

    Raises:
        SettingsError: If a clock holds no numbers, or is reset by something that cannot do so.
    """
    features = dict(policy.features)
    for name, feature in policy.features.items():
        key = f"features.{name}"
        if feature.reset_by and not feature.clock:
            raise SettingsError(f'{key}.reset_by is for clocks. Add its unit, as clock = "years".')
        if not feature.clock:
            continue
        if not isinstance(schema.columns[schema.position(name, f"{key}.clock")], Number):
            raise SettingsError(f"{key}.clock: {name!r} holds no numbers, so it cannot count time.")
        if feature.direction == "down":
            raise SettingsError(f"{key}.direction: a clock only runs forwards. Remove one of them.")
        for cause in feature.reset_by:
            schema.position(cause, f"{key}.reset_by")
            if policy.feature(cause).clock:
                raise SettingsError(f"{key}.reset_by: {cause!r} is a clock, so it resets nothing.")
        if not feature.reset_by:
            features[name] = feature.model_copy(update={"direction": "up"})
        elif feature.direction:
            raise SettingsError(f"{key}.direction would forbid its reset. Remove it.")
        elif feature.min is None:
            features[name] = feature.model_copy(update={"min": 0.0})
    return policy.model_copy(update={"features": features})


def clock_unit(name: str) -> str | None:
    """The unit of a column that is named like a running clock, unlike a loan's term."""
    if not _RUNNING_NAME.search(name := words(name)):
        return None
    return next((unit for unit, named in _UNIT_NAMES.items() if re.search(named, name)), None)
