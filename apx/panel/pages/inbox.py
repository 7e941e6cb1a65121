"""The Inbox page: notices, the delivery status of each, and today's budget."""

from datetime import datetime
from functools import partial

from apx.ledger import notices, usage
from apx.notices import inbox, spending
from apx.notices.inbox import State
from apx.panel.visits import Done, Visit, action, page


def listing(request: Visit) -> str:
    workspace = request.workspace
    config = workspace.config
    requested = request.query.get("state", "")
    state = None
    if requested in list(State):
        state = State(requested)
    return request.show(
        "inbox.html",
        state=state,
        shown=request.slice(lambda count: notices.latest(workspace.ledger, count, state)),
        counts=inbox.counts(workspace),
        delivery=partial(inbox.delivery, zone=config.zone),
        today=spending.today(workspace, request.now),
        tokens=usage.tokens_on(workspace.ledger, datetime.fromtimestamp(request.now, config.zone).date()),
        config=config,
    )


def resend(request: Visit) -> Done:
    inbox.resend(request.workspace, [request.path["notice"]])
    return Done("It is on its way.")


ROUTES = [page("/inbox", listing), action("/inbox/{notice:int}/resend", resend)]
