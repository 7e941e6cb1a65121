"""Finding credentials in a job, so that they go to secrets and not into a file that is kept in git."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from apx.system.secrets import MIN_CREDENTIAL_LENGTH, MIN_REDACTED_LENGTH, REDACTED

_NAME = (
    r"(?:[\w-]{0,60}?(?:token|secret|password|passwd|passphrase|apikey|cookie|authorization)"
    r"|(?:[\w-]{0,60}[_-])?(?:key|pass|auth)|[\w-]{1,60}_pwd|sshpass)"
)
_VALUE = r"""(?:'(?P<single>[^'\n]+)'|"(?P<double>[^"\n]+)"|(?P<bare>[^\s'"&;|<>()`]+))"""
_TOKEN = r"(?P<bare>[\w.~+/=-]{8,}(?<![.]))"
_NAMED_AS_CREDENTIAL = re.compile(_NAME, re.IGNORECASE)
_NAMED_AS_PASSWORD = re.compile("pass|pwd", re.IGNORECASE)
# Each pattern's group is the credential. These are sure enough to use in prose too.
_ANYWHERE = [
    ("TOKEN", rf"\b(?:Bearer|Authorization: *(?i:basic|token|bot)) +(?=\S{{0,200}}[0-9A-Z]){_TOKEN}"),
    ("TOKEN", rf"(?i:\bx-[\w-]{{0,40}}(?:key|token)|\bapi-?key|\bprivate-token): *{_TOKEN}"),
    ("PASSWORD", r"://[^\s/:@'\"]{0,100}:(?P<bare>[^\s/'\"]{1,200})@"),
    ("TOKEN", r"(?<![0-9])(?P<bare>[0-9]{6,12}:[\w-]{30,})"),
    ("TOKEN", r"\b(?P<bare>(?:sk-|[sr]k_live_|gh[pousr]_|github_pat_|glpat-|xox[abp]-|AKIA|AIza|hf_)[\w-]{16,})"),
    ("WEBHOOK", r"(?:hooks\.slack\.com/services|discord(?:app)?\.com/api/webhooks|hc-ping\.com)/(?P<bare>[\w/-]{20,})"),
    ("", rf"(?<![\w-])(?P<name>(?i:{_NAME}))={_VALUE}"),
]
_IN_COMMANDS = [
    ("", rf"(?<![\w-])--(?P<name>(?i:{_NAME})) +(?!-){_VALUE}"),
    ("PASSWORD", rf"\b(?:mysql|mariadb)[\w-]{{0,20}} [^|;&\n]{{0,500}}?(?<= )-p{_VALUE}"),
    ("PASSWORD", rf"\b(?:sshpass -p|redis-cli [^|;&\n]{{0,200}}?(?<= )-a) *{_VALUE}"),
    ("PASSWORD", rf"\bcurl [^|;&\n]{{0,500}}?(?<= )(?:-u|--user) *(?=\S{{1,100}}:){_VALUE}"),
]
_SHELL_SYNTAX = re.compile(r"\\.|\$\(|['\")]", re.DOTALL)


class _Found(NamedTuple):
    start: int
    end: int
    name: str


@dataclass
class Credentials:
    values: dict[str, str] = field(default_factory=dict, repr=False)
    """By a provisional name, which the job's keys refer to until the secrets are stored."""

    def out_of_variable(self, name: str, value: str) -> str:
        if _NAMED_AS_CREDENTIAL.fullmatch(name) and _is_plausible(name, value):
            return self._reference(name, value)
        return self.out_of_text(value)

    def out_of_text(self, text: str) -> str:
        for start, end, name in reversed(_find(text, _ANYWHERE)):
            text = text[:start] + self._reference(name, text[start:end]) + text[end:]
        return text

    def out_of_command(self, command: str, env: dict[str, str]) -> str:
        for start, end, name in reversed(_find(command, _ANYWHERE + _IN_COMMANDS)):
            value, quote = command[start:end], _open_quote(command[:start])
            if quote != "'":
                if re.search(r"(?<!\\)(\$[\w{(]|\$$|`)", value):
                    continue  # The shell fetches this value from elsewhere.
                value = re.sub(r'\\([$`"\\])' if quote else r"\\(.)", r"\1", value)
            reference = self._reference(name, value)
            # A name of its own, since the command may set or read the usual one.
            variable = f"SECRET_{name}"
            if env.setdefault(variable, reference) != reference:
                variable += f"_{len(env) + 1}"
                env[variable] = reference
            expansion = {"'": f"'\"${variable}\"'", '"': f"${{{variable}}}", "": f'"${variable}"'}[quote]
            if quote == "'" and command[start - 1] == command[end : end + 1] == "'":
                start, end, expansion = start - 1, end + 1, f'"${variable}"'
            command = command[:start] + expansion + command[end:]
        return command

    def masked(self, text: str) -> str:
        """Return text that is only for people to read, such as a comment, without any credential."""
        for start, end, _ in reversed(_find(text, _ANYWHERE + _IN_COMMANDS)):
            text = text[:start] + REDACTED + text[end:]
        for value in self.values.values():
            if len(value) >= MIN_REDACTED_LENGTH:
                text = text.replace(value, REDACTED)
        return text

    def _reference(self, name: str, value: str) -> str:
        for provisional, known in self.values.items():
            if known == value:
                return f"secret://{provisional}"
        provisional = name.lower().replace("_", "-").strip("-")[:60]
        if self.values.setdefault(provisional, value) != value:
            provisional += f"-{len(self.values) + 1}"
            self.values[provisional] = value
        return f"secret://{provisional}"


def _find(text: str, patterns: list[tuple[str, str]]) -> list[_Found]:
    """List the credentials in order. Of two that overlap, the first is taken."""
    found: list[_Found] = []
    for each in sorted(_matches(text, patterns), key=lambda each: (each.start, -each.end)):
        if not found or each.start >= found[-1].end:
            found.append(each)
    return found


def _matches(text: str, patterns: list[tuple[str, str]]) -> Iterator[_Found]:
    for usual_name, pattern in patterns:
        for match in re.finditer(pattern, text):
            group = match.lastgroup or 0
            name = usual_name or match["name"].upper().replace("-", "_").strip("_")
            if usual_name or _is_plausible(name, match[group]):
                yield _Found(*match.span(group), name)


def _is_plausible(name: str, value: str) -> bool:
    """Tell a credential from the path of one, a variable that holds one, or a setting such as `sort --key=2`."""
    if re.match(r"(~|\.\.?|\$\{?HOME\}?)?/[\w./-]*$|\$\{?\w+\}?$|secret://", value):
        return False
    if _NAMED_AS_PASSWORD.search(name):
        return bool(value) and value.lower() not in ("true", "false", "yes", "no")
    return len(value) >= MIN_CREDENTIAL_LENGTH


def _open_quote(shell_text: str) -> str:
    """Return the quote that is open at the end of some shell text, if any is."""
    quotes = [""]
    position = 0
    while True:
        if quotes[-1] == "'":
            position = shell_text.find("'", position) + 1
            if not position:
                return "'"
            quotes[-1] = ""
        match = _SHELL_SYNTAX.search(shell_text, position)
        if not match:
            return quotes[-1]
        position = match.end()
        if match[0] == "$(":
            quotes.append("")
        elif match[0] == quotes[-1]:
            quotes[-1] = ""
        elif match[0] in ("'", '"') and not quotes[-1]:
            quotes[-1] = match[0]
        elif match[0] == ")" and not quotes[-1] and len(quotes) > 1:
            quotes.pop()
