"""Server-sent events that tell an open page to refresh. The ledger is polled only while a page is listening."""

import asyncio
import time
from collections.abc import AsyncIterator
from contextlib import closing

from starlette.requests import Request
from starlette.responses import Response, StreamingResponse

from apx.panel.state import PanelState

_POLL_INTERVAL = 0.25
# Pages also say things like "today" and "overdue", which change with no write.
_MAX_REFRESH_INTERVAL = 30.0


async def events(request: Request) -> Response:
    # Without this header, nginx holds the events back.
    headers = {"X-Accel-Buffering": "no"}
    return StreamingResponse(_changes(request.app.state.site), headers=headers, media_type="text/event-stream")


async def _changes(site: PanelState) -> AsyncIterator[str]:
    """Yield an event for each change. The first comes at once, to cover any change since the page was rendered."""
    with closing(site.workspace()) as workspace:
        last_sent = None
        while not site.closing.is_set():
            state = (workspace.ledger.change_count(), time.time() // _MAX_REFRESH_INTERVAL)
            if state != last_sent:
                last_sent = state
                yield "data: changed\n\n"
            await asyncio.sleep(_POLL_INTERVAL)
