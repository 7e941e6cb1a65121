"""Recognizing errors, maintenance notices and checks for robots that are served as ordinary pages."""

from selectolax.lexbor import LexborHTMLParser

from apx.errors import ApxError
from apx.parsers.error_titles import is_error_title
from apx.parsers.limits import MAX_ERROR_PAGE_LENGTH
from apx.parsers.markup import text_of, title_of
from apx.system.text import one_line

# The markup of these pages is the same in every language. A widget that ordinary forms embed is no sign of one.
_MARKUP = {
    "a check for robots": (
        '#challenge-form, #challenge-error-text, script[src*="/orchestrate/chl_page"], #anubis_challenge, #px-captcha, '
        'script[src*="captcha-delivery.com"], iframe[src*="_Incapsula_Resource"], form[action*="validateCaptcha"]'
    ),
    "an error page": "#cf-error-details, body#error-page, body.error404",
}


def require_ordinary_page(document: LexborHTMLParser, text: str) -> None:
    """Raise ApxError if a page, which has this text, stands in for the one that was asked for."""
    title = title_of(document)
    is_short = len(text) <= MAX_ERROR_PAGE_LENGTH
    for kind, selector in _MARKUP.items():
        if is_short and document.css_first(selector):
            raise _refusal(kind, title or text)
    # A site's menus make even its error page long.
    main = document.css_first("main, [role=main]")
    headings = []
    if main and len(text_of(main)) <= MAX_ERROR_PAGE_LENGTH:
        headings.append(main.css_first("h1"))
    if is_short:
        headings.append(document.css_first("h1"))
    if headings:
        for name in (title, *(heading.text() for heading in headings if heading)):
            if is_error_title(name):
                raise _refusal("an error page", name)


def _refusal(kind: str, name: str) -> ApxError:
    if name:
        kind += f", “{one_line(name)}”"
    return ApxError(f"The server sent {kind}. If it is the one to watch, set `select: body`.")
