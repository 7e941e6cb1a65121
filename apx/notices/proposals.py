"""The notice that asks the owner to approve a call. apx writes it, and no model does."""

import json
from dataclasses import replace
from typing import NamedTuple

from apx.ledger import buttons
from apx.ledger.buttons import ProposedCall
from apx.ledger.notices import PROPOSAL_MARK, Role
from apx.ledger.routines import AppliedRoutine
from apx.notices import inbox
from apx.notices.buttons import LIFETIME
from apx.notices.exact_text import left_to_right
from apx.notices.inbox import NewNotice
from apx.system.button_labels import APPROVE
from apx.system.secrets import Redactor
from apx.workspace import Workspace

# A longer call may not fit a screen or a message, so that Approve would come under the model's words alone.
_MAX_SHORT_CALL = 500


class Proposal(NamedTuple):
    call: ProposedCall
    description: str
    """The whole call, as the owner is shown it."""
    fingerprint: str


def holds_secret(call: ProposedCall, redact: Redactor) -> bool:
    # A redactor knows the ASCII spelling of a secret in JSON.
    spellings = call.arguments, json.dumps(json.loads(call.arguments))
    return any(redact(spelling) != spelling for spelling in spellings)


def record_proposal(
    workspace: Workspace, routine: AppliedRoutine, proposal: Proposal, like: NewNotice, now: float
) -> None:
    """Record a proposal's notice, with the kind, run and channel of `like`. Call it in a transaction."""
    description = "\n".join(map(left_to_right, proposal.description.split("\n")))
    text = (
        f"{PROPOSAL_MARK} {routine.address} asks for your approval.\n"
        f"Nothing has been done. Approve makes exactly this call, once:\n\n{description}"
    )
    length = len(proposal.description)
    if length > _MAX_SHORT_CALL:
        text += f"\n\n{PROPOSAL_MARK} That ends a call of {length:,} characters. Read it from the first lock."
    draft = replace(like, text=text, markdown=False, parkable=False, role=Role.PROPOSAL, keeps_lock=True)
    notice_id = inbox.record(workspace, draft, now)
    buttons.add(workspace.ledger, notice_id, routine.key, APPROVE, proposal.call, proposal.fingerprint, now + LIFETIME)
