"""The language of whoever sent a request, even one that is refused."""

from contextlib import suppress
from typing import Any

from pydantic import TypeAdapter, ValidationError

from counterfoil.errors import SettingsError
from counterfoil.explainer import Explainer, core_of
from counterfoil.languages import available
from counterfoil.results.wording import Wording

_OBJECT = TypeAdapter(dict[str, Any])


def wording_for(body: bytes, explainer: Explainer, letters: str | None = None) -> Wording:
    """In the language that the request names, else its letter's, its browser's or the policy's."""
    core = core_of(explainer)
    with suppress(ValidationError, SettingsError):
        asked = _OBJECT.validate_json(body)
        preferences = asked.get("preferences")
        language = (preferences if isinstance(preferences, dict) else asked).get("language")
        language = language or letters or asked.get("browser_language")
        return core.wording({"language": language} if language in available() else None)
    return core.wording()
