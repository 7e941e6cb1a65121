"""`apx channels`."""

from typing import Annotated

import typer

from apx.cli.common import Json, new_app
from apx.cli.output import Cell, Styled, echo, echo_err, echo_json, echo_table
from apx.errors import ApxError
from apx.ledger import notices
from apx.workspace import Workspace

app = new_app()


@app.callback(invoke_without_command=True)
def list_channels(context: typer.Context, as_json: Json = False) -> None:
    """List the channels that notices go to, and test them."""
    if context.invoked_subcommand:
        return
    from apx.notices.channel_status import channel_statuses

    workspace = Workspace.open()
    found = channel_statuses(workspace)
    if as_json:
        echo_json([channel._asdict() for channel in found])
    elif found:
        rows: list[list[Cell]] = []
        for channel in found:
            label = f"{channel.name} (default)" if channel.default else channel.name
            rows.append([label, channel.type, _state(channel.problem, channel.caution)])
        echo_table(["channel", "type", "state"], rows)
    else:
        echo(f"No channel is set, so notices stay in `apx inbox`. Add one to {workspace.home.config_file}.")


@app.command("test")
def send_test_message(name: Annotated[str | None, typer.Argument(help="Default: the one in `notify`.")] = None) -> None:
    """Send a test message, outside the budget."""
    import asyncio

    from apx.notices.channel_status import send_test

    workspace = Workspace.open()
    name = name or workspace.config.default_channel
    if not name:
        raise ApxError(f"No channel is set. Add one under `channels` in {workspace.home.config_file}.")
    caution = asyncio.run(send_test(workspace, name))
    echo(f"Sent a test message to `{name}`.")
    if caution:
        echo_err(Styled(caution, "yellow"))
    if notices.undelivered_ids(workspace.ledger):
        echo_err("Some earlier notices did not get through. `apx inbox resend --failed` sends them now.")


@app.command()
def chats(
    secret: Annotated[str, typer.Option(metavar="NAME", help="The secret with the bot's token.")] = "telegram",
    api_url: Annotated[str | None, typer.Option(metavar="URL", help="Of a Bot API server of your own.")] = None,
    as_json: Json = False,
) -> None:
    """Find your Telegram chat id: list the chats that wrote to your bot in the last day."""
    import asyncio

    from apx.notices.channels.telegram_chats import recent_chats
    from apx.spec.channels import TELEGRAM_API

    token = Workspace.open().secrets.get(secret)
    found = asyncio.run(recent_chats(token, api_url or TELEGRAM_API))
    if as_json:
        echo_json([chat._asdict() for chat in found])
    elif found:
        rows = [[str(chat.id), str(chat.thread_id or ""), chat.name] for chat in found]
        echo_table(["chat_id", "thread_id", "name"], rows)
    else:
        raise ApxError("No one has written to this bot in the last day. Send it a message, and try again.")


def _state(problem: str | None, caution: str | None) -> Styled:
    if problem:
        return Styled(problem, "red")
    if caution:
        return Styled(caution, "yellow")
    return Styled("ready", "green")
