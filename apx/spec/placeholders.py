"""The placeholders in a prompt or a message, such as `{{pre_output}}`. Their letter case does not matter."""

import re
from collections.abc import Mapping

from apx.errors import ApxError

PLACEHOLDERS = ("pre_output", "changes", "last_success")
MAX_PLACEHOLDERS = 50
_PLACEHOLDER = re.compile(r"\{\{\s*(\w+)\s*\}\}")


def placeholders_in(text: str | None) -> list[str]:
    """List the names that a text has in double braces, in lower case, whether or not they are known."""
    return [name.lower() for name in _PLACEHOLDER.findall(text or "")]


def check_placeholder_count(text: str) -> None:
    """Refuse a text that would grow huge when filled in."""
    count = sum(name in PLACEHOLDERS for name in placeholders_in(text))
    if count > MAX_PLACEHOLDERS:
        raise ApxError(f"This text has {count:,} placeholders: the limit is {MAX_PLACEHOLDERS}.")


def fill(text: str, values: Mapping[str, str]) -> str:
    """Replace each `{{name}}` that has a value. It is one pass, so a placeholder inside a value stays as it is."""
    check_placeholder_count(text)
    return _PLACEHOLDER.sub(lambda match: values.get(match[1].lower(), match[0]), text)
