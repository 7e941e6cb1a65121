"""`apx inbox`."""

import time
from collections.abc import Iterator, Sequence
from datetime import tzinfo
from typing import Annotated

import typer

from apx.cli.common import Json, new_app
from apx.cli.output import Piece, Styled, echo, echo_err, echo_json, echo_lines
from apx.errors import UsageError
from apx.ledger import notices
from apx.notices import inbox
from apx.notices.inbox import Kind, Notice, State
from apx.system.clock import format_time, iso
from apx.workspace import Workspace

app = new_app()

_WAITING = State.HELD, State.PENDING, State.PARKED
_STYLES: dict[str, str] = {State.SENT: "green", State.INBOX: "dim", State.FAILED: "red", State.UNKNOWN: "red"}


@app.callback(invoke_without_command=True)
def list_notices(
    context: typer.Context,
    state: Annotated[State | None, typer.Option(case_sensitive=False, help="Only those in this state.")] = None,
    limit: Annotated[
        int | None, typer.Option("--limit", "-n", min=1, max=1_000_000, help="How many. Default: 20; as JSON, 1,000.")
    ] = None,
    as_json: Json = False,
) -> None:
    """Read your notices, and see why any of them waits."""
    if context.invoked_subcommand:
        return
    workspace = Workspace.open()
    default_limit = 1000 if as_json else 20
    found = notices.latest(workspace.ledger, limit or default_limit, state)
    zone = workspace.zone
    if as_json:
        echo_json([_as_json(notice, zone) for notice in found])
    elif found:
        echo_lines(line for notice in reversed(found) for line in _lines(notice, zone))
        if any(notice.state in _WAITING for notice in found) and not workspace.is_served:
            echo_err("`apx serve` is not running, so these wait until it is, or for `apx serve --once`.")
    elif state:
        echo(f"No notice is `{state}`.")
    else:
        echo("No notices yet.")


@app.command()
def resend(
    ids: Annotated[list[int] | None, typer.Argument(metavar="ID...", help="Numbers from `apx inbox`.")] = None,
    failed: Annotated[bool, typer.Option("--failed", help="Every failed and unknown notice.")] = False,
) -> None:
    """Send notices now, whatever their state and the budget."""
    import asyncio

    from apx.notices.outbox import deliver_now

    if not ids and not failed:
        raise UsageError("Say which: `apx inbox resend ID`, or `apx inbox resend --failed`.")
    workspace = Workspace.open()
    chosen = list(ids or ())
    if failed:
        chosen += notices.undelivered_ids(workspace.ledger)
    if not chosen:
        echo("No notice is failed or unknown.")
        return
    inbox.resend(workspace, chosen)
    asyncio.run(deliver_now(workspace))
    resent = notices.by_ids(workspace.ledger, chosen)
    echo_lines([f"{notice.id}  ", _delivery(notice, workspace.zone)] for notice in resent)
    if any(notice.state != State.SENT for notice in resent):
        raise typer.Exit(1)


@app.command()
def budget(as_json: Json = False) -> None:
    """Show how much of today's budget is used."""
    from apx.notices.budget_status import current_status

    workspace = Workspace.open()
    spent = current_status(workspace, time.time())
    zone = workspace.config.zone
    if as_json:
        until = reason = None
        if spent.delay:
            until = iso(spent.delay.until, zone)
            reason = spent.delay.reason
        echo_json({"used": spent.used, "daily_cap": spent.daily_cap, "held_until": until, "reason": reason})
    else:
        echo(spent.describe(zone))


def _lines(notice: Notice, zone: tzinfo) -> Iterator[Sequence[Piece]]:
    source = f"{notice.project}/{notice.routine}" if notice.routine else "apx"
    if notice.kind == Kind.ALERT:
        source += " (alert)"
    yield [
        Styled(f"{notice.id}  {format_time(notice.made, zone)}  ", "dim"),
        Styled(f"{source}  ", "bold"),
        _delivery(notice, zone),
    ]
    yield from ([f"    {line}".rstrip()] for line in notice.text.splitlines())


def _delivery(notice: Notice, zone: tzinfo) -> Styled:
    return Styled(inbox.describe_delivery(notice, zone), _STYLES.get(notice.state, "yellow"))


def _as_json(notice: Notice, zone: tzinfo) -> dict[str, object]:
    until = notice.until
    if notice.state == State.PARKED:
        until = notice.made + inbox.MAX_PARKED_TIME
    return {
        "id": notice.id,
        "project": notice.project,
        "routine": notice.routine,
        "run": notice.run_id,
        "kind": notice.kind,
        "text": notice.text,
        "state": notice.state,
        "reason": notice.reason,
        "until": iso(until, zone),
        "channel": notice.channel,
        "made": iso(notice.made, zone),
        "sent": iso(notice.sent, zone),
    }
