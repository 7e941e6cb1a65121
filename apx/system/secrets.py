"""Secrets: one private file each, named as `secret://name`, and redacted wherever text is kept or shown.

Redaction happens at these boundaries, so a tool, an action or an error needs none of its own:

- a command's output, as it is captured: `system.output.BoundedBuffer`
- a tool's result: `agents.toolbox`; the request to a model: `agents.loop`
- a step of a transcript: `runs.context.RunContext.add_step`
- a run's output and error, and the log of its crash: `runs.task`; a dry run's preview: `scheduler.dry_run`
- a notice: `notices.inbox.record`; a condition: `ledger.conditions.record`; history: `reconcile.record`
- a plugin's log: `extensions.logs`; what a plugin is told: `extensions.plugins`
- the terminal and the daemon's log: `cli.output`, for stored secrets
- a page: `panel.templating`

Other code redacts in two cases only. Text that it cuts, pages or escapes is redacted first, since no boundary would
recognise part of a secret. And a value that the boundary cannot know, such as one that a single run has learned, is
redacted before it is handed over.
"""

import contextlib
import json
import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path
from urllib.parse import quote

from apx.errors import ApxError
from apx.system.files import write_atomically

NAME = r"[A-Za-z0-9_](?:[A-Za-z0-9_.-]{0,98}[A-Za-z0-9_])?"
REFERENCE = re.compile(rf"secret://({NAME})")
REDACTED = "[secret]"
# Redacting a value shorter than this would garble ordinary text, and reveal the value by doing so.
MIN_REDACTED_LENGTH = 4
# Among settings, a shorter value is a placeholder such as `none`, and not a credential to redact.
MIN_CREDENTIAL_LENGTH = 8
# A shorter line of a secret, such as a brace, is ordinary text.
_MIN_REDACTED_LINE = 12
# A shorter piece of base64 turns up by chance.
_MIN_REDACTED_BASE64 = 6
_BASE64_LINE = 76
MAX_SECRET_LENGTH = 64 * 1024
SIGN_IN_SCOPE = "@sign-ins"
# A sign-in is stored as JSON, of which only these values are secret.
_SIGN_IN_TOKEN = re.compile(r'(?:token|secret)": "([^"]+)"')
# One key in 64 that is written in base64 starts with a slash, and is no path.
NOT_BASE64 = r"(?!(?=.*[A-Z])(?=.*[0-9])[A-Za-z0-9+/]{20,}=*$)"
_WORD_OR_PATH = re.compile(rf"(?![A-Za-z]{{16}})[A-Za-z_-]{{0,19}}|{NOT_BASE64}[~./].*")


class MissingSecretError(ApxError):
    def __init__(self, name: str) -> None:
        super().__init__(f"The secret `{name}` is not set. Set it with: apx secrets set {name}")
        self.name = name


@dataclass(frozen=True)
class Secrets:
    folder: Path
    on_write: Callable[[], None] = field(default=lambda: None, compare=False)

    def __reduce__(self) -> tuple[type["Secrets"], tuple[Path]]:
        # The worker is sent the folder alone. The callback belongs to this process.
        return Secrets, (self.folder,)

    def scope(self, name: str) -> "Secrets":
        """Return a separate set of secrets, which `secret://` references outside it cannot reach."""
        return Secrets(self.folder / f"@{name}", self.on_write)

    def names(self) -> list[str]:
        return sorted(path.name for path in self.folder.glob("[!.@]*"))

    def get(self, name: str) -> str:
        try:
            return self._path(name).read_bytes().decode()
        except FileNotFoundError:
            raise MissingSecretError(name) from None

    def set(self, name: str, value: str) -> None:
        if not value or "\0" in value or len(value) > MAX_SECRET_LENGTH:
            raise ApxError(f"A secret's value must be text of 1 to {MAX_SECRET_LENGTH:,} characters.")
        write_atomically(self._path(name), value.encode(), mode=0o600)
        self.on_write()

    def remove(self, name: str) -> None:
        try:
            self._path(name).unlink()
        except FileNotFoundError:
            raise ApxError(f"There is no secret named `{name}`.") from None
        self.on_write()

    def resolve(self, text: str) -> str:
        """Replace each `secret://name` in a text by its value."""
        return REFERENCE.sub(lambda match: self.get(match[1]), text)

    def values(self) -> list[str]:
        """List every secret's value, those of inner scopes and the tokens of sign-ins too."""
        return [value for path in self.folder.rglob("[!.@]*") for value in _values_in(path)]

    def readable_values(self) -> list[str]:
        """List the values that can be read, for reporting an error, which a damaged secret must not prevent."""
        values = []
        with contextlib.suppress(OSError):
            for path in self.folder.rglob("[!.@]*"):
                with contextlib.suppress(OSError, UnicodeError):
                    values += _values_in(path)
        return values

    def _path(self, name: str) -> Path:
        if not re.fullmatch(NAME, name):
            raise ApxError(f"`{name}` cannot name a secret: use letters, digits, `_`, `.` and `-`.")
        return self.folder / name


def _values_in(path: Path) -> list[str]:
    text = path.read_bytes().decode()
    if path.parent.name == f"@{SIGN_IN_SCOPE}":
        return tokens_in(text)
    return [text]


def is_distinctive(value: str) -> bool:
    """Tell a value that no text has by chance from one such as `postgres`, `created_at` or `/etc/deploy`."""
    return len(value) >= MIN_CREDENTIAL_LENGTH and not _WORD_OR_PATH.fullmatch(value)


def masking_warnings(value: str) -> list[str]:
    """Return what to tell someone who stores this value, if redaction cannot protect it."""
    if len(value) >= MIN_REDACTED_LENGTH:
        return []
    return [f"A value of fewer than {MIN_REDACTED_LENGTH} characters cannot be masked in output."]


def tokens_in(sign_in: str) -> list[str]:
    """Return the secret values in the JSON of a sign-in."""
    return _SIGN_IN_TOKEN.findall(sign_in)


class Redactor:
    """Replaces private keys and secret values, as they are and as JSON, a URL, a shell or base64 would spell them."""

    def __init__(self, values: Iterable[str]) -> None:
        self.values: frozenset[str] = frozenset()
        self.learn(values)

    def learn(self, values: Iterable[str]) -> None:
        """Redact these values too, from now on."""
        self.values |= {value for value in values if len(value) >= MIN_REDACTED_LENGTH}
        self._longest_first = _spellings(self.values)

    def with_values(self, values: Iterable[str]) -> "Redactor":
        """Return a separate redactor that knows these values too."""
        return Redactor([*self.values, *values])

    def trim_end(self, text: str) -> str:
        """Remove the first part of a secret from the end of a text that was cut, where it would not be recognised."""
        return _trim_partial(text, self._longest_first)

    def trim_start(self, text: str) -> str:
        """Remove the last part of a secret from the start of a text that was cut."""
        return _trim_partial(text[::-1], [spelling[::-1] for spelling in self._longest_first])[::-1]

    def __call__(self, text: str) -> str:
        for spelling in self._longest_first:
            if spelling not in text:
                continue
            if spelling in REDACTED:
                # Text passes several boundaries, and a later one must leave the marks of an earlier one alone.
                text = REDACTED.join(part.replace(spelling, REDACTED) for part in text.split(REDACTED))
            else:
                text = text.replace(spelling, REDACTED)
        if "PRIVATE KEY" not in text:
            return text
        from apx.system.private_keys import replace_private_keys

        return replace_private_keys(text, REDACTED)


@lru_cache(maxsize=8)
def _spellings(values: frozenset[str]) -> Sequence[str]:
    """Return every spelling of the values, longest first. Each run has a redactor, and most have the same values."""
    spellings: set[str] = set()
    for value in values:
        spellings.update((value, json.dumps(value)[1:-1], quote(value, safe="")))
        spellings.update(_reflowed(value), _in_base64(value))
    return sorted(spellings, key=len, reverse=True)


def _reflowed(value: str) -> list[str]:
    """Return what a shell leaves of a value that has white space in it: its words on one line, or single lines."""
    words = " ".join(value.split())
    if words == value or len(words) < MIN_REDACTED_LENGTH:
        return []
    lines = [line.strip() for line in value.splitlines()]
    # The marker lines of a PEM block are no secret, and other keys are found by them.
    return [words, *(line for line in lines if len(line) >= _MIN_REDACTED_LINE and not line.startswith("-----"))]


def _in_base64(value: str) -> list[str]:
    """Return a value's base64: alone, on the lines that `base64` prints, and inside more, as in Basic auth."""
    import binascii

    content = value.encode(errors="replace")
    alone = binascii.b2a_base64(content, newline=False).decode()
    spellings = [alone]
    for offset in range(3):
        encoded = binascii.b2a_base64(bytes(offset) + content).decode()
        # A character holds six bits, so those at the two ends depend on the value's neighbours too.
        spellings.append(encoded[(offset * 8 + 5) // 6 : (offset + len(content)) * 8 // 6])
    for text in spellings[:2]:
        spellings.append("\n".join(text[start : start + _BASE64_LINE] for start in range(0, len(text), _BASE64_LINE)))
    return [spelling for spelling in spellings if len(spelling) >= _MIN_REDACTED_BASE64]


def _trim_partial(text: str, spellings: Sequence[str]) -> str:
    # The cut may have gone through a character too.
    text = text[:-3] + text[-3:].rstrip("\ufffd")
    end = len(text)
    for spelling in spellings:
        start = text.find(spelling[0], max(0, len(text) - len(spelling) + 1), end)
        while start >= 0 and not spelling.startswith(text[start:]):
            start = text.find(spelling[0], start + 1, end)
        if start >= 0:
            end = start
    # What looks like the start of one secret may be the end of a whole one, which must not be cut in its turn.
    for spelling in spellings:
        start = text.find(spelling, max(0, end - len(spelling) + 1))
        if 0 <= start < end:
            end = start
    return text[:end]
