"""Who may see and act. Every request passes through here, so a new route is closed until it is named as open."""

import re
import time
from collections.abc import Mapping

from starlette.datastructures import MutableHeaders
from starlette.requests import Request
from starlette.responses import HTMLResponse, PlainTextResponse, RedirectResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from apx.panel.passes import Passes, matches
from apx.panel.rendering import render_bare
from apx.runs.webhooks import bearer_of
from apx.system.clock import DAY

# The name is what defeats DNS rebinding. The port is free, for `ssh -L`.
_LOOPBACK = re.compile(r"(127\.0\.0\.1|localhost|\[::1\])(:[0-9]{1,5})?", re.IGNORECASE)
_SIGNED_IN_FOR = 365 * DAY
_HEADERS = {
    "Content-Security-Policy": "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; "
    "connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
}


def is_from_here(headers: Mapping[str, str]) -> bool:
    host = headers.get("host", "")
    return bool(_LOOPBACK.fullmatch(host)) and headers.get("origin") in (None, f"http://{host}")


class Guard:
    def __init__(self, app: ASGIApp, token: str) -> None:
        self._app, self._passes = app, Passes(token)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        is_static = scope["path"].startswith("/static/")

        async def send_guarded(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(
                    _HEADERS | {"Cache-Control": "no-cache" if is_static else "no-store"}
                )
            await send(message)

        await (self._intercept(Request(scope), is_static) or self._app)(scope, receive, send_guarded)

    def _intercept(self, request: Request, is_static: bool) -> Response | None:
        path, passes, is_reading = request.scope["path"], self._passes, request.method in ("GET", "HEAD")
        if path == "/healthz" or path.startswith("/hooks/"):
            return None
        if not is_from_here(request.headers):
            return PlainTextResponse("The panel answers only its own pages, at 127.0.0.1 or localhost.\n", 403)
        if is_static or matches(bearer_of(request.headers), passes.token):
            return None
        if is_reading and passes.signs_in(request.query_params.get("token", ""), time.time()):
            return self._sign_in()
        if not matches(request.cookies.get(passes.cookie_name, ""), passes.cookie):
            return _signed_out(is_reading)
        if is_reading:
            return RedirectResponse("/", 303) if "token" in request.query_params else None
        has_key = "origin" in request.headers and matches(request.headers.get("x-apx-key", ""), passes.key)
        return None if has_key else _signed_out(is_reading)

    def _sign_in(self) -> Response:
        """The page's script takes the key out of the address."""
        passes = self._passes
        response = RedirectResponse(f"/#key={passes.key}", 303)
        response.set_cookie(passes.cookie_name, passes.cookie, _SIGNED_IN_FOR, httponly=True, samesite="strict")
        return response


def _signed_out(is_reading: bool) -> Response:
    if is_reading:
        return HTMLResponse(render_bare("signed_out.html"), 401, {"WWW-Authenticate": "Bearer"})
    return PlainTextResponse("This browser is not signed in. Run `apx open`, then try again.\n", 401)
