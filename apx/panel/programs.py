"""The addresses that programs call: webhooks and monitors. The daemon serves them, so this loads none of the pages."""

from starlette.applications import Starlette
from starlette.routing import Route
from starlette.types import ASGIApp, Receive, Scope, Send

from apx.panel import metrics
from apx.panel.auth import AuthMiddleware
from apx.panel.state import PanelState
from apx.panel.webhooks import WebhookReceiver

_PATHS = ("/hooks/", "/healthz", "/metrics")


def is_for_programs(scope: Scope) -> bool:
    return bool(scope["path"].startswith(_PATHS))


def build(site: PanelState, pages: ASGIApp) -> ASGIApp:
    """Return an application that answers programs, and hands every other request to `pages`."""
    app = Starlette(
        routes=[
            Route("/healthz", metrics.healthz),
            Route("/hooks/{address:path}", WebhookReceiver(site).receive, methods=["POST"]),
            Route("/metrics", metrics.metrics),
        ]
    )
    app.state.site = site
    programs = AuthMiddleware(app, site)

    async def dispatch(scope: Scope, receive: Receive, send: Send) -> None:
        if is_for_programs(scope):
            await programs(scope, receive, send)
        else:
            await pages(scope, receive, send)

    return dispatch
