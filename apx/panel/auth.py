"""Authentication. Every request passes through here, so a new route needs a sign-in unless it is listed as open."""

import time

from starlette.datastructures import MutableHeaders
from starlette.requests import Request
from starlette.responses import HTMLResponse, PlainTextResponse, RedirectResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from apx.panel.address import ensure_metrics_token, ensure_token
from apx.panel.origins import OriginPolicy
from apx.panel.state import PanelState
from apx.panel.templating import render_bare
from apx.panel.tokens import DerivedTokens, tokens_match
from apx.scheduler.webhooks import bearer_token
from apx.system.clock import DAY

_WRONG_ORIGIN = (
    "The panel answers only its own pages, at the address that it listens on or at its `panel_url`. "
    "To use another address, set `panel_url` to it in config.yaml.\n"
)
_COOKIE_LIFETIME = 365 * DAY
_SECURITY_HEADERS = {
    "Content-Security-Policy": "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; "
    "connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'",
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
        is_reading = request.method in ("GET", "HEAD")
        if path == "/healthz" or path.startswith("/hooks/"):
            return None
        policy = OriginPolicy(self._site.host, self._site.config().panel_url)
        if not policy.allows(request.headers):
            return PlainTextResponse(_WRONG_ORIGIN, 403)
        # It is read each time, so that deleting its file signs every browser out at once.
        tokens = DerivedTokens(ensure_token(self._site.home))
        bearer = bearer_token(request.headers)
        if is_static or tokens_match(bearer, tokens.token):
            return None
        if path == "/metrics" and tokens_match(bearer, ensure_metrics_token(self._site.home)):
            return None
        if is_reading and tokens.is_valid_login(request.query_params.get("token", ""), time.time()):
            # The page's script takes the CSRF token out of the address.
            redirect = RedirectResponse(f"/#key={tokens.csrf_token}", 303)
            return _with_cookie(redirect, tokens, secure=policy.is_https(request.headers))
        if not tokens_match(request.cookies.get(tokens.cookie_name, ""), tokens.cookie):
            return _unauthorized(is_reading)
        if is_reading:
            if "token" in request.query_params:
                return RedirectResponse("/", 303)
            return None
        if "origin" not in request.headers or not tokens_match(request.headers.get("x-apx-key", ""), tokens.csrf_token):
            return _unauthorized(is_reading)
        if path == "/signed-in" and policy.is_https(request.headers):
            # Behind a proxy that replaces `Host`, the `Origin` of this request is the first sign of TLS.
            return _with_cookie(Response(status_code=204), tokens, secure=True)
        return None


def _with_cookie(response: Response, tokens: DerivedTokens, *, secure: bool) -> Response:
    response.set_cookie(
        tokens.cookie_name, tokens.cookie, _COOKIE_LIFETIME, secure=secure, httponly=True, samesite="strict"
    )
    return response


def _unauthorized(is_reading: bool) -> Response:
    if is_reading:
        return HTMLResponse(render_bare("signed_out.html"), 401, {"WWW-Authenticate": "Bearer"})
    return PlainTextResponse("This browser is not signed in. Open the sign-in link again.\n", 401)
