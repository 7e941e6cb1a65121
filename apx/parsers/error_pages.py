"""Recognizing errors, maintenance notices and checks for robots that are served as ordinary pages."""

import re

from selectolax.lexbor import LexborHTMLParser

from apx.errors import ApxError
from apx.parsers.limits import MAX_ERROR_PAGE_LENGTH
from apx.parsers.markup import title_of
from apx.system.text import one_line

_STATUS = r"(40[0-9]|429|5[0-2][0-9])"
_ERROR = "(error|erreur|errore|erro|fehler|fout|błąd|chyba|hata|ошибка|错误|エラー|오류)"
_ERROR_TITLE = re.compile(
    rf"""^(http\ )?({_ERROR}\ ?)?{_STATUS}\s*($|[-–:|]|{_ERROR}) | ^{_ERROR}\s*($|[-–:|]) | \bnot\ found\b
    | \bforbidden\b | \baccess\ denied\b | \b(server|database|application)\ error\b | \bbad\ gateway\b
    | \b(service|temporarily)\ unavailable\b | \bgateway\ time-?out\b | \btoo\ many\ requests\b
    | (^|\b(under|for|site|en)\ )(maintenance|mantenimiento)(\ mode)?\s*($|[-:|]) | \bbe\ (right\ back|back\ soon)\b
    | ^just\ a\ moment | ^attention\ required | \bsomething\ went\ wrong\b
    | \bseite\ nicht\ gefunden | \bpágina\ n(o|ão)\ encontrada | \bpage\ (introuvable|non\ trouvée)
    | \bpagina\ (non\ trovata|niet\ gevonden) | ^wartungs(arbeiten|modus)""",
    re.IGNORECASE | re.VERBOSE,
)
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
    if len(text) > MAX_ERROR_PAGE_LENGTH:
        return
    title = title_of(document)
    for kind, selector in _MARKUP.items():
        if document.css_first(selector):
            raise _refusal(kind, title or text)
    heading = document.css_first("h1")
    for name in (title, heading.text() if heading else ""):
        if _ERROR_TITLE.search(one_line(name)):
            raise _refusal("an error page", name)


def _refusal(kind: str, name: str) -> ApxError:
    if name:
        kind += f", “{one_line(name)}”"
    return ApxError(f"The server sent {kind}. If it is the one to watch, set `select: body`.")
