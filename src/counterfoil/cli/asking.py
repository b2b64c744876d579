"""An interview's question, put in the terminal."""

from typing import Any

import typer

from counterfoil.cli.output import complain
from counterfoil.disclosure import Interview
from counterfoil.errors import DataError, SettingsError
from counterfoil.explainer import Explainer
from counterfoil.files import cell_readers
from counterfoil.table import Category

_MOST_LISTED = 12


def ask(state: Interview, explainer: Explainer, decimal: str | None) -> dict[str, Any]:
    """The answer; none if the person keeps it private. A category is typed as shown."""
    schema, model = explainer.schema, explainer.model
    words, name = state.words, str(state.question)
    column, feature = schema.columns[schema.position(name, "interview")], words.policy.feature(name)
    levels = [column.levels[i] for i in column.offered] if isinstance(column, Category) else []
    shown = [words.value(name, level, quoted=False) for level in levels]
    exact = dict(zip(shown, levels, strict=True)) | {"?": None}
    known = {text.strip().casefold(): level for text, level in reversed(exact.items())} | exact
    hint = ", ".join(shown[:_MOST_LISTED] + ["..."] * (len(shown) > _MOST_LISTED))
    hint = hint or (words.text(feature.unit) or "").split("|")[-1]
    question = (
        words.say("privacy_hinted", question=state.prompt, hint=hint) if hint else state.prompt
    )
    read = cell_readers(schema, model, decimal).get(name, str)
    while True:
        text = typer.prompt(
            str(question), "", show_default=False, prompt_suffix=" ", err=True
        ).strip()
        if not text and not feature.required:
            return {}
        if not text:
            complain(words.say("privacy_required", features=words.label(name)))
            continue
        try:
            key = text if text in known else text.casefold()
            value = known[key] if key in known else read(text)
            explainer.interview({name: value})  # refuses what the column cannot hold
        except (ValueError, DataError, SettingsError) as error:
            complain(f"{text!r} {error}." if isinstance(error, ValueError) else str(error))
            continue
        is_usual = not levels or value in (None, *levels)
        if is_usual or typer.confirm(words.say("privacy_unlisted"), err=True):
            return {name: value}
