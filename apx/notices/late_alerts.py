"""Rewording the alerts in a message so that they are true when it is sent, however long they have waited."""

from collections.abc import Sequence
from datetime import tzinfo

from apx.ledger import Ledger, alerts, notices
from apx.ledger.alerts import Incident
from apx.ledger.notices import Kind, Notice
from apx.system.clock import format_time


def bring_up_to_date(ledger: Ledger, batch: Sequence[Notice], zone: tzinfo) -> list[Notice]:
    """Return the notices to show. One line stands for all the alerts about a problem that is over."""
    past = alerts.past_incidents(ledger, [notice.source_id for notice in batch])
    last_alert: dict[Incident, Notice] = {}
    for notice in batch:
        incident, is_all_clear = past.get(notice.source_id, (None, False))
        if incident and not is_all_clear:
            last_alert[incident] = notice
    in_batch = {notice.id for notice in batch}
    shown = []
    for notice in batch:
        incident, _ = past.get(notice.source_id, (None, False))
        later = notices.later_alert(ledger, notice.id) if incident or notice.kind == Kind.ALERT else None
        if incident is None or incident not in last_alert:
            shown.append(_with_later_alert(notice, later, in_batch))
        elif notice is last_alert[incident]:
            if later and alerts.past_incidents(ledger, [later.id]).get(later.id) == (incident, True):
                later = None
            merged = notice._replace(text=_describe_past(notice, incident, zone, is_latest=later is None))
            shown.append(_with_later_alert(merged, later, in_batch))
    return shown


def _describe_past(alert: Notice, incident: Incident, zone: tzinfo, *, is_latest: bool) -> str:
    began, ended = format_time(incident.began, zone), format_time(incident.ended, zone)
    when = f"at {began}" if began == ended else f"from {began} to {ended}"
    if not incident.is_failing_routine:
        return f"This was so {when}, and is no longer: {alert.text}"
    error = alert.text.partition(": ")[2]
    ending = "works again" if is_latest else "then recovered"
    return f"{alert.project}/{alert.routine} failed {when}, and {ending}. The error was: {error}"


def _with_later_alert(notice: Notice, later: Notice | None, in_batch: set[int]) -> Notice:
    """Add the routine's latest alert to an older one that may be read after it, so that the last word is true."""
    if later is None:
        return notice
    # A message has its notices oldest first, except that possible repeats come last.
    if later.id in in_batch and (later.may_be_a_repeat or not notice.may_be_a_repeat):
        return notice
    return notice._replace(text=f"Earlier: {notice.text}\nSince then: {later.text}")
