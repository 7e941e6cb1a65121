"""The panel's routes, put together."""

from starlette.applications import Starlette
from starlette.routing import Mount, Route
from starlette.staticfiles import StaticFiles
from starlette.types import ASGIApp

from apx.panel import events, health
from apx.panel.access import Guard
from apx.panel.hooks import Receiver
from apx.panel.pages import agenda, changes, editor, extensions, inbox, routine, routines, run, tasks, usage
from apx.panel.site import Site

PAGES = (routines, routine, editor, run, agenda, changes, inbox, tasks, extensions, usage)


def build(site: Site) -> ASGIApp:
    app = Starlette(
        routes=[
            Route("/healthz", health.healthz),
            Route("/hooks/{project}/{id}", Receiver(site).receive, methods=["POST"]),
            Route("/metrics", health.metrics),
            Route("/events", events.events),
            Mount("/static", StaticFiles(packages=[("apx.panel", "static")])),
            *(route for page in PAGES for route in page.ROUTES),
        ]
    )
    app.state.site = site
    return Guard(app, site.token)
