"""Reads the folders of messages. docs/languages.md describes them."""

import os
import re
import tomllib
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any, TypeAlias

from babel import Locale, UnknownLocaleError
from babel.lists import format_list
from babel.numbers import format_decimal
from pydantic import BaseModel, ConfigDict, ValidationError

from counterfoil.errors import SettingsError

DEFAULT = "en"  # its messages stand in for those that a language lacks
SHIPPED = Path(__file__).parent
VARIABLE = "COUNTERFOIL_LANGUAGES"
_CONVENTIONS = "language.toml"
_PLURALS = ("zero", "one", "two", "few", "many", "other")
_PLACEHOLDER = re.compile(r"\{(\w+)\}")

Message: TypeAlias = str | dict[str, str]  # a text, or one for each plural category


class Typography(BaseModel):
    """What a language's `language.toml` adds to the formats that Babel knows."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    name: str | None = None
    list_locale: str | None = None
    units_before: list[str] = []
    units_attached: list[str] = []


@dataclass(frozen=True)
class Catalogue:
    """One language's messages.

    Attributes:
        code: The name of its folder, such as `de` or `pt-BR`.
        locale: Babel's formats for it.
        conventions: Its `language.toml`.
        messages: The library's messages, by key.
        page_messages: The web pages' messages, by key.
    """

    code: str
    locale: Locale
    conventions: Typography
    messages: dict[str, Message]
    page_messages: dict[str, Message]

    @property
    def name(self) -> str:
        """What the language calls itself."""
        name = self.conventions.name or self.locale.display_name or self.code
        return name[:1].upper() + name[1:]

    def say(self, key: str, /, **parts: Any) -> str:
        """Fill in a message.

        Args:
            key: The message's key.
            **parts: The values of its placeholders. The number `count` picks the plural form.

        Returns:
            The text.
        """
        message = self.messages[key]
        if isinstance(message, dict):
            message = message.get(self.locale.plural_form(parts["count"]), message["other"])
        if isinstance(parts.get("count"), int):
            parts["count"] = format_decimal(parts["count"], locale=self.locale)
        return _PLACEHOLDER.sub(lambda found: str(parts[found[1]]), message)

    def join(self, parts: Iterable[str]) -> str:
        """The parts as a list in a sentence: "a, b and c"."""
        return format_list(list(parts), locale=_locale(self.conventions.list_locale or self.code))

    def unit(self, forms: str, value: float) -> str:
        """The form of a policy's unit, such as "year|years", that goes with the value."""
        choices, category = forms.split("|"), self.locale.plural_form(value)
        categories = [c for c in _PLURALS if c in {*self.locale.plural_form.tags, "other"}]
        if len(choices) == len(categories):
            return choices[categories.index(category)]
        return choices[0 if category == "one" else -1]

    def with_unit(self, number: str, unit: str) -> str:
        """A formatted number with its unit, on the side where the language puts it."""
        if unit in self.conventions.units_before:
            return f"-{unit}{number[1:]}" if number.startswith("-") else unit + number
        return number + unit if unit in self.conventions.units_attached else f"{number} {unit}"


def available() -> list[str]:
    """The codes of the shipped languages and of those in the folder `COUNTERFOIL_LANGUAGES`.

    Raises:
        SettingsError: That folder is missing, or a folder in it is not named after a language.
    """
    return list(_folders(os.environ.get(VARIABLE)))


def catalogue(code: str = DEFAULT) -> Catalogue:
    """Read a language's messages.

    Args:
        code: One of `available()`.

    Returns:
        Its messages. Those that it lacks come from its base language (`pt` for `pt-BR`), or else
        from the default one.

    Raises:
        SettingsError: There is no such language, or one of its files has a fault.
    """
    return _catalogue(code, os.environ.get(VARIABLE))


@cache
def is_language(code: str) -> bool:
    """Whether this is the standard code of a language, with or without messages here."""
    try:
        return str(_locale(code)).replace("_", "-") == code
    except (ValueError, UnknownLocaleError):
        return False


def placeholders(message: Message) -> set[str]:
    """The parts that a message takes. A plural one takes `count`, even if no form shows it."""
    if isinstance(message, str):
        return set(_PLACEHOLDER.findall(message))
    return {"count"}.union(*map(placeholders, message.values()))


@cache
def _locale(code: str) -> Locale:
    return Locale.parse(code, sep="-")


@cache
def _folders(own: str | None) -> dict[str, list[Path]]:
    """Each language's folders. The operator's comes last, so that its messages win."""
    if own and not Path(own).is_dir():
        raise SettingsError(f"{VARIABLE} names {own!r}, which is not a folder.")
    if own and any(Path(own).glob("*.toml")):
        raise SettingsError(f"{VARIABLE} must name the folder above a language's, not {own!r}.")
    found: dict[str, list[Path]] = {DEFAULT: []}
    for root in [SHIPPED, Path(own)] if own else [SHIPPED]:
        for folder in sorted(root.iterdir()):
            if folder.is_dir() and not folder.name.startswith((".", "_")):
                if not is_language(folder.name):
                    raise SettingsError(f"Name {folder} after its language, such as fr or pt-BR.")
                found.setdefault(folder.name, []).append(folder)
    return found


@cache
def _catalogue(code: str, own: str | None) -> Catalogue:
    known = _folders(own)
    if code not in known:
        raise SettingsError(f"There is no language {code!r:.40}. Choose from {', '.join(known)}.")
    family = dict.fromkeys([code.partition("-")[0], code])
    folders = [folder for member in family for folder in known.get(member, [])]
    conventions = Typography()
    for path in filter(Path.exists, (folder / _CONVENTIONS for folder in folders)):
        try:
            conventions = Typography(**conventions.model_dump() | _read(path))
        except ValidationError as error:
            fault = error.errors()[0]
            raise SettingsError(f"{path}: {fault['loc'][0]}: {fault['msg']}.") from None
    layers = [*known[DEFAULT], *folders]
    page_layers = [folder / "page" for folder in layers]
    return Catalogue(code, _locale(code), conventions, _merge(layers), _merge(page_layers))


def _merge(folders: list[Path]) -> dict[str, Message]:
    """The first folder says which messages there are. Each later one replaces some."""
    original = {key: message for _, key, message in entries(folders[0])}
    merged = dict(original)
    for path, key, message in (entry for folder in folders[1:] for entry in entries(folder)):
        if key not in original:  # written for another release
            continue
        if unknown := placeholders(message) - (known := placeholders(original[key])):
            offer = ", ".join(f"{{{name}}}" for name in sorted(known)) or "none"
            raise SettingsError(f"{path}: {key!r} has no part {{{min(unknown)}}}. It has {offer}.")
        merged[key] = message
    return merged


def entries(folder: Path) -> Iterable[tuple[Path, str, Message]]:
    """The file, key and message of all that one folder's own files hold."""
    for path in sorted(set(folder.glob("[!.]*.toml")) - {folder / _CONVENTIONS}):
        for key, message in _read(path).items():
            forms = message if isinstance(message, dict) else {"other": message}
            are_texts = all(isinstance(form, str) for form in forms.values())
            if not (are_texts and "other" in forms and forms.keys() <= set(_PLURALS)):
                raise SettingsError(
                    f'{path}: {key!r} must be a text, or forms such as {{ one = "…", '
                    'other = "…" }. A key with a dot needs quotes.'
                )
            yield path, key, message


def _read(path: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except (OSError, ValueError) as error:
        raise SettingsError(f"Cannot read {path} as TOML in UTF-8: {error}.") from None
