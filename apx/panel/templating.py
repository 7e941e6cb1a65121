"""Rendering the panel's templates, and the filters that they use."""

import html
import re
from collections.abc import Callable
from datetime import datetime, tzinfo
from functools import cache
from typing import TYPE_CHECKING, Any
from urllib.parse import quote, urlencode

from jinja2 import Environment, PackageLoader, StrictUndefined, pass_context
from jinja2.runtime import Context
from markupsafe import Markup, escape

from apx import schedule
from apx.errors import Problem
from apx.ledger.runs import MAX_RECENT_RUNS
from apx.panel import assets
from apx.panel.advice import PAGE_PATHS, reword_for_browser
from apx.reconcile.loader import ROUTINES
from apx.spec.actions import ACTIONS
from apx.system.clock import HOUR, MINUTE, format_time
from apx.system.secrets import Redactor
from apx.system.text import escape_controls, one_line, pluralize
from apx.timetable.format import timing_of

if TYPE_CHECKING:
    from markdown_it import MarkdownIt


UNITS = {"m": "minute", "h": "hour", "d": "day", "w": "week"}
OUTCOME_LABELS = {
    "notified": "Told you",
    "ran": "Ran quietly",
    "skipped": "Skipped",
    "failed": "Failed",
    "missed": "Missed",
    "cancelled": "Cancelled",
    "running": "Running",
}
# What a run that made a notice is called while that notice is in one of these states.
_UNSENT_LABELS = {
    "failed": "Not delivered",
    "unknown": "May not have arrived",
    **dict.fromkeys(("held", "parked", "pending"), "Not sent yet"),
}
_RELATIVE_DAYS = {-1: "yesterday", 0: "today", 1: "tomorrow"}

_MAX_EXCERPT_LENGTH = 500
_ALLOWED_LINK = re.compile(r"(https?://|mailto:)", re.IGNORECASE)


def format_moment(moment: float, zone: tzinfo, now: float) -> str:
    local = datetime.fromtimestamp(moment, zone)
    today = datetime.fromtimestamp(now, zone).date()
    day = _RELATIVE_DAYS.get((local.date() - today).days)
    if day:
        return f"{day} {local:%H:%M}"
    return format_time(moment, zone)


def describe_schedule(text: str) -> str:
    """Describe a schedule without any abbreviation that a newcomer would have to learn."""
    if text == "manual":
        return "On request only"
    interval = re.fullmatch(r"every (\d+)([mhdw])", text)
    if interval:
        period = pluralize(int(interval[1]), UNITS[interval[2]])
        return f"Every {period.removeprefix('1 ')}"
    words = schedule.describe_schedule(text)
    return upper_first(re.sub(r"\b(mon|tue|wed|thu|fri|sat|sun)\b", lambda day: day[0].title(), words))


def format_elapsed(seconds: float) -> str:
    if seconds < MINUTE:
        return f"{max(seconds, 0):.1f} s"
    if seconds < 2 * HOUR:
        return f"{seconds / MINUTE:.0f} min"
    return f"{seconds / HOUR:.1f} h"


def format_money(dollars: float) -> str:
    if dollars >= 0.1:
        return f"${dollars:,.2f}"
    return f"${dollars:.4f}"


def upper_first(text: str) -> str:
    return text[:1].upper() + text[1:]


def render(template: str, **values: Any) -> str:
    """Render a template. The values must include `redactor`, and `zone` and `now` if it shows times."""
    return _environment().get_template(template).render(values)


def render_bare(template: str, **values: Any) -> str:
    """Render a page that shows nothing from the workspace."""
    return render(template, redactor=Redactor([]), **values)


def sanitize_text(text: str, redactor: Redactor) -> str:
    return escape_controls(redactor(text).replace("\r\n", "\n"))


def url(*segments: object, **query: object) -> str:
    """Build a path in the panel. Empty query values are left out."""
    path = "/" + "/".join(quote(str(segment), errors="replace") for segment in segments)
    parameters = {name: value for name, value in query.items() if value}
    if not parameters:
        return path
    return f"{path}?{urlencode(parameters)}"


def mend_url(project: str, problem: Problem) -> str:
    """Return the path of the page that mends a problem's file, or nothing if that is not a routine's."""
    folder, _, name = problem.file.rpartition("/")
    if folder != ROUTINES:
        return ""
    return url("mend", project, name)


def describe_outcome(outcome: str, notice_state: str | None) -> str:
    """Label a run's outcome, without saying that the owner was told before its notice has gone."""
    if outcome == "notified" and notice_state in _UNSENT_LABELS:
        return _UNSENT_LABELS[notice_state]
    return OUTCOME_LABELS[outcome]


@pass_context
def _finalize(context: Context, value: object) -> object:
    """Redact and clean each value that a template prints.

    Markup is left alone, as it is apx's own or has been through here already. So `|e` in a template marks a word of
    apx's own that must not be redacted.
    """
    if isinstance(value, str) and not isinstance(value, Markup):
        return sanitize_text(value, context["redactor"])
    return "" if value is None else value


def _redacting_filter(transform: Callable[..., object]) -> Callable[..., object]:
    """Make a filter that redacts its text first, because a secret that was cut or escaped would not be recognised."""

    @pass_context
    def apply(context: Context, text: str, *arguments: object) -> object:
        return transform(sanitize_text(text, context["redactor"]), *arguments)

    return apply


def _render_message(text: str) -> Markup:
    """Render one of apx's own messages as HTML, with what is in backticks as code and pages as links."""
    rendered = re.sub(r"`([^`\n]+)`", r"<code>\1</code>", html.escape(reword_for_browser(text)))
    for name, path in PAGE_PATHS.items():
        rendered = rendered.replace(name, f'<a href="{path}">{name}</a>')
    return Markup(rendered)


def _strip_markdown(text: str) -> str:
    """Return the start of a Markdown text as plain words, for a list."""
    from apx.notices.format.markdown import from_markdown

    return from_markdown(text[:_MAX_EXCERPT_LENGTH]).text


@cache
def _markdown_parser() -> "MarkdownIt":
    from markdown_it import MarkdownIt

    class Parser(MarkdownIt):
        def validateLink(self, url: str) -> bool:  # noqa: N802
            return bool(_ALLOWED_LINK.match(url))

    parser = Parser("commonmark", {"html": False, "breaks": True})
    return parser.enable(["strikethrough", "table"]).disable(["image", "reference"])


def _render_markdown(text: str) -> Markup:
    """Render Markdown as HTML."""
    rendered = _markdown_parser().render(text)
    # A table's alignment comes as an inline style, which the content security policy would refuse.
    return Markup(re.sub(r'(<t[hd]) style="text-align:(\w+)"', r'\1 class="\2"', rendered))


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=PackageLoader("apx.panel"),
        autoescape=True,
        finalize=_finalize,
        undefined=StrictUndefined,
        auto_reload=False,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.globals.update(
        url=lambda *segments, **query: escape(url(*segments, **query)),
        mend_url=lambda project, problem: escape(mend_url(project, problem)),
        describe_outcome=describe_outcome,
        pluralize=pluralize,
        pairs=lambda names: [(name, name) for name in names],
        STATIC=escape(assets.URL),
        ACTIONS=ACTIONS,
        OUTCOMES=OUTCOME_LABELS,
        BARS=MAX_RECENT_RUNS,
    )
    environment.filters.update(
        moment=pass_context(lambda context, moment: format_moment(moment, context["zone"], context["now"])),
        clock=pass_context(lambda context, moment: f"{datetime.fromtimestamp(moment, context['zone']):%H:%M}"),
        number="{:,}".format,
        describe_schedule=describe_schedule,
        timing_of=timing_of,
        elapsed=format_elapsed,
        money=format_money,
        upper_first=_redacting_filter(upper_first),
        redact=_redacting_filter(str),
        one_line=_redacting_filter(one_line),
        format_message=_redacting_filter(_render_message),
        strip_markdown=_redacting_filter(_strip_markdown),
        markdown=_redacting_filter(_render_markdown),
    )
    return environment
