"""Settles the cells that can mean two things, alike for a run's sample and its facts.

"NA" is a gap or North America, "36 months" a number or a category, and "83.7%" is 83.7 or 0.837.
The policy decides first, then the model's own answers, and last the rest of the file.
"""

import re
from collections import Counter
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import chain, islice, product
from typing import Any, TypeAlias
from unicodedata import is_normalized, normalize

import pandas as pd

from counterfoil.files import cells
from counterfoil.files.cells import Numbers, Percentage, Read
from counterfoil.files.columns import Values, as_series, read_column
from counterfoil.files.expectations import Expected
from counterfoil.files.probe import ROWS, Probe
from counterfoil.files.units import PERCENT, Amounts, split_unit, usual_unit
from counterfoil.model import BlackBox
from counterfoil.settings import Feature, Policy
from counterfoil.table import Profile, Sample

Spell: TypeAlias = Callable[[str], str]

_MOST_READINGS = 64  # that are tried on the model, to settle one doubt
_USUAL = 5  # rows with a spelling, from which on it is no slip
_FRACTION = 2  # the size up to which a column may hold fractions
_CODE = re.compile(r"[A-Z]{2,5}")  # like EU and APAC, among which NA is one more


@dataclass
class Conventions:
    """Hand the same one to `read_table` and then to `read_facts`.

    Args:
        fractions: Whether the model takes 83.7% as 0.837. By default the sample or the model
            shows it, and else it is 83.7.
        tell: Is given a sentence for each column that was read in one of two ways.
        literal: Whether only an empty cell is a missing category, as in a file of results.
    """

    fractions: bool | None = None
    tell: Callable[[str], None] | None = None
    literal: bool = False
    _amounts: dict[str, Amounts] = field(default_factory=dict, init=False)
    _words: dict[tuple[str, str], bool] = field(default_factory=dict, init=False)  # is a category
    _texts: list[str] = field(default_factory=list, init=False)  # columns with no known categories
    _profiles: dict[str, Profile] = field(default_factory=dict, init=False)
    _probe: Probe | None = field(default=None, init=False)
    _told: set[str] = field(default_factory=set, init=False)

    def settle_sample(
        self, columns: dict[str, Values], model: Any, policy: Policy, padded: bool
    ) -> dict[str, Values]:
        """A sample's columns, read again where the first guess is not what the model takes.

        With `padded`, the file has spaces after its separators, which a model may have learnt.
        """
        expected = Expected.by(model)
        names = [name for name in columns if not policy.feature(name).ignore]
        names = (model is not None and BlackBox(model).inputs(columns)) or names
        unsure = [n for n in names if n not in expected.hashed and not expected.categories.get(n)]
        texts = [name for name in unsure if columns[name].read is cells.text]
        self._texts = texts
        amounts = [name for name in unsure if isinstance(columns[name].read, Amounts)]
        if model is not None and (texts or amounts):
            few = {name: columns[name].drawn(ROWS) for name in names}
            self._probe = Probe.of(model, _readings(few, texts, amounts))
        numeric = (own for own in columns.values() if isinstance(own.read, Numbers | Amounts))
        gaps = set[str]().union(*(_gap_words(own) for own in numeric)) if texts else set()
        settled = dict(columns)
        for name in amounts:
            settled[name] = self._number_or_text(name, columns[name], policy.feature(name))
        for name in texts:
            settled[name] = self._text(name, columns[name], policy.feature(name), gaps, padded)
        return settled

    def learn_sizes(self, sample: Sample) -> None:
        """Note how large the sample's numbers are, which shows what the facts' percentages mean."""
        self._profiles = dict(zip(sample.schema.names, sample.profiles, strict=True))

    def numbers(self, name: str, numbers: Numbers, evidence: Sequence[Any]) -> Read:
        """Reads the facts' numbers in a column, of which `evidence` holds the first cells."""
        known, own = self._amounts.get(name), usual_unit(evidence)
        if own is None and known is None:
            return numbers
        amounts = replace(known, numbers=numbers) if known else Amounts(numbers, own)
        if own == PERCENT and not known:
            amounts = replace(amounts, fractions=self._shows_fractions(name, amounts, evidence))
        self._tell_amounts(name, amounts, evidence)
        return amounts

    def category(self, name: str, read: Read) -> Read:
        """As `read`, but a word like "NA" stays where the sample or the model has that category."""

        def read_word(cell: Any) -> Any:
            if (value := read(cell)) is not None or not (word := cells.as_written(cell)):
                return value
            if (name, word) not in self._words and self._probe and name in self._texts:
                self._words[name, word] = self._probe.knows(name, word)
            return word if self.literal or self._words.get((name, word)) else None

        return read_word

    def _number_or_text(self, name: str, column: Values, feature: Feature) -> Values:
        amounts, probe, few = column.read, self._probe, column.drawn(ROWS)
        assert isinstance(amounts, Amounts)
        numbers, written = as_series(few.values), _written(few)
        is_shown = any(isinstance(cell, Percentage) for cell in column.cells)
        if _named(feature) & {*written.dropna()}:
            return read_column(name, column.cells, cells.text)
        if probe and not is_shown and not probe.effect(name, numbers):
            text = read_column(name, column.cells, cells.text)
            spell = self._spelling(name, text, padded=True)
            if spell is not str or probe.knows(name, written) or not probe.takes(name, numbers):
                return read_column(name, column.cells, _respelled(cells.text, spell))
        if amounts.unit == PERCENT:
            fractions = self.fractions
            if fractions is None and probe:
                fractions = probe.takes_fractions(name, numbers)
            amounts = replace(amounts, fractions=is_shown if fractions is None else fractions)
        self._amounts[name] = amounts
        self._tell_amounts(name, amounts, column.cells)
        return column if amounts == column.read else read_column(name, column.cells, amounts)

    def _text(
        self, name: str, column: Values, feature: Feature, gaps: set[str], padded: bool
    ) -> Values:
        """`gaps` are the words that stand for a missing value in the file's columns of numbers."""
        probe, spell = self._probe, self._spelling(name, column, padded)
        meant: dict[str, str] = self._slips(name, column, spell)
        for word in sorted(_gap_words(column)):
            if word in _named(feature) or (probe and probe.knows(name, spell(word))):
                is_category = True
            elif word in gaps or not _looks_like_category(word, column.values):
                is_category = False
            elif probe:
                has_blanks = not all(map(cells.as_written, column.cells))
                is_category = probe.takes(name, word) and (has_blanks or not probe.knows_gaps(name))
            else:
                is_category = True
            self._words[name, word] = is_category
            meant |= {word: word} if is_category else {}
            if is_category or word in ("NA", "None"):
                meaning = "a category" if is_category else "missing"
                self._say(name, f"Read {word!r} in column {name!r} as {meaning}.", word)
        if spell is str and not meant:
            return column
        read = self.category(name, cells.text)
        return read_column(name, column.cells, _respelled(read, lambda t: spell(meant.get(t, t))))

    def _spelling(self, name: str, column: Values, padded: bool) -> Spell:
        """A model may have learnt what reading tidies away: a leading space, or loose accents."""
        probe, written = self._probe, _written(column.drawn(ROWS)).dropna()
        others: list[Spell] = []
        if padded or any(str(cell).startswith(" ") for cell in column.cells[:ROWS]):
            others.append(" {}".format)
        if not all(is_normalized("NFC", text) for text in written):
            others.append(partial(normalize, "NFD"))
        tidy = as_series(column.drawn(ROWS).values, "object")
        if not (probe and others) or probe.knows(name, tidy):
            return str
        return next((s for s in others if probe.knows(name, tidy.map(s, na_action="ignore"))), str)

    def _slips(self, name: str, column: Values, spell: Spell) -> dict[str, str]:
        """Rare spellings such as "RENT" and "rent.", each with the usual one."""
        counts = Counter(filter(None, column.values)).most_common()
        usual = {_loosely(text): text for text, count in counts[::-1] if count >= _USUAL}
        rare = (text for text, count in counts if count < _USUAL) if usual else ()
        slips = {text: usual[key] for text in rare if (key := _loosely(text)) in usual}
        for text in [*slips][:_MOST_READINGS] if self._probe else ():
            if self._probe and self._probe.knows(name, spell(text)):
                del slips[text]
        return slips

    def _shows_fractions(self, name: str, amounts: Amounts, evidence: Sequence[Any]) -> bool | None:
        """By how the facts' percentages compare with the sample's numbers; None if both fit."""
        if self.fractions is not None or name not in self._profiles:
            return bool(self.fractions)
        profile = self._profiles[name]
        percents = [cell for cell in evidence if split_unit(cell)[1] == PERCENT]
        size = as_series(read_column(name, percents, amounts).values).abs().max()
        largest = max(abs(profile.low), abs(profile.high))
        if abs(profile.median) + profile.spread > _FRACTION:
            return bool(size > 10 * largest)
        is_shown = any(isinstance(cell, Percentage) for cell in percents)
        return True if is_shown or size > 2 * largest else None

    def _tell_amounts(self, name: str, amounts: Amounts, column: Sequence[Any]) -> None:
        examples = (cell for cell in column if split_unit(cell)[1] == amounts.unit)
        for cell in islice(examples, ROWS):
            if value := read_column(name, [cell], amounts).values[0]:
                written, unit = split_unit(cell)
                shown = f"{written:g}%" if isinstance(cell, Percentage) else cell.strip()
                other = "number" if amounts.fractions else "fraction"
                hint = f" If the model takes it otherwise, add --percent {other}."
                hint = hint if unit == PERCENT and self.fractions is None else ""
                self._say(name, f"Read column {name!r} as numbers: {shown!r} is {value}.{hint}")
                return

    def _say(self, name: str, sentence: str, about: str = "") -> None:
        if self.tell and name + about not in self._told:
            self._told.add(name + about)
            self.tell(sentence)


def _readings(
    columns: dict[str, Values], texts: list[str], amounts: list[str]
) -> Iterator[pd.DataFrame]:
    """The rows with each choice of the columns with units, and then the others, left as written."""
    first = {name: as_series(column.values) for name, column in columns.items()}
    choices = product((False, True), repeat=len(amounts))
    for choice in chain(islice(choices, _MOST_READINGS), [(True,) * len(amounts)]):
        own = [name for name, is_text in zip(amounts, choice, strict=True) if is_text]
        for names in (own, own + texts):
            yield pd.DataFrame(first | {name: _written(columns[name]) for name in names})


def _written(column: Values) -> pd.Series:
    return as_series(map(cells.as_written, column.cells), "object")


def _respelled(read: Read, spell: Spell) -> Read:
    return lambda cell: None if (text := read(cell)) is None else spell(text)


def _loosely(text: str) -> str:
    return cells.fold(text).rstrip(".\0")


def _gap_words(column: Values) -> set[str]:
    unread = (
        cell for cell, value in zip(column.cells, column.values, strict=True) if value is None
    )
    return {cell.strip() for cell in unread if isinstance(cell, str) and cells.is_missing(cell)} - {
        ""
    }


def _named(feature: Feature) -> set[Any]:
    return {*(feature.order or ()), *(feature.allowed or ()), *feature.labels} - {*feature.missing}


def _looks_like_category(word: str, others: Collection[Any]) -> bool:
    codes = (_CODE.fullmatch(text) for text in set(others) if text)
    return word == "None" or (word == "NA" and any(others) and all(codes))
