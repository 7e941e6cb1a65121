"""Telling an open page that it is out of date. Nothing watches the ledger while no page is listening."""

import asyncio
import time
from collections.abc import AsyncIterator
from contextlib import closing

from starlette.requests import Request
from starlette.responses import Response, StreamingResponse

from apx.panel.site import Site

_LOOK_EVERY = 0.25
# Pages also say things like "today" and "overdue", which change with no write.
_AT_LEAST_EVERY = 30.0


async def events(request: Request) -> Response:
    return StreamingResponse(_changes(request.app.state.site), media_type="text/event-stream")


async def _changes(site: Site) -> AsyncIterator[str]:
    """The first comes at once, for whatever happened between the page and this stream."""
    with closing(site.workspace()) as workspace:
        told = None
        while not site.closing.is_set():
            if (state := (workspace.ledger.change_count(), time.time() // _AT_LEAST_EVERY)) != told:
                told = state
                yield "retry: 2000\ndata: changed\n\n"
            await asyncio.sleep(_LOOK_EVERY)
