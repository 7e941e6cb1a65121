"""`apx inbox`."""

import time
from collections.abc import Iterator, Sequence
from datetime import tzinfo
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from apx.cli.common import Json, new_app, warn_if_not_served
from apx.cli.output import Piece, Styled, echo, echo_err, echo_json, echo_lines
from apx.errors import ApxError, UsageError
from apx.ledger import attachments, notices
from apx.ledger.notices import Kind, Notice, Role, State
from apx.notices import inbox
from apx.notices.buttons import Button, available, describe_settled
from apx.system.clock import format_time, iso
from apx.workspace import Workspace

if TYPE_CHECKING:
    from apx.replies.actions import Accepted

app = new_app()

NoticeId = Annotated[int, typer.Argument(metavar="ID", help="A number from `apx inbox`.")]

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
        buttons, files = _buttons_and_files(workspace, found)
        echo_json([_as_json(notice, zone, buttons[notice.id], files.get(notice.source_id, [])) for notice in found])
    elif found:
        _echo_notices(workspace, found[::-1])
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
def reply(notice_id: NoticeId, text: Annotated[list[str], typer.Argument(help="What to say.")]) -> None:
    """Answer a notice in words, and wait for its agent."""
    from apx.replies import actions

    workspace = Workspace.open()
    _wait_and_show(workspace, actions.reply(workspace, notice_id, " ".join(text), time.time()))


@app.command()
def press(notice_id: NoticeId, label: Annotated[list[str], typer.Argument(help="The button's label.")]) -> None:
    """Press one of a notice's buttons, and wait for what it runs."""
    from apx.replies import actions

    workspace = Workspace.open()
    _wait_and_show(workspace, actions.press(workspace, notice_id, " ".join(label), time.time()))


@app.command()
def snooze(
    notice_id: NoticeId, when: Annotated[list[str], typer.Argument(help="Like 'in 2 hours' or 'friday 9:00'.")]
) -> None:
    """Have a notice come again later."""
    from apx.replies import actions

    workspace = Workspace.open()
    echo(actions.snooze(workspace, notice_id, " ".join(when), time.time()).message)
    warn_if_not_served(workspace)


@app.command()
def save(notice_id: NoticeId, folder: Annotated[Path, typer.Argument(help="Where to put them.")] = Path()) -> None:
    """Save a notice's attached files. No file is overwritten."""
    workspace = Workspace.open()
    source_id = inbox.find(workspace, notice_id).source_id
    names = attachments.names_of(workspace.ledger, [source_id]).get(source_id)
    if not names:
        raise ApxError(f"Notice {notice_id} has no files. They are kept for 30 days.")
    folder.mkdir(parents=True, exist_ok=True)
    for name in names:
        with (folder / name).open("xb") as file:
            file.write(attachments.content_of(workspace.ledger, source_id, name) or b"")
        echo(f"Saved {folder / name}")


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


def _wait_and_show(workspace: Workspace, accepted: "Accepted") -> None:
    from apx.ledger.runs import Outcome

    if accepted.answer_id is None:
        echo(accepted.message)
        return
    import asyncio

    from apx.replies.terminal import wait_for_response

    found = asyncio.run(wait_for_response(workspace, accepted.answer_id))
    _echo_notices(workspace, found)
    if workspace.run(found[0].run_id or 0).outcome != Outcome.NOTIFIED:
        raise typer.Exit(1)


def _buttons_and_files(
    workspace: Workspace, found: Sequence[Notice]
) -> tuple[dict[int, list[Button]], dict[int, list[str]]]:
    files = attachments.names_of(workspace.ledger, [notice.source_id for notice in found])
    return available(workspace, found, time.time()), files


def _echo_notices(workspace: Workspace, found: Sequence[Notice]) -> None:
    buttons, files = _buttons_and_files(workspace, found)
    zone = workspace.zone
    settled = describe_settled(workspace, found, time.time())
    lines: list[Sequence[Piece]] = []
    for notice in found:
        lines += _lines(notice, zone, buttons[notice.id], files.get(notice.source_id, []))
        if notice.id in settled:
            lines.append([Styled(f"  {settled[notice.id]}", "dim")])
    echo_lines(lines)


def _lines(notice: Notice, zone: tzinfo, buttons: list[Button], files: list[str]) -> Iterator[Sequence[Piece]]:
    source = f"{notice.project}/{notice.routine}" if notice.routine else "apx"
    if notice.kind == Kind.ALERT:
        source += " (alert)"
    elif notice.role in (Role.PROPOSAL, Role.REMINDER):
        source += f" ({notice.role})"
    yield [
        Styled(f"{notice.id}  {format_time(notice.made, zone)}  ", "dim"),
        Styled(f"{source}  ", "bold"),
        _delivery(notice, zone),
    ]
    yield from ([f"    {line}".rstrip()] for line in notice.text.splitlines())
    # These stand further left than any line of the text can.
    if files:
        yield [Styled(f"  Files: {', '.join(files)}  (apx inbox save {notice.id})", "dim")]
    labels = " ".join(f"[{button.label}]" for button in buttons if button.stored_id)
    if labels:
        yield [Styled(f"  {labels}", "cyan"), Styled(f"  (apx inbox press {notice.id} LABEL)", "dim")]


def _delivery(notice: Notice, zone: tzinfo) -> Styled:
    return Styled(inbox.describe_delivery(notice, zone), _STYLES.get(notice.state, "yellow"))


def _as_json(notice: Notice, zone: tzinfo, buttons: list[Button], files: list[str]) -> dict[str, object]:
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
        "role": notice.role,
        "buttons": [button.label for button in buttons],
        "files": files,
    }
