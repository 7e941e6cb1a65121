"""What the outbox looks after before it sends: due conditions, parked notices, and sends whose process died."""

from apx.ledger import conditions, messages, notices, routines
from apx.notices.inbox import LONGEST_PARKED, Draft, Kind, State, first_state, record
from apx.notices.sending import STOPPED
from apx.system import presence
from apx.workspace import Workspace


def raise_alerts(workspace: Workspace, now: float) -> float | None:
    """When the next one is due."""
    ledger = workspace.ledger
    if (first := conditions.first_alert_at(ledger)) is None or first > now:
        return first
    with ledger.transaction():
        for text in conditions.take_due(ledger, now):
            record(workspace, Draft(text, Kind.ALERT), now)
    return conditions.first_alert_at(ledger)


def release_parked(workspace: Workspace, now: float) -> float | None:
    """When the next one has been parked too long. None is released from under a team update that is telling it."""
    ledger = workspace.ledger
    parked = notices.parked_since(ledger)
    if not parked or any(run.action == "team" for run in messages.running(ledger)):
        return None
    longest = LONGEST_PARKED if routines.has_team_to_come(ledger, now) else 0
    # One that is dated far ahead was made by a clock that has since gone back.
    if released := {notice_id for notice_id, made in parked.items() if abs(now - made) >= longest}:
        notices.unpark(ledger, released, first_state(workspace))
    return min((made + longest for notice_id, made in parked.items() if notice_id not in released), default=None)


def recover(workspace: Workspace, owner: str, now: float) -> None:
    ledger = workspace.ledger
    for message in messages.open_ones(ledger):
        if message.owner not in (None, owner) and not presence.is_alive(workspace.home, str(message.owner)):
            with ledger.transaction():
                # Its owner may have recorded the end just before it left.
                if message in messages.open_ones(ledger):
                    messages.end(ledger, message.id, State.UNKNOWN, STOPPED, reached=True, now=now)
