"""Notices, where each stands, and today's budget."""

from datetime import datetime
from functools import partial

from apx.ledger import notices, usage
from apx.notices import inbox, spending
from apx.notices.inbox import State
from apx.panel.visits import Done, Visit, action, page


def listing(visit: Visit) -> str:
    workspace, config = visit.workspace, visit.workspace.config
    state = next((each for each in State if each == visit.query.get("state")), None)
    return visit.show(
        "inbox.html",
        state=state,
        shown=visit.slice(lambda count: notices.latest(workspace.ledger, count, state)),
        counts=inbox.counts(workspace),
        delivery=partial(inbox.delivery, zone=config.zone),
        today=spending.today(workspace, visit.now),
        tokens=usage.tokens_on(workspace.ledger, datetime.fromtimestamp(visit.now, config.zone).date()),
        config=config,
    )


def resend(visit: Visit) -> Done:
    inbox.resend(visit.workspace, [visit.path["notice"]])
    return Done("It is on its way.")


ROUTES = [page("/inbox", listing), action("/inbox/{notice:int}/resend", resend)]
