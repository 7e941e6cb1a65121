"""Seeing an answer through from a terminal, whether or not `apx serve` is running."""

import asyncio
import time

from apx.ledger import answers, notices, projects, routines
from apx.ledger.answers import Answer
from apx.ledger.notices import Notice
from apx.ledger.requests import Request
from apx.ledger.runs import Origin
from apx.reconcile.remote.updates import update_ready
from apx.runs.context import RunClaim
from apx.runs.recovery import recover
from apx.scheduler.claims import Candidate, claim_all
from apx.scheduler.manual import run_claimed
from apx.system import liveness
from apx.workspace import Workspace

_POLL_INTERVAL = 0.05


async def wait_for_response(workspace: Workspace, answer_id: int) -> list[Notice]:
    """Return the notices of an answer's run: the response, then any proposals. With no daemon, it runs here."""
    redact = workspace.redactor()
    with liveness.register_process(workspace.home) as process:
        while True:
            recover(workspace)
            answer = answers.get(workspace.ledger, answer_id)
            if answer.run_id and answer.response_id:
                return sorted(notices.of_runs(workspace.ledger, [answer.run_id]))
            claims = []
            if not answer.run_id and not workspace.is_served:
                claims = _claim(workspace, answer, process.name)
            if claims:
                await run_claimed(workspace, process, claims[0], redact)
            else:
                await asyncio.sleep(_POLL_INTERVAL)


def _claim(workspace: Workspace, answer: Answer, owner: str) -> list[RunClaim]:
    update_ready(workspace)
    routine = routines.by_key(workspace.ledger, answer.routine_key)
    request = Request(answer.request_id, routine.key, Origin.BUTTON if answer.button_id else Origin.REPLY)
    candidate = Candidate(routine, projects.by_key(workspace.ledger, routine.project_key), request)
    now = time.time()
    return claim_all(workspace, [candidate], owner, now, now)
