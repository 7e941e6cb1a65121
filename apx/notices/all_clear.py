"""Ending a condition that mends itself, such as a network that was down, so that the last word about it is true."""

from apx.ledger import alerts, conditions
from apx.ledger.conditions import ConditionKind
from apx.notices.inbox import record_alert
from apx.workspace import Workspace


def clear_and_tell(workspace: Workspace, kind: ConditionKind, subject: object, text: str, now: float) -> None:
    """Clear a condition, and send `text` if the owner was alerted to it."""
    ledger = workspace.ledger
    if conditions.text_of(ledger, kind, subject) is None:
        return
    with ledger.transaction():
        if conditions.has_alerted(ledger, kind, subject):
            notice_id = record_alert(workspace, text, now)
            alerts.add_all_clear(ledger, notice_id, conditions.key_of(kind, subject), now)
        conditions.clear(ledger, kind, subject)
