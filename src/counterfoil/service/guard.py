"""Who gets through: the right host and origin, and the token that an address needs."""

from dataclasses import dataclass
from secrets import compare_digest

from starlette.datastructures import Headers, MutableHeaders
from starlette.responses import Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from counterfoil.errors import SettingsError
from counterfoil.service.refusals import Reply, refusal

LOOPBACK = ("localhost", "127.0.0.1", "::1")
_ADMIN = "/v1/admin/"
_SHORTEST_TOKEN = 16
_HEADERS = {
    "Content-Security-Policy": "default-src 'none'; script-src 'self'; style-src 'self'; "
    "img-src 'self'; connect-src 'self'; base-uri 'none'; form-action 'none'; "
    "frame-ancestors 'none'; require-trusted-types-for 'script'",
    "Cache-Control": "no-store",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
}
_ADVICE_BY_STATUS = {401: {"WWW-Authenticate": "Bearer"}, 503: {"Retry-After": "1"}}


@dataclass(frozen=True)
class Access:
    hosts: tuple[str, ...] = ()  # the service's names and addresses, besides loopback
    token: str | None = None
    admin_token: str | None = None

    def __post_init__(self) -> None:
        for token in filter(None, (self.token, self.admin_token)):
            if len(token) < _SHORTEST_TOKEN or not (token.isascii() and token.isprintable()):
                raise SettingsError(
                    f"A token needs at least {_SHORTEST_TOKEN} ASCII characters. "
                    "Make one with: openssl rand -hex 24"
                )
        if self.token and self.token == self.admin_token:
            raise SettingsError("The two tokens are equal, so anyone could edit the policy.")
        if not self.token and (public := set(self.hosts) - set(LOOPBACK)):
            raise SettingsError(
                f"On {min(public)!r} other machines could query the model. "
                "Set COUNTERFOIL_TOKEN to an access token first."
            )

    def is_guarded(self, path: str) -> bool:
        return path.startswith("/v1/" if self.token else _ADMIN)

    def objection(self, path: str, headers: Headers) -> Reply | None:
        host, origin = headers.get("host", "").lower(), headers.get("origin", "").lower()
        public = {name.lower() for name in self.hosts} - set(LOOPBACK)
        if _name(host) not in {*LOOPBACK, *public}:
            return refusal("forbidden", "The service has no such name. Add it with --public-host.")
        page = origin.partition("://")[2]
        if origin and page != host and page not in public:
            return refusal("forbidden", "Pages from other origins may not use the service.")
        is_admins = path.startswith(_ADMIN)
        if is_admins and not self.admin_token:
            return refusal("forbidden", "Administration is off. Set COUNTERFOIL_ADMIN_TOKEN.")
        tokens = [self.admin_token] if is_admins else [self.token, self.admin_token]
        given = headers.get("authorization", "")
        if not self.is_guarded(path) or any(_bears(given, token) for token in tokens):
            return None
        return refusal("unauthorized", "Send the right token as 'Authorization: Bearer TOKEN'.")


class Guard:
    def __init__(self, app: ASGIApp, access: Access) -> None:
        self._app, self._access = app, access

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(_HEADERS)
            await send(message)

        objection = scope["type"] == "http" and self._access.objection(
            scope["path"], Headers(scope=scope)
        )
        app = as_response(objection) if objection else self._app
        await app(scope, receive, send_with_headers)


def as_response(reply: Reply) -> Response:
    headers = _ADVICE_BY_STATUS.get(reply.status)
    return Response(reply.body, reply.status, headers, media_type="application/json")


def _name(host: str) -> str:
    """Without the port."""
    return host[1:].partition("]")[0] if host.startswith("[") else host.partition(":")[0]


def _bears(authorization: str, token: str | None) -> bool:
    scheme, _, given = authorization.partition(" ")
    is_bearer = scheme.lower() == "bearer"
    return bool(token and is_bearer and compare_digest(given.encode(), token.encode()))
