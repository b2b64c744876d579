"""Addresses for the operations and the pages, and their description in OpenAPI."""

import asyncio
import json
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager
from functools import partial
from pathlib import Path
from typing import Any

from fastapi import FastAPI, Request, Response
from fastapi.responses import HTMLResponse
from pydantic.json_schema import models_json_schema
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect

from counterfoil._version import __version__
from counterfoil.service import limits, pages
from counterfoil.service.administration import ADMINISTRATION, Administration
from counterfoil.service.form import Form
from counterfoil.service.guard import Access, Guard, as_response
from counterfoil.service.operations import OPERATIONS, Operation
from counterfoil.service.refusals import Refusal, Reply, refusal
from counterfoil.service.workers import Workers

_SCHEMAS = "#/components/schemas/"


def bare_app(access: Access, workers: Workers | None = None) -> FastAPI:
    """The guard and the health check, with the workers running while it serves."""

    @asynccontextmanager
    async def lifespan(app: FastAPI) -> AsyncIterator[None]:
        assert workers
        try:
            await workers.start()
            yield
        finally:
            workers.stop()

    app = FastAPI(
        title="Counterfoil",
        summary="What would have to be different for a model to decide otherwise?",
        version=__version__,
        lifespan=lifespan if workers else None,
        docs_url=None,  # both viewers load scripts from other hosts
        redoc_url=None,
        responses={span: {"model": Refusal} for span in ("4XX", "5XX")},
        exception_handlers={HTTPException: _no_such_address},
    )
    app.add_middleware(Guard, access=access)

    @app.get("/health")
    async def health() -> dict[str, str]:
        """Answers once the search is warm. It needs no token, and does not wait in the queue."""
        return {"status": "ok", "version": __version__}

    return app


def create_app(workers: Workers, access: Access, policy_file: Path | None = None) -> FastAPI:
    app = bare_app(access, workers)

    @app.get(
        "/v1/schema",
        description=OPERATIONS["schema"].answer.__doc__,
        responses={200: {"model": Form}},
    )
    def schema(language: str | None = None) -> Response:
        question = json.dumps({"language": language}).encode()
        return as_response(workers.operations.call("schema", question))

    for name, operation in OPERATIONS.items():
        _post(app, f"/v1/{name}", operation, partial(workers.call, name))
    if access.admin_token and policy_file:
        administration = Administration(workers, policy_file)
        for name, operation in ADMINISTRATION.items():
            _post(app, f"/v1/admin/{name}", operation, partial(administration.call, name))

    app.get("/", include_in_schema=False)(lambda: HTMLResponse(pages.html("index.html")))
    app.get("/admin", include_in_schema=False)(lambda: HTMLResponse(pages.html("admin.html")))
    pages.add_files(app)
    _complete(app.openapi(), access)
    return app


def _post(
    app: FastAPI, path: str, operation: Operation, call: Callable[[bytes], Awaitable[Reply]]
) -> None:
    """The body passes through unread: the operation checks it, whatever channel it came by."""

    async def endpoint(request: Request) -> Response:
        body = await read_body(request)
        return as_response(body if isinstance(body, Reply) else await call(body))

    content = {"application/json": {"schema": {"$ref": _SCHEMAS + operation.question.__name__}}}
    app.post(
        path,
        name=operation.answer.__name__,
        description=operation.answer.__doc__,
        responses={200: {"model": operation.reply}},
        openapi_extra={"requestBody": {"required": True, "content": content}},
    )(endpoint)


async def read_body(request: Request) -> bytes | Reply:
    too_large = refusal("too_large", f"The limit for a request is {limits.BODY_BYTES:,} bytes.")
    if int(request.headers.get("content-length", 0)) > limits.BODY_BYTES:
        return too_large
    body = bytearray()
    try:
        async with asyncio.timeout(limits.BODY_SECONDS):
            async for chunk in request.stream():
                body += chunk
                if len(body) > limits.BODY_BYTES:
                    return too_large
    except (TimeoutError, ClientDisconnect):
        return refusal("too_slow", f"A request must arrive within {limits.BODY_SECONDS} seconds.")
    return bytes(body)


async def _no_such_address(request: Request, error: HTTPException) -> Response:
    code: Any = "wrong_method" if error.status_code == 405 else "not_found"
    response = as_response(refusal(code, f"{error.detail}. /openapi.json lists the addresses."))
    response.headers.update(error.headers or {})
    return response


def _complete(openapi: dict[str, Any], access: Access) -> None:
    """Add what FastAPI cannot see, as it neither reads the bodies nor checks the tokens."""
    operations = [*OPERATIONS.values(), *ADMINISTRATION.values()]
    _, bodies = models_json_schema(
        [(operation.question, "validation") for operation in operations],
        ref_template=_SCHEMAS + "{model}",
    )
    openapi["components"]["schemas"] |= bodies["$defs"]
    openapi["components"]["securitySchemes"] = {"token": {"type": "http", "scheme": "bearer"}}
    for path, methods in openapi["paths"].items():
        for description in methods.values():
            if access.is_guarded(path):
                description["security"] = [{"token": []}]
