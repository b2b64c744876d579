"""The pages' files, with the messages of every language."""

import json
import mimetypes
from html import escape
from pathlib import Path

from fastapi import FastAPI, Response
from fastapi.staticfiles import StaticFiles

from counterfoil.languages import available, catalogue

_FOLDER = Path(__file__).with_name("page")

mimetypes.add_type("text/javascript", ".js")  # Windows may say otherwise, and modules then fail


def html(name: str) -> str:
    """A page's document. Without JavaScript it cannot pick a language, so it says that in all."""
    notes = (escape(str(catalogue(code).page_messages["needs_script"])) for code in available())
    document = (_FOLDER / name).read_text(encoding="utf-8")
    return document.replace("<noscript>", "<noscript>" + " ".join(dict.fromkeys(notes)))


def add_files(app: FastAPI) -> None:
    """Serve scripts, styles and messages under /page."""
    languages = {
        words.code: words.conventions.model_dump()
        | {
            "name": words.name,
            "direction": words.locale.text_direction,
            "messages": words.page_messages,
        }
        for words in map(catalogue, available())
    }
    module = f"export default {json.dumps(languages, ensure_ascii=False)};"

    @app.get("/page/languages.js", include_in_schema=False)
    async def messages() -> Response:
        return Response(module, media_type="text/javascript")

    app.mount("/page", StaticFiles(directory=_FOLDER))
