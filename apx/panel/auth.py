"""Authentication. Every request for a page passes through here, so a new route needs a sign-in too."""

import time

from starlette.datastructures import MutableHeaders
from starlette.requests import Request
from starlette.responses import HTMLResponse, PlainTextResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from apx.panel.address import ensure_token
from apx.panel.loader import SCRIPT_HASH, loader_page
from apx.panel.origins import WRONG_ORIGIN, OriginPolicy
from apx.panel.state import PanelState
from apx.panel.tokens import DerivedTokens, tokens_match
from apx.scheduler.webhooks import bearer_token

_CACHE_FOR_A_YEAR = "max-age=31536000, immutable"
_HEADERS = {
    # The daemon reads only a connection's first request, and a proxy's next might be a webhook.
    "Connection": "close",
    "Content-Security-Policy": f"default-src 'none'; script-src 'self' '{SCRIPT_HASH}'; style-src 'self'; "
    "img-src 'self'; connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
}


class AuthMiddleware:
    def __init__(self, app: ASGIApp, site: PanelState) -> None:
        self._app = app
        self._site = site

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        is_static = scope["path"].startswith("/static/")

        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                cache_control = _CACHE_FOR_A_YEAR if is_static and message["status"] < 400 else "no-store"
                MutableHeaders(scope=message).update(_HEADERS | {"Cache-Control": cache_control})
            await send(message)

        response = self._intercept(Request(scope), is_static)
        if response is None:
            await self._app(scope, receive, send_with_headers)
        else:
            await response(scope, receive, send_with_headers)

    def _intercept(self, request: Request, is_static: bool) -> Response | None:
        """Return the response to send in place of the app's, or None to let the request through."""
        path = request.scope["path"]
        if not OriginPolicy(self._site.host, self._site.config().panel_url).allows(request.headers):
            return PlainTextResponse(WRONG_ORIGIN, 403)
        if is_static:
            return None
        # It is read each time, so that deleting its file signs every browser out at once.
        tokens = DerivedTokens(ensure_token(self._site.home))
        if path == "/key":
            return _exchange_for_key(request.query_params.get("token", ""), tokens)
        if _is_authorized(request, tokens):
            return None
        return _unauthorized(request)


def _is_authorized(request: Request, tokens: DerivedTokens) -> bool:
    return (
        # The key has a header of its own, which leaves `Authorization` to a proxy that asks for a password.
        tokens_match(request.headers.get("x-apx-key", ""), tokens.browser_key)
        or tokens_match(bearer_token(request.headers), tokens.token)
        or tokens.is_valid_link(request.query_params.get("signature", ""), request.scope["path"], time.time())
    )


def _exchange_for_key(token: str, tokens: DerivedTokens) -> Response:
    if tokens.is_valid_login(token, time.time()):
        return PlainTextResponse(tokens.browser_key)
    return _sign_in_page(was_refused=True)


def _unauthorized(request: Request) -> Response:
    if request.method not in ("GET", "HEAD"):
        return PlainTextResponse("This browser is not signed in. Open the sign-in link again.\n", 401)
    if "signature" in request.query_params:
        return PlainTextResponse("This link has expired. Open the file from the inbox again.\n", 401)
    is_navigation = "text/html" in request.headers.get("accept", "")
    # The loader would wait for ever for the end of the stream.
    if is_navigation and request.scope["path"] != "/events":
        return loader_page()
    return _sign_in_page(was_refused=False)


def _sign_in_page(*, was_refused: bool) -> Response:
    from apx.panel.templating import render_bare

    return HTMLResponse(render_bare("sign_in.html", was_refused=was_refused), 401, {"WWW-Authenticate": "Bearer"})
