"""The Inbox page: notices, the delivery status of each, and today's budget."""

from datetime import datetime
from functools import partial
from urllib.parse import quote

from starlette.responses import PlainTextResponse, Response

from apx.errors import ApxError
from apx.ledger import attachments, buttons, deliveries, notices, usage
from apx.ledger.notices import State
from apx.ledger.reminders import list_all as list_reminders
from apx.notices import budget_status, inbox, reminders
from apx.notices.buttons import available, describe_settled
from apx.panel.address import ensure_token
from apx.panel.request import ActionResult, PageRequest, action, download, page
from apx.panel.tokens import DerivedTokens
from apx.replies import actions
from apx.system.clock import format_time


def listing(request: PageRequest) -> str:
    workspace = request.workspace
    config = workspace.config
    requested = request.query.get("state", "")
    state = None
    if requested in list(State):
        state = State(requested)
    shown = request.paginate(lambda count: notices.latest(workspace.ledger, count, state))
    return request.render_page(
        "inbox.html",
        state=state,
        shown=shown,
        buttons=available(workspace, shown.items, request.now),
        settled=describe_settled(workspace, shown.items, request.now),
        files=attachments.names_of(workspace.ledger, [notice.source_id for notice in shown.items]),
        file_link=partial(_file_link, request),
        stored=buttons.of_notices(workspace.ledger, [notice.source_id for notice in shown.items]),
        reminders=list_reminders(workspace.ledger),
        later_choices=actions.LATER_CHOICES,
        counts=notices.counts(workspace.ledger),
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


def reply(request: PageRequest) -> ActionResult:
    accepted = actions.reply(request.workspace, request.path.get("notice"), request.field("text"), request.now)
    return ActionResult(accepted.message)


def press(request: PageRequest) -> ActionResult:
    accepted = actions.press(request.workspace, request.path["notice"], request.field("label"), request.now)
    return ActionResult(accepted.message)


def snooze(request: PageRequest) -> ActionResult:
    accepted = actions.snooze(request.workspace, request.path["notice"], request.field("when"), request.now)
    return ActionResult(accepted.message)


def remind(request: PageRequest) -> ActionResult:
    workspace = request.workspace
    moment = reminders.remind(workspace, request.field("when"), request.field("text"), request.now)
    return ActionResult(f"You will be reminded {format_time(moment, workspace.config.zone)}.")


def cancel_reminder(request: PageRequest) -> ActionResult:
    reminders.cancel(request.workspace, request.path["reminder"])
    return ActionResult("The reminder is cancelled.")


def _file_link(request: PageRequest, notice_id: int, name: str) -> str:
    path = f"/inbox/{notice_id}/files/{name}"
    signature = DerivedTokens(ensure_token(request.workspace.home)).link_signature(path, request.now)
    return f"{quote(path)}?signature={signature}"


def attached_file(request: PageRequest) -> Response:
    name = request.path["name"]
    notice = notices.get(request.workspace.ledger, request.path["notice"])
    content = attachments.content_of(request.workspace.ledger, notice.source_id, name) if notice else None
    if content is None:
        return PlainTextResponse("This file is no longer kept.\n", 404)
    # A run wrote it, so the browser must never show it as one of the panel's pages.
    headers = {"content-disposition": f"attachment; filename*=utf-8''{quote(name)}"}
    return Response(content, media_type="application/octet-stream", headers=headers)


ROUTES = [
    page("/inbox", listing),
    action("/inbox/chat", reply),
    action("/inbox/remind", remind),
    action("/inbox/reminders/{reminder:int}/cancel", cancel_reminder),
    action("/inbox/{notice:int}/reply", reply),
    action("/inbox/{notice:int}/press", press),
    action("/inbox/{notice:int}/snooze", snooze),
    download("/inbox/{notice:int}/files/{name:path}", attached_file),
    action("/inbox/resend-up-to/{newest:int}", resend_all),
    action("/inbox/{notice:int}/resend", resend),
]
