"""The person's page on their own machine. All that it asks goes through the verifying client."""

import asyncio
from html import escape

from fastapi import FastAPI, Request, Response
from fastapi.responses import HTMLResponse, PlainTextResponse

from counterfoil.languages import available
from counterfoil.service import pages
from counterfoil.service.app import bare_app, read_body
from counterfoil.service.guard import Access, as_response
from counterfoil.service.refusals import STATUS, Reply, refusal
from counterfoil.trust import Client, TrustError
from counterfoil.trust.boot import coverage


def create_relay(client: Client) -> FastAPI:
    """An ASGI app with the person's page, whose requests `client` encrypts and passes on."""
    app = bare_app(Access())

    def relay(operation: str, body: bytes) -> Reply:
        try:
            return Reply(*client.call(operation, body))
        except TrustError as error:
            return refusal("forbidden", str(error))

    @app.post("/v1/{operation}")
    async def ask(operation: str, request: Request) -> Response:
        """An operation of the attested service."""
        if isinstance(body := await read_body(request), Reply):
            return as_response(body)
        return as_response(await asyncio.to_thread(relay, operation, body))

    @app.post("/link/{operation}")
    async def ask_for_link(operation: str, request: Request) -> Response:
        """An operation for the holder of a link."""
        return await ask(f"link/{operation}", request)

    @app.get("/", include_in_schema=False)
    def page() -> Response:
        try:
            client.verify()  # as the page says that it has been
        except TrustError as error:
            return PlainTextResponse(f"The service failed the check. {error}", STATUS["forbidden"])
        return HTMLResponse(_page(client))

    pages.add_files(app)
    return app


def _page(client: Client) -> str:
    """With the notice above it in each language; the page shows the one in its own."""
    is_weak = client.trust.is_simulated or coverage(client.trust.platform).has_gap
    tone = "verified simulated" if is_weak else "verified"
    notices = ""
    for language in available():
        title, paragraphs = client.notice(language)
        text = "".join(f"<p>{escape(paragraph)}</p>" for paragraph in paragraphs)
        summary = f"<summary>{escape(title)}</summary>"
        notices += f'<details lang="{language}" data-translation>{summary}{text}</details>'
    return (
        pages.html("index.html")
        .replace("</head>", '<link rel="stylesheet" href="page/styles/verified.css"></head>')
        .replace("<body>", f'<body><aside class="{tone}">{notices}</aside>')
    )
