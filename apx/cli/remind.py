"""`apx remind`."""

import time
from typing import Annotated

import typer

from apx.cli.common import Json, new_app, warn_if_not_served
from apx.cli.output import echo, echo_json, echo_table
from apx.ledger import reminders
from apx.system.clock import format_time, iso
from apx.system.text import one_line
from apx.workspace import Workspace

app = new_app()


@app.command("remind")
def manage_reminders(
    when: Annotated[str | None, typer.Argument(help="Like 'tomorrow 9:00', friday or 'in 2 hours'.")] = None,
    text: Annotated[list[str] | None, typer.Argument(help="What to say.")] = None,
    cancel_id: Annotated[
        int | None,
        typer.Option("--cancel", metavar="ID", min=1, max=2**62, help="Drop a reminder that has not come yet."),
    ] = None,
    as_json: Json = False,
) -> None:
    """Get a notice at a time that you name. With no arguments, list the reminders to come."""
    workspace = Workspace.open()
    if when is None and cancel_id is None:
        _list(workspace, as_json)
        return
    from apx.notices.reminders import cancel, remind, split_when

    if cancel_id:
        cancel(workspace, cancel_id)
        echo(f"Reminder {cancel_id} is cancelled.")
    if when is not None:
        words = " ".join(text or ())
        if text and " " not in when + text[0]:
            # Without quotes, the time may go on into the next words: `apx remind tomorrow 17:00 call Ana`.
            when, words = split_when(f"{when} {words}", time.time(), workspace.config.zone)
        moment = remind(workspace, when, words, time.time())
        echo(f"You will be reminded {format_time(moment, workspace.config.zone)}.")
        warn_if_not_served(workspace)


def _list(workspace: Workspace, as_json: bool) -> None:
    found, zone = reminders.list_all(workspace.ledger), workspace.zone
    if as_json:
        echo_json(
            [{"id": each.id, "at": iso(each.at, zone), "text": each.text, "notice": each.notice_id} for each in found]
        )
    elif found:
        echo_table(
            ("id", "when", "text"), ([str(each.id), format_time(each.at, zone), one_line(each.text)] for each in found)
        )
    else:
        echo("No reminders. Set one with `apx remind 'tomorrow 9:00' 'Call Ana'`.")
