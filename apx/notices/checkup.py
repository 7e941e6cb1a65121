"""The status of each channel, and sending a test message to one."""

from typing import NamedTuple

from apx.errors import ApxError
from apx.ledger import messages
from apx.notices.channels import missing, transport_for
from apx.notices.sending import send_directly
from apx.workspace import Workspace


class Standing(NamedTuple):
    name: str
    type: str
    default: bool
    problem: str | None
    """Why the channel cannot work, or the error from its last send."""
    caution: str | None


def standings(workspace: Workspace) -> list[Standing]:
    """Return the status of every configured channel, without sending anything."""
    config = workspace.config
    last_errors = {name: outage.reason for name, outage in messages.outages(workspace.ledger).items()}
    statuses = []
    for name, section in config.channels.items():
        problem = missing(workspace, name)
        caution = None
        if not problem:
            caution = transport_for(section, workspace.secrets).caution
            problem = last_errors.get(name)
        statuses.append(Standing(name, section.type, name == config.default_channel, problem, caution))
    return statuses


async def send_test(workspace: Workspace, name: str) -> str | None:
    """Send a message outside the budget, and return any caution about the channel. Raises ApxError on failure."""
    problem = missing(workspace, name)
    if problem:
        raise ApxError(problem)
    attempt = await send_directly(workspace, name, f"This is a test from apx. The channel “{name}” works.")
    if attempt.trouble:
        raise ApxError(f"The test of `{name}` did not get through: {attempt.reason}")
    messages.clear_outage(workspace.ledger, name)
    workspace.nudge()
    return attempt.caution
