"""Recognizing a credential that is typed into a text, by its name or its shape, with no secrets to compare it with."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from apx.system.secrets import MIN_CREDENTIAL_LENGTH, REDACTED

_NAME = (
    r"(?:[\w-]{0,60}?(?:token|secret|password|passwd|passphrase|apikey|cookie|authorization)"
    r"|(?:[\w-]{0,60}[_-])?(?:key|pass|auth)|[\w-]{1,60}_pwd|sshpass)"
)
_VALUE = r"""(?:'(?P<single>[^'\n]+)'|"(?P<double>[^"\n]+)"|(?P<bare>[^\s'"&;|<>()`]+))"""
_TOKEN = r"(?P<bare>[\w.~+/=-]{8,}(?<![.]))"
NAMED_AS_CREDENTIAL = re.compile(_NAME, re.IGNORECASE)
_NAMED_AS_PASSWORD = re.compile("pass|pwd", re.IGNORECASE)
# Each pattern's group is the credential. These are sure enough to use in prose too.
ANYWHERE = [
    ("TOKEN", rf"\b(?:Bearer|Authorization: *(?i:basic|token|bot)) +(?=\S{{0,200}}[0-9A-Z]){_TOKEN}"),
    ("TOKEN", rf"(?i:\bx-[\w-]{{0,40}}(?:key|token)|\bapi-?key|\bprivate-token): *{_TOKEN}"),
    ("PASSWORD", r"://[^\s/:@'\"]{0,100}:(?P<bare>[^\s/'\"]{1,200})@"),
    ("TOKEN", r"(?<![0-9])(?P<bare>[0-9]{6,12}:[\w-]{30,})"),
    ("TOKEN", r"\b(?P<bare>(?:sk-|[sr]k_live_|gh[pousr]_|github_pat_|glpat-|xox[abp]-|AKIA|AIza|hf_)[\w-]{16,})"),
    ("WEBHOOK", r"(?:hooks\.slack\.com/services|discord(?:app)?\.com/api/webhooks|hc-ping\.com)/(?P<bare>[\w/-]{20,})"),
    ("", rf"(?<![\w-])(?P<name>(?i:{_NAME}))={_VALUE}"),
]
IN_COMMANDS = [
    ("", rf"(?<![\w-])--(?P<name>(?i:{_NAME})) +(?!-){_VALUE}"),
    ("PASSWORD", rf"\b(?:mysql|mariadb)[\w-]{{0,20}} [^|;&\n]{{0,500}}?(?<= )-p{_VALUE}"),
    ("PASSWORD", rf"\b(?:sshpass -p|redis-cli [^|;&\n]{{0,200}}?(?<= )-a) *{_VALUE}"),
    ("PASSWORD", rf"\bcurl [^|;&\n]{{0,500}}?(?<= )(?:-u|--user) *(?=\S{{1,100}}:){_VALUE}"),
]
_IN_JSON_ARGUMENTS = [("", rf'"--(?P<name>(?i:{_NAME}))", "(?P<double>[^"\n]+)"')]
_MAY_BE_CODE = re.compile(r"[\s`;|&<>()\[\]{}]|^[A-Za-z]*[_.][A-Za-z_.]*,?$")


class Found(NamedTuple):
    start: int
    end: int
    name: str


def mask_for_review(text: str) -> str:
    """Mask the credentials in a text that others will review. What may be code stays, since they must see it."""
    for start, end, _ in reversed(find_credentials(text, ANYWHERE + IN_COMMANDS + _IN_JSON_ARGUMENTS)):
        if not _MAY_BE_CODE.search(text[start:end]):
            text = text[:start] + REDACTED + text[end:]
    return text


def find_credentials(text: str, patterns: list[tuple[str, str]]) -> list[Found]:
    """List the credentials in order. Of two that overlap, the first is taken."""
    found: list[Found] = []
    for each in sorted(_matches(text, patterns), key=lambda each: (each.start, -each.end)):
        if not found or each.start >= found[-1].end:
            found.append(each)
    return found


def _matches(text: str, patterns: list[tuple[str, str]]) -> Iterator[Found]:
    for usual_name, pattern in patterns:
        for match in re.finditer(pattern, text):
            group = match.lastgroup or 0
            name = usual_name or match["name"].upper().replace("-", "_").strip("_")
            if usual_name or is_plausible(name, match[group]):
                yield Found(*match.span(group), name)


def is_plausible(name: str, value: str) -> bool:
    """Tell a credential from the path of one, a variable that holds one, or a setting such as `sort --key=2`."""
    if re.match(r"(~|\.\.?|\$\{?HOME\}?)?/[\w./-]*$|\$\{?\w+\}?$|secret://", value):
        return False
    if _NAMED_AS_PASSWORD.search(name):
        return bool(value) and value.lower() not in ("true", "false", "yes", "no")
    return len(value) >= MIN_CREDENTIAL_LENGTH
