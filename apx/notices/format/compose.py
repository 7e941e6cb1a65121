"""Pure functions that put notices together into one message."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import tzinfo
from typing import NamedTuple

from apx.ledger.notices import PROPOSAL_MARK, Kind, Notice, Role, State
from apx.notices.format.parts import File
from apx.notices.format.rich_text import ChatButton, RichText, Span, joined, styled
from apx.system.clock import format_time
from apx.system.home import HOME_PROJECT
from apx.system.text import one_line

REPEAT_MARK = "possibly repeated"
DELAY_MARK = "delayed"


class Extras(NamedTuple):
    """What goes with a notice besides its text."""

    stands_alone: bool
    """Whether it gets a message of its own, whole."""
    buttons: Sequence[ChatButton]
    files: Sequence[File]
    footer: str = ""


@dataclass(frozen=True)
class Batch:
    """The notices that go to a channel in one message."""

    notices: Sequence[Notice]
    channel: str
    zone: tzinfo
    reaches_cap: int | None = None
    """The daily cap, if this is the message that reaches it."""
    panel_url: str | None = None
    extras: Mapping[int, Extras] = field(default_factory=dict)
    """What goes with each notice besides its text, by the notice's id."""


def compose(batch: Batch) -> RichText:
    """Lay out a message. Each notice gets a heading, unless it is the only one and there is nothing to remark."""
    groups = group_duplicates(batch.notices)
    return _message(batch, [_section(group, format_body(group[-1]), batch) for group in groups])


def compose_digest(batch: Batch, groups: Sequence[Sequence[Notice]], length: int, footer: str) -> RichText:
    """Lay out the first `length` characters of the last notice in each group, and count the notices left out."""
    sections = []
    for group in groups:
        excerpt = group[-1]._replace(text=_first_lines(group[-1].text, length))
        sections.append(_section(group, format_body(excerpt), batch))
    left_out = len(batch.notices) - sum(map(len, groups))
    if left_out:
        footer = f"And {left_out:,} more. {footer}"
    return _message(batch, [*sections, styled(footer, "italic")])


def full_text(batch: Batch) -> str:
    """Return every notice as it was written, under its heading."""
    groups = group_duplicates(batch.notices)
    return "\n\n".join(f"{_heading(group, batch).text}\n{group[-1].text}" for group in groups) + "\n"


def format_body(notice: Notice) -> RichText:
    if notice.markdown:
        from apx.notices.format.markdown import from_markdown

        body = from_markdown(notice.text)
    else:
        body = RichText(notice.text if notice.text.strip() else "(empty)")
    if notice.role == Role.PROPOSAL:
        return body
    text = body.text.replace(PROPOSAL_MARK, "\N{BULLET}")
    # A model's response is always Markdown, so this is apx's account of how a press ended.
    if notice.role == Role.RESPONSE and not notice.markdown and notice.text.startswith(PROPOSAL_MARK):
        text = PROPOSAL_MARK + text[1:]
    return replace(body, text=text)


def group_duplicates(notices: Iterable[Notice]) -> list[list[Notice]]:
    """Group a routine's consecutive identical notices, to be shown once with a count. Resent ones come last."""
    groups: list[list[Notice]] = []
    latest: dict[object, list[Notice]] = {}
    for notice in sorted(notices, key=lambda notice: notice.may_be_a_repeat):
        source = notice.project, notice.routine, notice.channel, notice.may_be_a_repeat
        if source not in latest or latest[source][-1].text != notice.text:
            latest[source] = []
            groups.append(latest[source])
        latest[source].append(notice)
    return groups


def group_by_routine(notices: Iterable[Notice]) -> list[list[Notice]]:
    """Group the notices of each routine. Alerts come first, and apart from what the routine itself said."""
    groups: dict[object, list[Notice]] = {}
    for notice in sorted(notices, key=lambda notice: notice.kind != Kind.ALERT):
        groups.setdefault((notice.project, notice.routine, notice.kind), []).append(notice)
    return list(groups.values())


def _message(batch: Batch, sections: list[RichText]) -> RichText:
    if batch.reaches_cap:
        footer = f"This reaches the daily cap of {batch.reaches_cap}. More notices will wait until tomorrow."
        sections = [*sections, styled(footer, "italic")]
    names = dict.fromkeys(notice.routine_name or "alert" for notice in batch.notices)
    return joined(sections, "\n\n", f"apx: {one_line(', '.join(names))}")


def _section(group: Sequence[Notice], body: RichText, batch: Batch) -> RichText:
    run_id = group[-1].run_id
    if batch.panel_url and run_id:
        body = joined([body, _link(f"{batch.panel_url}/runs/{run_id}")], "\n")
    if len(batch.notices) == 1 and not _remarks(group, batch.channel):
        return body
    return joined([_heading(group, batch), body], "\n")


def _link(url: str) -> RichText:
    from apx.notices.format.markdown import WEB_URL

    # Telegram refuses a whole message for a link to a name with no dot in it.
    if not WEB_URL.fullmatch(url):
        return RichText(url)
    return RichText(url, (Span(0, len(url), "link", url),))


def _first_lines(text: str, length: int) -> str:
    """Return at most `length` characters of a text, cut at the end of a line if that keeps half of them."""
    text = text.strip()
    if len(text) <= length:
        return text
    line_end = text.rfind("\n", length // 2, length)
    if line_end >= 0:
        return text[:line_end].rstrip() + "\n…"
    return text[:length] + "…"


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
    if any(notice.text != last.text for notice in group):
        remarks.append(f"the latest of {len(group):,}")
    elif len(group) > 1:
        remarks.append(f"{len(group):,} times")
    if last.may_be_a_repeat:
        remarks.append(REPEAT_MARK)
    elif last.state == State.FAILED:
        remarks.append(DELAY_MARK)
    if last.channel not in (None, channel):
        remarks.append(f"meant for `{last.channel}`, which is not in the config")
    return remarks
