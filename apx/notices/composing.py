"""Putting notices into one message. Pure."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import tzinfo

from apx.ledger.notices import Notice, State
from apx.notices.formatted import Formatted, joined, styled
from apx.system.clock import friendly
from apx.system.home import HOME_PROJECT
from apx.system.text import one_line

REPEAT_MARK = "possibly repeated"


@dataclass(frozen=True)
class Contents:
    notices: Sequence[Notice]
    channel: str
    zone: tzinfo
    reaches_cap: int | None = None
    """The daily cap, if this is the message that reaches it."""


def compose(contents: Contents) -> Formatted:
    """A lone notice goes as it is. In company, or when there is something to remark, each gets a heading."""
    groups = _alike(contents.notices)
    is_alone = len(contents.notices) == 1 and not _remarks(groups[0], contents.channel)
    sections = [
        body_of(group[-1]) if is_alone else joined([_heading(group, contents), body_of(group[-1])], "\n")
        for group in groups
    ]
    if contents.reaches_cap:
        words = f"This reaches the daily cap of {contents.reaches_cap}. More notices will wait until tomorrow."
        sections.append(styled(words, "italic"))
    subject = one_line(", ".join(dict.fromkeys(group[0].routine_name or "alert" for group in groups)))
    return joined(sections, "\n\n", f"apx: {subject}")


def body_of(notice: Notice) -> Formatted:
    if not notice.markdown:
        return Formatted(notice.text if notice.text.strip() else "(empty)")
    from apx.notices.markdown import from_markdown

    return from_markdown(notice.text)


def _alike(notices: Iterable[Notice]) -> list[list[Notice]]:
    """A routine that says the same thing several times running is heard once, with the count. New ones come first."""
    groups: list[list[Notice]] = []
    latest: dict[object, list[Notice]] = {}
    for notice in sorted(notices, key=_may_be_a_repeat):
        source = notice.project, notice.routine, notice.channel, _may_be_a_repeat(notice)
        if source not in latest or latest[source][-1].text != notice.text:
            latest[source] = []
            groups.append(latest[source])
        latest[source].append(notice)
    return groups


def _heading(group: Sequence[Notice], contents: Contents) -> Formatted:
    last = group[-1]
    # Several projects may each have a `backup`.
    project = [last.project] if last.project and last.project != HOME_PROJECT else []
    details = [*project, friendly(last.made, contents.zone), *_remarks(group, contents.channel)]
    return joined([styled(one_line(last.routine_name or "apx"), "bold"), *map(Formatted, details)], " · ")


def _remarks(group: Sequence[Notice], channel: str) -> list[str]:
    last = group[-1]
    remarks = {
        f"{len(group):,} times": len(group) > 1,
        REPEAT_MARK: _may_be_a_repeat(last),
        f"meant for `{last.channel}`, which is not in the config": last.channel not in (None, channel),
    }
    return [remark for remark, applies in remarks.items() if applies]


def _may_be_a_repeat(notice: Notice) -> bool:
    return bool(notice.repeated) or notice.state in (State.FAILED, State.UNKNOWN)
