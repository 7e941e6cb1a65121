"""Finding credentials in a job, so that they go to secrets and not into a file that is kept in git."""

import re
from dataclasses import dataclass, field
from typing import Any

from apx.system.secrets import MIN_REDACTED_LENGTH, REDACTED
from apx.system.typed_credentials import IN_PROSE, Found, find_credentials, is_credential, replace_found

_SHELL_SYNTAX = re.compile(r"\\.|\$\(|['\")]", re.DOTALL)


@dataclass
class Credentials:
    """The credentials of one job. Each `extract` method returns its text with references in their place."""

    values: dict[str, str] = field(default_factory=dict, repr=False)
    """The credentials by their provisional names, which the job's keys refer to until the secrets are stored."""

    def extract_from_variable(self, name: str, value: str) -> str:
        if is_credential(name, value):
            return self._reference(name, value)
        return replace_found(value, find_credentials(value, random_too=True), self._reference)

    def extract_from_text(self, text: str) -> str:
        return replace_found(text, find_credentials(text, IN_PROSE), self._reference)

    def extract_from_command(self, command: str, env: dict[str, str]) -> str:
        return self._replace_in_command(command, find_credentials(command, random_too=True), env)

    def extract_known(self, keys: dict[str, Any], values: list[str]) -> None:
        """Replace these values in a job's keys. They are credentials elsewhere, though nothing here says so."""
        patterns = [("TOKEN", re.escape(value)) for value in values]
        env = keys["env"] = {
            name: replace_found(text, find_credentials(text, patterns), self._reference)
            for name, text in keys.get("env", {}).items()
        }
        for key in ("prompt", "text"):
            if keys.get(key):
                keys[key] = replace_found(keys[key], find_credentials(keys[key], patterns), self._reference)
        for key in ("pre", "command", "post"):
            if keys.get(key):
                keys[key] = self._replace_in_command(keys[key], find_credentials(keys[key], patterns), env)
        for value in values:
            self._reference("TOKEN", value)

    def _replace_in_command(self, command: str, found: list[Found], env: dict[str, str]) -> str:
        for start, end, name in reversed(found):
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
            if quote == "'" and command[start - 1] == command[end : end + 1] == "'":
                # The quotes hold nothing else, so they go too.
                start, end, quote = start - 1, end + 1, ""
            command = command[:start] + _expansion(variable, quote) + command[end:]
        return command

    def masked(self, text: str) -> str:
        """Return text that is only for people to read, such as a comment, without any credential."""
        text = replace_found(text, find_credentials(text, random_too=True))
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


def _expansion(variable: str, open_quote: str) -> str:
    """Return the shell text that expands a variable, unsplit, at a place where this quote is open."""
    if open_quote == '"':
        return f"${{{variable}}}"
    if open_quote == "'":
        return f"'\"${variable}\"'"
    return f'"${variable}"'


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
