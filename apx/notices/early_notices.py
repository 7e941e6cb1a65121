"""Telling the owner about the notices that were made while there was no channel, once there is one."""

from apx.ledger import notices, settings
from apx.notices.inbox import record_alert
from apx.system.text import pluralize
from apx.workspace import Workspace

_TOLD_UP_TO = "inbox_told_up_to"


def describe_early_notices(count: int) -> str:
    return (
        f"apx made {pluralize(count, 'notice')} while it had no channel to send to. "
        "See `apx inbox --state inbox`, and `apx inbox resend ID`."
    )


def announce_early_notices(workspace: Workspace, now: float) -> None:
    """Record one alert for those that no earlier alert has counted. They may be too old and too many to send."""
    ledger = workspace.ledger

    def untold() -> list[int]:
        return notices.made_without_channel(ledger, after_id=int(settings.get(ledger, _TOLD_UP_TO) or 0))

    if not untold():
        return
    with ledger.transaction():
        ids = untold()
        if ids:
            record_alert(workspace, describe_early_notices(len(ids)), now)
            settings.put(ledger, _TOLD_UP_TO, str(max(ids)))
