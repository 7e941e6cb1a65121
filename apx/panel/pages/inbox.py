"""The Inbox page: notices, the delivery status of each, and today's budget."""

from datetime import datetime
from functools import partial

from apx.errors import ApxError
from apx.ledger import deliveries, notices, usage
from apx.notices import budget_status, inbox
from apx.notices.inbox import State
from apx.panel.request import ActionResult, PageRequest, action, page


def listing(request: PageRequest) -> str:
    workspace = request.workspace
    config = workspace.config
    requested = request.query.get("state", "")
    state = None
    if requested in list(State):
        state = State(requested)
    return request.render_page(
        "inbox.html",
        state=state,
        shown=request.paginate(lambda count: notices.latest(workspace.ledger, count, state)),
        counts=inbox.counts(workspace),
        delivery=partial(inbox.describe_delivery, zone=config.zone),
        today=budget_status.current_status(workspace, request.now),
        tokens=usage.tokens_on(workspace.ledger, datetime.fromtimestamp(request.now, config.zone).date()),
        outage=deliveries.outages(workspace.ledger).get(config.default_channel or ""),
        undelivered=notices.undelivered_ids(workspace.ledger),
        config=config,
    )


def resend(request: PageRequest) -> ActionResult:
    notice_id = request.path["notice"]
    inbox.resend(request.workspace, [notice_id], shown=request.form.get("state"))
    return ActionResult(inbox.describe_resend(request.workspace, notice_id, request.now))


def resend_all(request: PageRequest) -> ActionResult:
    """Send the failed and unknown notices again, up to the newest that the page counted."""
    workspace = request.workspace
    with workspace.ledger.transaction():
        newest = request.path["newest"]
        notice_ids = [each for each in notices.undelivered_ids(workspace.ledger) if each <= newest]
        if not notice_ids:
            raise ApxError("Already sent, or on their way.")
        inbox.resend(workspace, notice_ids)
    return ActionResult(inbox.describe_resend(workspace, notice_ids[0], request.now))


ROUTES = [
    action("/inbox/resend-up-to/{newest:int}", resend_all),
    page("/inbox", listing),
    action("/inbox/{notice:int}/resend", resend),
]
