"""Templates. Whatever text one prints is masked, has its control characters made visible, and is escaped."""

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

_LINK = re.compile(r"(https?://|mailto:)", re.IGNORECASE)


def render(template: str, **values: Any) -> str:
    """Among the values are `mask`, `zone` and `now`."""
    return _environment().get_template(template).render(values)


def render_bare(template: str, **values: Any) -> str:
    """For a page that shows nothing from the workspace."""
    return render(template, mask=Mask([]), **values)


def fit_to_show(text: str, mask: Mask) -> str:
    return visible(mask(text).replace("\r\n", "\n"))


def url(*segments: object, **query: object) -> str:
    """A path in the panel. Empty query values are left out."""
    asked = urlencode({name: value for name, value in query.items() if value}) if query else ""
    return "/" + "/".join(quote(str(segment), errors="replace") for segment in segments) + (asked and f"?{asked}")


@pass_context
def _finalize(context: Context, value: object) -> object:
    """Markup is ours or has been through here. So `|e` in a template marks a word of ours that masking must spare."""
    if isinstance(value, str) and not isinstance(value, Markup):
        return fit_to_show(value, context["mask"])
    return "" if value is None else value


def _masked(shape: Callable[..., object]) -> Callable[..., object]:
    """Masking comes first: a secret that has been cut or escaped would no longer be known."""
    return pass_context(lambda context, text, *more: shape(fit_to_show(text, context["mask"]), *more))


def _sentence(text: str) -> Markup:
    """One of apx's own messages, whose backticks mark code."""
    return Markup(re.sub(r"`([^`\n]+)`", r"<code>\1</code>", html.escape(text)))


@cache
def _markdown() -> "MarkdownIt":
    from markdown_it import MarkdownIt

    class Parser(MarkdownIt):
        def validateLink(self, url: str) -> bool:  # noqa: N802
            return bool(_LINK.match(url))

    parser = Parser("commonmark", {"html": False, "breaks": True})
    return parser.enable(["strikethrough", "table"]).disable(["image", "reference"])


def _prose(text: str) -> Markup:
    """A table's alignment is an inline style, which the security policy would refuse."""
    return Markup(re.sub(r'(<t[hd]) style="text-align:(\w+)"', r'\1 class="\2"', _markdown().render(text)))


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
        upper_first=_masked(wording.upper_first),
        masked=_masked(str),
        line=_masked(one_line),
        sentence=_masked(_sentence),
        prose=_masked(_prose),
    )
    return environment
