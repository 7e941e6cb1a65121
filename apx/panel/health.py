"""For monitors: `/healthz`, which anyone may ask, and Prometheus's `/metrics`, which needs the token."""

from starlette.requests import Request
from starlette.responses import PlainTextResponse, Response
from starlette.routing import Route


async def healthz(request: Request) -> Response:
    return PlainTextResponse("ok\n") if request.app.state.site.is_healthy() else PlainTextResponse("unhealthy\n", 503)


ROUTES = [Route("/healthz", healthz)]
