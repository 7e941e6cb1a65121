"""The panel's ASGI application, with all of its routes."""

from starlette.applications import Starlette
from starlette.requests import Request
from starlette.responses import HTMLResponse, Response
from starlette.routing import Mount, Route
from starlette.staticfiles import StaticFiles
from starlette.types import ASGIApp

from apx.panel import events, health
from apx.panel.access import Guard
from apx.panel.hooks import Receiver
from apx.panel.pages import agenda, changes, editor, extensions, inbox, routine, routines, run, tasks, usage
from apx.panel.rendering import render_bare
from apx.panel.site import Site

PAGES = (routines, routine, editor, run, agenda, changes, inbox, tasks, extensions, usage)


def build(site: Site) -> ASGIApp:
    app = Starlette(
        routes=[
            Route("/healthz", health.healthz),
            Route("/hooks/{address:path}", Receiver(site).receive, methods=["POST"]),
            Route("/metrics", health.metrics),
            Route("/events", events.events),
            Mount("/static", StaticFiles(packages=[("apx.panel", "static")])),
            *(route for page in PAGES for route in page.ROUTES),
        ],
        exception_handlers={404: _not_found},
    )
    app.state.site = site
    return Guard(app, site.token)


async def _not_found(request: Request, error: Exception) -> Response:
    return HTMLResponse(render_bare("trouble.html", message="There is no page at this address.", troubled=()), 404)
