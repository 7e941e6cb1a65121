"""Giving a plugin the events that wait for it."""

import contextlib
import json
from datetime import tzinfo

from apx.errors import LedgerError
from apx.extensions import drift
from apx.extensions.host import Host
from apx.ledger import events
from apx.ledger.events import Event
from apx.ledger.extensions import Installed
from apx.system.clock import iso
from apx.system.secrets import Mask
from apx.workspace import Workspace

_BATCH = 200
_MOMENTS = {"due", "created", "touched", "slot", "started", "finished", "made", "at"}


async def feed(workspace: Workspace, extension: Installed, host: Host, seconds_each: float) -> bool:
    """False if the extension turns out to have changed. When the ledger cannot be written, the events wait."""
    with contextlib.suppress(LedgerError):
        while batch := events.waiting(workspace.ledger, extension.key, _BATCH):
            if not drift.check(workspace, extension):
                return False
            mask, zone = workspace.mask(), workspace.zone
            for event in batch:
                if host.ended.done():
                    return True
                # Taken first, so that an event which makes the plugin crash is not tried for ever.
                if events.take(workspace.ledger, event.id):
                    await host.ask("event", _payload(event, mask, zone), within=seconds_each)
    return True


def _payload(event: Event, mask: Mask, zone: tzinfo) -> dict[str, object]:
    subject = {
        key: iso(value, zone) if key in _MOMENTS else mask(value) if isinstance(value, str) else value
        for key, value in json.loads(event.subject).items()
    }
    return {"type": event.type, event.type.partition(".")[0]: subject}
