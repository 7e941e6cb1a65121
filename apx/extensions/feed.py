"""Delivering queued events to a plugin."""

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

_EVENT_BATCH_SIZE = 200
_TIMESTAMP_KEYS = {"due", "created", "touched", "slot", "started", "finished", "made", "at"}


async def feed(workspace: Workspace, extension: Installed, process: Host, event_timeout: float) -> bool:
    """Deliver a plugin's queued events, and return False if its extension turns out to have changed.

    If the ledger cannot be written, the events stay queued.
    """
    with contextlib.suppress(LedgerError):
        while batch := events.waiting(workspace.ledger, extension.key, _EVENT_BATCH_SIZE):
            if not drift.check(workspace, extension):
                return False
            mask, zone = workspace.mask(), workspace.zone
            for event in batch:
                if process.ended.done():
                    return True
                # Dequeue before sending, so that an event which crashes the plugin is not retried for ever.
                if events.take(workspace.ledger, event.id):
                    await process.ask("event", _event_payload(event, mask, zone), within=event_timeout)
    return True


def _event_payload(event: Event, mask: Mask, zone: tzinfo) -> dict[str, object]:
    subject = {}
    for key, value in json.loads(event.subject).items():
        if key in _TIMESTAMP_KEYS:
            value = iso(value, zone)
        elif isinstance(value, str):
            value = mask(value)
        subject[key] = value
    subject_kind = event.type.partition(".")[0]
    return {"type": event.type, subject_kind: subject}
