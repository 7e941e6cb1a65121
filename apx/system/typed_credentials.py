"""Recognizing a credential that is typed into a text, by its name or its shape, with no secrets to compare it with."""

import re
from collections.abc import Callable, Iterator
from itertools import groupby
from typing import NamedTuple

from apx.system.secrets import MIN_CREDENTIAL_LENGTH, NOT_BASE64, REDACTED, is_distinctive

# Data has fields such as `issue_key` and `pass` too, so there only these names count.
_SURE_NAME = r"[\w-]{0,60}?(?:token|secret|password|passwd|passphrase|(?:api|access|secret|private|auth)[_-]?key)"
_NAME = (
    rf"(?:{_SURE_NAME}|[\w-]{{0,60}}?(?:cookie|authorization|(?:db|sql|ftp|smtp|mail|ssh|user|admin|root)(?:pass|pw))"
    r"|(?:[\w-]{0,60}[_-])?(?:key|pass|auth|pw)|[\w-]{1,60}_(?:pwd|pat))"
)
_VALUE = r"""(?:'(?P<single>[^'\n]+)'|"(?P<double>[^"\n]+)"|(?P<bare>[^\s'"&;|<>()`]+))"""
_TOKEN = r"(?P<bare>[\w.~+/=-]{8,}(?<![.]))"
_OPTIONS = r" (?:[^|;&\n]{0,500}? )??"
# Whoever knows the rest of one of these addresses can post to it, or read from it.
_HOOK = (
    r"hooks\.slack\.com/(?:services|triggers)/|discord(?:app)?\.com/api/webhooks/|hooks\.zapier\.com/hooks/catch/"
    r"|hc-ping\.com/|nosnch\.in/|cronitor\.link/|api\.day\.app/|sync\.afraid\.org/u/|/with/key/"
    r"|/api/(?:push|webhook|v1/heartbeat)/|(?<![\w-])ntfy\.sh/|://ntfy\.[\w.:-]{1,100}/"
)
_SETTING_NAME = rf"(?i)(?:key|(?<![\w-]){_NAME})$"
_PASSWORD_NAME = r"(?i)pass|pw"
# A switch that takes no value, or a key that opens nothing.
_HARMLESS_NAME = (
    r"(?i)(?:no|ask|skip|prompt|one|two)[_-]pass[a-z]*"
    r"|(?:sort|foreign|partition|public)[_-]?key|(?:mon|tur|hot)key"
)
_PATH_OR_VARIABLE = r"(?:~|\.\.?|\$\{?HOME\}?)?/[\w./-]*|id_(?:rsa|ecdsa|ed25519)|\$\{?\w+\}?|secret://.*"
_ADDRESS = (
    r"[+-]?(?:[0-9][ .:-]?){1,17}"  # A chat's id, a phone's number or an IP address.
    r"|(?:[\w.+-]+[@/])*[A-Za-z0-9_-]+(?:\.[a-z0-9-]+)*\.[a-z]{2,}(?::[0-9]+)?"  # A host, a mailbox or a file.
    r"|[a-z][a-z0-9+]*://\S+|localhost:[0-9]+"
)
# Each pattern's group is the credential. These are sure enough to use in prose too.
IN_PROSE = [
    ("TOKEN", rf"\b(?:Bearer|Authorization: *(?i:basic|token|bot)) +(?=\S{{0,200}}[0-9A-Z]){_TOKEN}"),
    ("TOKEN", rf"(?i:\bx-[\w-]{{0,40}}(?:key|token)|\bapi-?key|\bprivate-token): *{_TOKEN}"),
    ("PASSWORD", r"://[^\s/:@'\"]{0,100}:(?P<bare>[^\s/'\"]{1,200})@"),
    ("TOKEN", r"(?<![0-9])(?P<bare>[0-9]{6,12}:[\w-]{30,})"),
    ("TOKEN", r"\b(?P<bare>(?:sk-|[sr]k_live_|gh[pousr]_|github_pat_|glpat-|xox[abp]-|AKIA|AIza|hf_)[\w-]{16,})"),
    ("TOKEN", r"(?<![\w-])(?P<bare>eyJ[\w-]{8,}+\.eyJ[\w-]{8,}+\.[\w-]{16,})"),
    ("TOKEN", r"https?://(?P<bare>[\w-]{20,200})@"),
    ("COOKIE", r"\b(?i:cookie): *(?P<bare>[\w.-]{1,100}=[^\n'\"]{6,})"),
    # A topic such as `backups` is taken with its host, since the word alone would be masked in every text.
    ("WEBHOOK", r"(?:://|(?<![\w.-])(?=ntfy\.sh/))(?P<bare>ntfy\.[\w.:-]{1,100}/[a-z]{4,15})(?![\w-])"),
    ("WEBHOOK", rf"(?:{_HOOK})(?P<bare>[\w-]{{4,}}(?:/(?!(?:start|fail|log|json)\b)[\w-]+){{0,3}})"),
    ("", rf"""(?P<quote>["'])(?P<name>(?i:{_SURE_NAME}))(?P=quote): *(?=["']){_VALUE}"""),
    ("", rf"(?<![\w-])(?P<name>(?i:{_SURE_NAME})): +(?=[^\s'\"]{{6}})(?=\S{{0,200}}[0-9]){_VALUE}"),
    ("", rf"(?<![\w-])(?P<name>(?i:{_NAME}))={_VALUE}"),
]
_IN_COMMANDS = [
    *IN_PROSE,
    ("", rf"(?<![\w-])--?(?P<name>(?i:{_NAME})) +(?!-|file:|env:|fd:|stdin\b)(?:pass:)?{_VALUE}"),
    ("PASSWORD", rf"\b(?:(?:mysql|mariadb)[\w-]{{0,20}}|7z[arz]?|(?:un)?rar){_OPTIONS}-h?p{_VALUE}"),
    ("PASSWORD", rf"\b(?:mongo[a-z]{{0,10}}|(?:docker|podman) login){_OPTIONS}-p +(?![0-9]+:){_VALUE}"),
    ("PASSWORD", rf"\b(?:mosquitto_[ps]ub|ipmitool|sqlcmd|(?:un)?zip){_OPTIONS}-P *{_VALUE}"),
    ("PASSWORD", rf"\b(?:sshpass -p|redis-cli{_OPTIONS}-a|openssl{_OPTIONS}-k |ldap[a-z]+{_OPTIONS}-w) *{_VALUE}"),
    ("PASSWORD", rf"\bcurl{_OPTIONS}(?:-[fsSLkv]{{0,6}}u|--user=?) *(?=\S{{1,100}}:){_VALUE}"),
    ("PASSWORD", rf"\b(?:lftp{_OPTIONS}-u|smbclient{_OPTIONS}-U) *(?=\S{{1,100}}[,%]){_VALUE}"),
    ("PASSWORD", rf"\bpass:{_VALUE}"),
    ("PASSWORD", rf"\becho (?:-n )?{_VALUE} *\| *(?:sudo -S|[^|;&\n]{{0,200}}--pass(?:word-stdin|phrase-fd))"),
    ("WEBHOOK", r"\bntfy (?:publish|pub|send) +(?P<bare>\w[\w-]{3,})(?!\S)"),
]
_IN_JSON_ARGUMENTS = [("", rf'"--(?P<name>(?i:{_NAME}))", "(?P<double>[^"\n]+)"')]
_MAX_ADDRESS_LENGTH = 200
_UUID = re.compile(r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}", re.IGNORECASE)
_WORD = re.compile(r"[^\s'\"`;|&<>()]+")
_BASE64 = re.compile(r"[A-Za-z0-9+/]{32,}={0,2}")
# A file, a disk or an image has a name that looks random and is no secret.
_NAMES_A_THING = re.compile(r"(?:[\w-]+=)?(?:[~./]|\$\{?\w+\}?/)|(?:PART)?UUID=|.*sha(?:256|512):")
_MAY_BE_CODE = re.compile(r"[\s`;|&<>()\[\]{}]|^[A-Za-z]*[_.][A-Za-z_.]*,?$")


class Found(NamedTuple):
    start: int
    end: int
    name: str


def mask_for_review(text: str) -> str:
    """Mask the credentials in a text that others will review. What may be code stays, since they must see it."""
    found = find_credentials(text, _IN_COMMANDS + _IN_JSON_ARGUMENTS)
    return replace_found(text, [each for each in found if not _MAY_BE_CODE.search(text[each.start : each.end])])


def replace_found(text: str, found: list[Found], replacement: Callable[[str, str], str] | None = None) -> str:
    """Replace each credential by what `replacement` makes of its name and its value, or else mask it."""
    for start, end, name in reversed(found):
        text = text[:start] + (replacement(name, text[start:end]) if replacement else REDACTED) + text[end:]
    return text


def find_credentials(
    text: str, patterns: list[tuple[str, str]] = _IN_COMMANDS, *, random_too: bool = False
) -> list[Found]:
    """List the credentials in order. Of two that overlap, the first is taken.

    With `random_too`, anything that looks random counts. That suits only a text that works as well with a secret there.
    """
    matches = list(_matches(text, patterns))
    if random_too:
        is_taken = bytearray(len(text))
        for start, end, _ in matches:
            is_taken[start:end] = b"\1" * (end - start)
        matches += [each for each in _random_parts(text) if not any(is_taken[each.start : each.end])]
    found: list[Found] = []
    for each in sorted(matches, key=lambda each: (each.start, -each.end)):
        if not found or each.start >= found[-1].end:
            found.append(each)
    return found


def _matches(text: str, patterns: list[tuple[str, str]]) -> Iterator[Found]:
    for usual_name, pattern in patterns:
        for match in re.finditer(pattern, text):
            group = match.lastgroup or 0
            name = usual_name or match["name"].upper().replace("-", "_").strip("_")
            if usual_name or is_credential(name, match[group]):
                yield Found(*match.span(group), name)


def _random_parts(text: str) -> Iterator[Found]:
    for word in _WORD.finditer(text):
        if _NAMES_A_THING.match(word[0]):
            continue
        if _BASE64.fullmatch(word[0]) and _looks_random(word[0]):
            yield Found(*word.span(), "TOKEN")
            continue
        for part in re.finditer(r"(?<![\w$+{-])[A-Za-z0-9][\w+-]{15,}(?:==?(?!\w))?", word[0], re.ASCII):
            if _looks_random(part[0]):
                yield Found(word.start() + part.start(), word.start() + part.end(), "TOKEN")


def _looks_random(text: str) -> bool:
    """Tell a key from a name such as `backup-2024-01-full`, by how often it turns between digits and letter cases."""
    if _UUID.fullmatch(text) or re.fullmatch(r"(?=.*[0-9])(?=.*[a-f])[0-9a-f]{16,}", text, re.IGNORECASE):
        return True
    # A capital that starts a word is no turn.
    plain = re.sub(r"[A-Z][a-z]{3,}", lambda word: word[0].lower(), text)
    turns = 0
    for piece in re.findall(r"[A-Za-z0-9]+", plain):
        turns += len(list(groupby(piece, lambda character: (character.isdigit(), character.isupper())))) - 1
    return turns >= max(5, len(text) / 5)


def is_credential(name: str, value: str) -> bool:
    """Say whether a named value is a credential, and not a path, a variable or a setting such as `sort --key=2`."""
    if not re.search(_SETTING_NAME, name) or re.fullmatch(_HARMLESS_NAME, name):
        return False
    if re.fullmatch(NOT_BASE64 + _PATH_OR_VARIABLE, value):
        return False
    if re.search(_PASSWORD_NAME, name):
        return not re.fullmatch(r"(?i)true|false|yes|no|[0-9]{0,2}", value)
    if name.lower().endswith("auth"):
        return is_unmistakable(value)
    may_name_a_file = name.lower().endswith("key") and not re.fullmatch(_SURE_NAME, name, re.IGNORECASE)
    if may_name_a_file and re.search("[a-z]", value) and _is_address(value):
        return False
    return len(value) >= MIN_CREDENTIAL_LENGTH


def is_unmistakable(value: str) -> bool:
    """Say whether a secret's value is a leak wherever it is typed. A word or an address has other uses."""
    return is_distinctive(value) and not _is_address(value)


def _is_address(value: str) -> bool:
    if len(value) > _MAX_ADDRESS_LENGTH or not re.fullmatch(_ADDRESS, value):
        return False
    return not find_credentials(value, IN_PROSE, random_too=True)
