"""Telling the chat in which the owner wrote /run how that run ended."""

import json

from apx.ledger import notices
from apx.ledger.routines import AppliedRoutine
from apx.ledger.runs import Outcome
from apx.notices import inbox
from apx.notices.policy import destination
from apx.notices.quiet_hours import quiet_until
from apx.runs.results import Result, excerpt
from apx.workspace import Workspace


def report_to_chat(
    workspace: Workspace,
    run_id: int,
    routine: AppliedRoutine,
    result: Result,
    chat: str,
    *,
    has_alerted: bool,
    now: float,
) -> None:
    """Record a response, unless the run's own notice or alert is about to say the same in that chat."""
    config = workspace.config
    channel = destination(config, json.loads(routine.spec).get("channel"))
    if result.outcome is Outcome.CANCELLED:
        ending = "was cancelled."
    elif result.error:
        if has_alerted and channel == chat and not quiet_until(config.budget.quiet_hours, now, config.zone):
            return
        ending = f"failed: {result.error}"
    elif notices.of_runs(workspace.ledger, [run_id]):
        if channel == chat:
            return
        ending = f"ran. Its notice is for `{channel}`."
    else:
        verb = "was skipped" if result.outcome is Outcome.SKIPPED else "ran"
        ending = f"{verb}.\n{excerpt(result.output)}".strip()
    inbox.record_chat_response(workspace, chat, f"{routine.address} {ending}", now, routine.key)
