"""The panel's routes, put together."""

from starlette.applications import Starlette

from apx.panel import health
from apx.panel.site import Site


def build(site: Site) -> Starlette:
    app = Starlette(routes=health.ROUTES)
    app.state.site = site
    return app
