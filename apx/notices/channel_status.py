"""The status of each channel, and sending a test message to one."""

import time
from typing import NamedTuple

from apx.errors import ApxError
from apx.ledger import conditions, deliveries
from apx.ledger.conditions import ConditionKind
from apx.notices.channels import channel_problem, transport_for
from apx.workspace import Workspace


class ChannelStatus(NamedTuple):
    name: str
    type: str
    default: bool
    problem: str | None
    """Why the channel cannot work, or the error from its last send."""
    caution: str | None


def channel_statuses(workspace: Workspace) -> list[ChannelStatus]:
    """Return the status of every configured channel, without sending anything."""
    config = workspace.config
    last_errors = {name: outage.reason for name, outage in deliveries.outages(workspace.ledger).items()}
    statuses = []
    for name, section in config.channels.items():
        problem = channel_problem(workspace, name)
        caution = None
        if not problem:
            caution = transport_for(section, workspace.secrets).caution
            caution = caution or conditions.text_of(workspace.ledger, ConditionKind.DOUBT, name)
            problem = last_errors.get(name)
        statuses.append(ChannelStatus(name, section.type, name == config.default_channel, problem, caution))
    return statuses


async def send_test(workspace: Workspace, name: str) -> str | None:
    """Send a message outside the budget, and return any caution about the channel. Raises ApxError on failure."""
    from apx.notices.attempts import record_channel_works
    from apx.notices.sender import send_directly

    problem = channel_problem(workspace, name)
    if problem:
        raise ApxError(problem)
    attempt = await send_directly(workspace, name, f"This is a test from apx. The channel “{name}” works.")
    if attempt.failure:
        raise ApxError(f"The test of `{name}` did not get through: {attempt.reason}")
    if not attempt.doubt:
        with workspace.ledger.transaction():
            record_channel_works(workspace, name, time.time())
    if attempt.doubt and not attempt.caution:
        return f"Check that it arrived: {attempt.doubt}."
    return attempt.caution
