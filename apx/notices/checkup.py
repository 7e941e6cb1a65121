"""How each channel stands, and testing one."""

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
    """Why it cannot work, or what its last send met."""
    caution: str | None


def standings(workspace: Workspace) -> list[Standing]:
    """It sends nothing."""
    config, found = workspace.config, []
    troubles = {name: outage.reason for name, outage in messages.outages(workspace.ledger).items()}
    for name, section in config.channels.items():
        problem = missing(workspace, name)
        caution = None if problem else transport_for(section, workspace.secrets).caution
        found.append(
            Standing(name, section.type, name == config.default_channel, problem or troubles.get(name), caution)
        )
    return found


async def send_test(workspace: Workspace, name: str) -> str | None:
    """Sends a message outside the budget, and gives any caution about the channel. Raises ApxError if it fails."""
    if problem := missing(workspace, name):
        raise ApxError(problem)
    attempt = await send_directly(workspace, name, f"This is a test from apx. The channel “{name}” works.")
    if attempt.trouble:
        raise ApxError(f"The test of `{name}` did not get through: {attempt.reason}")
    messages.clear_outage(workspace.ledger, name)
    workspace.nudge()
    return attempt.caution
