"""The panel's pages, as an ASGI application."""

from starlette.applications import Starlette
from starlette.requests import ClientDisconnect, Request
from starlette.responses import HTMLResponse, Response
from starlette.routing import Mount, Route
from starlette.staticfiles import StaticFiles
from starlette.types import ASGIApp

from apx.panel import assets, live
from apx.panel.auth import AuthMiddleware
from apx.panel.pages import (
    agenda,
    changes,
    editor,
    extensions,
    inbox,
    mend,
    routine,
    routines,
    run,
    secrets,
    tasks,
    trial,
    usage,
)
from apx.panel.state import PanelState
from apx.panel.templating import render_bare

PAGES = (routines, routine, editor, trial, mend, secrets, run, agenda, changes, inbox, tasks, extensions, usage)


def build(site: PanelState) -> ASGIApp:
    app = Starlette(
        routes=[
            Route("/events", live.events),
            # A page that was opened before an upgrade still asks with the old digest.
            Mount("/static/{digest}", StaticFiles(directory=assets.FOLDER)),
            *(route for page in PAGES for route in page.ROUTES),
        ],
        exception_handlers={404: _not_found, ClientDisconnect: _client_left},
    )
    app.state.site = site
    return AuthMiddleware(app, site)


async def _not_found(request: Request, error: Exception) -> Response:
    return HTMLResponse(render_bare("error.html", message="There is no page at this address.", needs=()), 404)


async def _client_left(request: Request, error: Exception) -> Response:
    return Response(status_code=400)
