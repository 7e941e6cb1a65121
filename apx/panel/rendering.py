"""Template rendering. Printed text has its secrets redacted and its control characters made visible, and is escaped."""

import html
import re
from collections.abc import Callable
from datetime import datetime
from functools import cache
from typing import TYPE_CHECKING, Any
from urllib.parse import quote, urlencode

from jinja2 import Environment, PackageLoader, StrictUndefined, pass_context
from jinja2.runtime import Context
from markupsafe import Markup, escape

from apx.ledger.routines import BARS
from apx.panel import wording
from apx.system.secrets import Mask
from apx.system.text import counted, one_line, visible

if TYPE_CHECKING:
    from markdown_it import MarkdownIt

_ALLOWED_LINK = re.compile(r"(https?://|mailto:)", re.IGNORECASE)


def render(template: str, **values: Any) -> str:
    """Render a template. The values must include `mask`, and `zone` and `now` if it shows times."""
    return _environment().get_template(template).render(values)


def render_bare(template: str, **values: Any) -> str:
    """Render a page that shows nothing from the workspace."""
    return render(template, mask=Mask([]), **values)


def fit_to_show(text: str, mask: Mask) -> str:
    return visible(mask(text).replace("\r\n", "\n"))


def url(*segments: object, **query: object) -> str:
    """Build a path in the panel. Empty query values are left out."""
    path = "/" + "/".join(quote(str(segment), errors="replace") for segment in segments)
    parameters = {name: value for name, value in query.items() if value}
    if not parameters:
        return path
    return f"{path}?{urlencode(parameters)}"


@pass_context
def _finalize(context: Context, value: object) -> object:
    """Redact and clean each value that a template prints.

    Markup is left alone, as it is apx's own or has been through here already. So `|e` in a template marks a word of
    apx's own that must not be redacted.
    """
    if isinstance(value, str) and not isinstance(value, Markup):
        return fit_to_show(value, context["mask"])
    return "" if value is None else value


def _redacting_filter(transform: Callable[..., object]) -> Callable[..., object]:
    """Make a filter that redacts its text first, because a secret that was cut or escaped would not be recognised."""

    @pass_context
    def apply(context: Context, text: str, *arguments: object) -> object:
        return transform(fit_to_show(text, context["mask"]), *arguments)

    return apply


def _render_message(text: str) -> Markup:
    """Render one of apx's own messages as HTML, with what is in backticks as code."""
    return Markup(re.sub(r"`([^`\n]+)`", r"<code>\1</code>", html.escape(text)))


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
        counted=counted,
        pairs=lambda names: [(name, name) for name in names],
        ACTIONS=wording.ACTIONS,
        OUTCOMES=wording.OUTCOMES,
        BARS=BARS,
    )
    environment.filters.update(
        when=pass_context(lambda context, moment: wording.when(moment, context["zone"], context["now"])),
        clock=pass_context(lambda context, moment: f"{datetime.fromtimestamp(moment, context['zone']):%H:%M}"),
        number="{:,}".format,
        pace=wording.pace,
        lasted=wording.lasted,
        money=wording.money,
        upper_first=_redacting_filter(wording.upper_first),
        masked=_redacting_filter(str),
        line=_redacting_filter(one_line),
        sentence=_redacting_filter(_render_message),
        prose=_redacting_filter(_render_markdown),
    )
    return environment
