"""The service that proves what it runs. It has no address that takes a record in plain text."""

import asyncio

from fastapi import FastAPI, Request, Response
from fastapi.responses import PlainTextResponse

from counterfoil.service import limits
from counterfoil.service.app import bare_app, read_body
from counterfoil.service.customers import LINK, Customers
from counterfoil.service.guard import Access, as_response
from counterfoil.service.operations import OPERATIONS
from counterfoil.service.refusals import Reply, log, refusal
from counterfoil.service.workers import Workers
from counterfoil.trust import TrustError, channel
from counterfoil.trust.attester import Attester
from counterfoil.trust.documents import Challenge

# It serves no page either, as a page from the service itself could skip every check.
_ADVICE = "This service takes only encrypted records. Use: counterfoil connect URL --trust FILE"


def create_attested_app(workers: Workers, access: Access, attester: Attester) -> FastAPI:
    """The service under --attest, which answers challenges and encrypted operations only."""
    app, customers = bare_app(access, workers), Customers.from_environment(workers, access)
    places, turn = asyncio.Semaphore(limits.WAITING), asyncio.Lock()

    async def prove(body: bytes) -> Reply:
        try:
            challenge = Challenge.parse(body, "The challenge")
        except TrustError as error:
            return refusal("invalid", str(error))
        if places.locked():
            return refusal("busy", f"{limits.WAITING} challenges are waiting. Try again shortly.")
        try:
            async with places, turn:
                return Reply(200, (await asyncio.to_thread(attester.evidence, challenge)).dump())
        except TrustError as error:
            log.error("%s", error)
            return refusal("internal", "The hardware gave no evidence. The service's log says why.")

    @app.post(channel.EVIDENCE_PATH)
    async def evidence(request: Request) -> Response:
        """The manifest and the key, with the hardware's proof for the caller's nonce."""
        body = await read_body(request)
        return as_response(body if isinstance(body, Reply) else await prove(body))

    async def decrypted(request: Request, has_token: bool) -> Response:
        if isinstance(body := await read_body(request), Reply):
            return as_response(body)
        try:
            asked = channel.decrypt_request(body, attester.key)
        except TrustError as error:
            return as_response(refusal("conflict", f"{error} It may have restarted: try again."))
        if asked.operation.startswith(LINK):
            reply = await customers.call(asked.operation, asked.body)
        elif not has_token:
            reply = refusal("forbidden", "Without the token, only a link's case can be opened.")
        elif asked.operation in (*OPERATIONS, "receipt"):
            reply = await customers.call(asked.operation, asked.body)
        else:
            reply = refusal("not_found", "There is no such operation.")
        return Response(asked.encrypt_reply(*reply), media_type=channel.MEDIA_TYPE)

    @app.post(channel.REQUEST_PATH)
    async def encrypted(request: Request) -> Response:
        """Any operation, encrypted to the attested key. Its reply or refusal is encrypted too."""
        return await decrypted(request, has_token=True)

    if customers.has_keys:
        # The link is no way in here, as it may be sent only once the service has been verified.
        app.post(channel.FOR_LINKS + channel.EVIDENCE_PATH, include_in_schema=False)(evidence)

        @app.post(channel.FOR_LINKS + channel.REQUEST_PATH, include_in_schema=False)
        async def encrypted_for_link(request: Request) -> Response:
            return await decrypted(request, has_token=False)

    @app.api_route("/v1/{rest:path}", methods=["GET", "POST"], include_in_schema=False)
    async def plain_text() -> Response:
        return as_response(refusal("forbidden", _ADVICE))

    app.get("/", include_in_schema=False)(lambda: PlainTextResponse(_ADVICE))
    return app
