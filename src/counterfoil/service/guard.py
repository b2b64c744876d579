"""Who gets through: the right host and origin, and the token that an address needs."""

from dataclasses import dataclass
from secrets import compare_digest

from starlette.datastructures import Headers, MutableHeaders
from starlette.responses import Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from counterfoil.errors import SettingsError
from counterfoil.service.logs import with_request_id
from counterfoil.service.refusals import Reply, refusal

LOOPBACK = ("localhost", "127.0.0.1", "::1")
_ADMIN = "/v1/admin/"
_MONITORING = ("/health", "/metrics")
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
_RETRY = {"Retry-After": "1"}
_ADVICE_BY_STATUS = {401: {"WWW-Authenticate": "Bearer"}, 502: _RETRY, 503: _RETRY}


@dataclass(frozen=True)
class Access:
    """Who may use the service.

    Attributes:
        hosts: The service's names and addresses, besides loopback.
        token: What the API and the metrics ask for. Any host but loopback needs one.
        admin_token: What the administrator's operations ask for. None turns them off.

    Raises:
        SettingsError: A token is too short, both are equal, or a public host has none.
    """

    hosts: tuple[str, ...] = ()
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
        """Whether an address needs a token."""
        return path.startswith(("/v1/", "/metrics") if self.token else _ADMIN)

    def objection(self, path: str, headers: Headers) -> Reply | None:
        """The refusal of a request, or None if it may pass."""
        is_probe = self.token and path in _MONITORING  # these come by a container's own address
        if not is_probe and _name(headers.get("host", "")) not in {*LOOPBACK, *self._public}:
            return refusal(
                "forbidden",
                "The service has no such name. `counterfoil serve --public-host` adds one.",
            )
        if not self._is_own_page(headers):
            return refusal("forbidden", "Pages from other origins may not use the service.")
        is_admins = path.startswith(_ADMIN)
        if is_admins and not self.admin_token:
            return refusal("forbidden", "Administration is off. Set COUNTERFOIL_ADMIN_TOKEN.")
        tokens = [self.admin_token] if is_admins else [self.token, self.admin_token]
        given = headers.get("authorization", "")
        if not self.is_guarded(path) or any(_bears(given, token) for token in tokens):
            return None
        return refusal("unauthorized", "Send the right token as 'Authorization: Bearer TOKEN'.")

    @property
    def _public(self) -> set[str]:
        return {_name(host) for host in self.hosts} - set(LOOPBACK)

    def _is_own_page(self, headers: Headers) -> bool:
        host, origin = headers.get("host", "").lower(), headers.get("origin", "").lower()
        page = origin.partition("://")[2]
        if not origin or page == host:
            return True
        # A proxy may have replaced the host or dropped its port. The browser knows what it was.
        is_rewritten = host == _name(page) or _name(host) != _name(page)
        is_same = headers.get("sec-fetch-site", "same-origin") == "same-origin"
        return _name(page) in self._public and is_rewritten and is_same


class Guard:
    """Middleware that refuses what `access` objects to, and adds the security headers."""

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
    """A reply for HTTP. A refusal gets the request's id, and says whether to try again."""
    status, body = with_request_id(reply)
    return Response(body, status, _ADVICE_BY_STATUS.get(status), media_type="application/json")


def _name(host: str) -> str:
    """Without the port."""
    host = host.lower()
    if host.startswith("["):
        return host[1:].partition("]")[0]
    return host.partition(":")[0] if host.count(":") == 1 else host  # more are a bare IPv6 address


def _bears(authorization: str, token: str | None) -> bool:
    scheme, _, given = authorization.partition(" ")
    if not token or scheme.lower() != "bearer":
        return False
    # In a link, "+" may stand for a space. The page cannot tell, and sends it as it is.
    return any(compare_digest(given.encode(), t.encode()) for t in (token, token.replace(" ", "+")))
