"""Pure functions that put notices together into one message."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import tzinfo

from apx.ledger.notices import Notice, State
from apx.notices.format.rich_text import RichText, joined, styled
from apx.system.clock import format_time
from apx.system.home import HOME_PROJECT
from apx.system.text import one_line

REPEAT_MARK = "possibly repeated"


@dataclass(frozen=True)
class Batch:
    """The notices that go to a channel in one message."""

    notices: Sequence[Notice]
    channel: str
    zone: tzinfo
    reaches_cap: int | None = None
    """The daily cap, if this is the message that reaches it."""


def compose(batch: Batch) -> RichText:
    """Lay out a message. Each notice gets a heading, unless it is the only one and there is nothing to remark."""
    groups = _group_duplicates(batch.notices)
    is_alone = len(batch.notices) == 1 and not _remarks(groups[0], batch.channel)
    sections = []
    for group in groups:
        section = format_body(group[-1])
        if not is_alone:
            section = joined([_heading(group, batch), section], "\n")
        sections.append(section)
    if batch.reaches_cap:
        footer = f"This reaches the daily cap of {batch.reaches_cap}. More notices will wait until tomorrow."
        sections.append(styled(footer, "italic"))
    names = [group[0].routine_name or "alert" for group in groups]
    subject = one_line(", ".join(dict.fromkeys(names)))
    return joined(sections, "\n\n", f"apx: {subject}")


def format_body(notice: Notice) -> RichText:
    if not notice.markdown:
        return RichText(notice.text if notice.text.strip() else "(empty)")
    from apx.notices.format.markdown import from_markdown

    return from_markdown(notice.text)


def _group_duplicates(notices: Iterable[Notice]) -> list[list[Notice]]:
    """Group a routine's consecutive identical notices, to be shown once with a count. Resent ones come last."""
    groups: list[list[Notice]] = []
    latest: dict[object, list[Notice]] = {}
    for notice in sorted(notices, key=_may_be_a_repeat):
        source = notice.project, notice.routine, notice.channel, _may_be_a_repeat(notice)
        if source not in latest or latest[source][-1].text != notice.text:
            latest[source] = []
            groups.append(latest[source])
        latest[source].append(notice)
    return groups


def _heading(group: Sequence[Notice], batch: Batch) -> RichText:
    last = group[-1]
    details = []
    # Several projects may each have a `backup`.
    if last.project and last.project != HOME_PROJECT:
        details.append(last.project)
    details.append(format_time(last.made, batch.zone))
    details.extend(_remarks(group, batch.channel))
    title = styled(one_line(last.routine_name or "apx"), "bold")
    return joined([title, *map(RichText, details)], " · ")


def _remarks(group: Sequence[Notice], channel: str) -> list[str]:
    last = group[-1]
    remarks = []
    if len(group) > 1:
        remarks.append(f"{len(group):,} times")
    if _may_be_a_repeat(last):
        remarks.append(REPEAT_MARK)
    if last.channel not in (None, channel):
        remarks.append(f"meant for `{last.channel}`, which is not in the config")
    return remarks


def _may_be_a_repeat(notice: Notice) -> bool:
    return bool(notice.repeated) or notice.state in (State.FAILED, State.UNKNOWN)
