"""The outbox's work before it sends: raising due alerts, releasing parked notices, and ending orphaned sends."""

from apx.ledger import conditions, messages, notices, routines
from apx.notices.inbox import LONGEST_PARKED, Draft, Kind, State, first_state, record
from apx.notices.sending import STOPPED
from apx.system import presence
from apx.workspace import Workspace


def raise_alerts(workspace: Workspace, now: float) -> float | None:
    """Record an alert for each condition that is due, and return when the next one is due."""
    ledger = workspace.ledger
    first = conditions.first_alert_at(ledger)
    if first is None or first > now:
        return first
    with ledger.transaction():
        for text in conditions.take_due(ledger, now):
            record(workspace, Draft(text, Kind.ALERT), now)
    return conditions.first_alert_at(ledger)


def release_parked(workspace: Workspace, now: float) -> float | None:
    """Release the notices that have been parked too long, and return when the next one will have been.

    None is released while a team update is running, because the update may include it.
    """
    ledger = workspace.ledger
    parked = notices.parked_since(ledger)
    if not parked or any(run.action == "team" for run in messages.running(ledger)):
        return None
    max_age = LONGEST_PARKED if routines.has_team_to_come(ledger, now) else 0
    # One that is dated far ahead was made by a clock that has since gone back.
    released = {notice_id for notice_id, made in parked.items() if abs(now - made) >= max_age}
    if released:
        notices.unpark(ledger, released, first_state(workspace))
    deadlines = [made + max_age for notice_id, made in parked.items() if notice_id not in released]
    return min(deadlines, default=None)


def recover(workspace: Workspace, owner: str, now: float) -> None:
    """Mark as `unknown` each message whose sending process has died."""
    ledger = workspace.ledger
    for message in messages.open_ones(ledger):
        if message.owner is None or message.owner == owner:
            continue
        if presence.is_alive(workspace.home, message.owner):
            continue
        with ledger.transaction():
            # Its owner may have recorded the outcome just before it exited.
            if message in messages.open_ones(ledger):
                messages.end(ledger, message.id, State.UNKNOWN, STOPPED, reached=True, now=now)
