"""Authentication. Every request passes through here, so a new route needs a sign-in unless it is listed as open."""

import re
import time
from collections.abc import Mapping

from starlette.datastructures import MutableHeaders
from starlette.requests import Request
from starlette.responses import HTMLResponse, PlainTextResponse, RedirectResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from apx.panel.templating import render_bare
from apx.panel.tokens import DerivedTokens, tokens_match
from apx.scheduler.webhooks import bearer_token
from apx.system.clock import DAY

# Checking the host name defeats DNS rebinding. Any port is allowed, so that `ssh -L` works.
_LOOPBACK = re.compile(r"(127\.0\.0\.1|localhost|\[::1\])(:[0-9]{1,5})?", re.IGNORECASE)
_COOKIE_LIFETIME = 365 * DAY
_SECURITY_HEADERS = {
    "Content-Security-Policy": "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; "
    "connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
}


def is_local_origin(headers: Mapping[str, str]) -> bool:
    host = headers.get("host", "")
    return bool(_LOOPBACK.fullmatch(host)) and headers.get("origin") in (None, f"http://{host}")


class AuthMiddleware:
    def __init__(self, app: ASGIApp, token: str) -> None:
        self._app = app
        self._tokens = DerivedTokens(token)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        is_static = scope["path"].startswith("/static/")
        cache_control = "no-cache" if is_static else "no-store"

        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(_SECURITY_HEADERS | {"Cache-Control": cache_control})
            await send(message)

        response = self._intercept(Request(scope), is_static)
        if response is None:
            await self._app(scope, receive, send_with_headers)
        else:
            await response(scope, receive, send_with_headers)

    def _intercept(self, request: Request, is_static: bool) -> Response | None:
        """Return the response to send in place of the app's, or None to let the request through."""
        path = request.scope["path"]
        tokens = self._tokens
        is_reading = request.method in ("GET", "HEAD")
        if path == "/healthz" or path.startswith("/hooks/"):
            return None
        if not is_local_origin(request.headers):
            return PlainTextResponse("The panel answers only its own pages, at 127.0.0.1 or localhost.\n", 403)
        if is_static or tokens_match(bearer_token(request.headers), tokens.token):
            return None
        if is_reading and tokens.is_valid_login(request.query_params.get("token", ""), time.time()):
            return self._sign_in()
        if not tokens_match(request.cookies.get(tokens.cookie_name, ""), tokens.cookie):
            return _unauthorized(is_reading)
        if is_reading:
            if "token" in request.query_params:
                return RedirectResponse("/", 303)
            return None
        if "origin" in request.headers and tokens_match(request.headers.get("x-apx-key", ""), tokens.csrf_token):
            return None
        return _unauthorized(is_reading)

    def _sign_in(self) -> Response:
        """Set the cookie, and redirect with the CSRF token in the address, where the page's script takes it out."""
        tokens = self._tokens
        response = RedirectResponse(f"/#key={tokens.csrf_token}", 303)
        response.set_cookie(tokens.cookie_name, tokens.cookie, _COOKIE_LIFETIME, httponly=True, samesite="strict")
        return response


def _unauthorized(is_reading: bool) -> Response:
    if is_reading:
        return HTMLResponse(render_bare("signed_out.html"), 401, {"WWW-Authenticate": "Bearer"})
    return PlainTextResponse("This browser is not signed in. Run `apx open`, then try again.\n", 401)
