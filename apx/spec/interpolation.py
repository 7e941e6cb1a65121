"""References in a server's or a model's settings: `secret://name`, `${env:NAME}` and other clients' spellings."""

import os
import re
from dataclasses import dataclass, field
from pathlib import Path

from apx.errors import ApxError
from apx.system import secrets
from apx.system.environment import allowed_environment
from apx.system.secrets import MIN_CREDENTIAL_LENGTH, Secrets
from apx.system.typed_credentials import is_credential

_FOLDER_VARIABLE = re.compile(r"\$\{(workspaceFolder|userHome)\}")
_REFERENCE = re.compile(
    rf"secret://(?P<secret>{secrets.NAME})"
    r"|\$\{input:(?P<input>[^}]{1,200}+)\}|\$\{(?P<place>workspaceFolder|userHome)\}"
    r"|\$\{(?:env:)?(?P<variable>[A-Za-z_]\w*)(?::-(?P<default>[^}]{0,2000}+))?\}"
)


def has_reference(text: str) -> bool:
    return bool(_REFERENCE.search(text))


def is_literal_credential(name: str, text: str) -> bool:
    """Return whether a variable or a header holds a credential itself, where a reference to one belongs."""
    return len(text) >= MIN_CREDENTIAL_LENGTH and is_credential(name, text) and not has_reference(text)


def referenced_credentials(name: str, text: str) -> list[str]:
    """Return the values of the variables that a setting refers to, if it or they are named as credentials are."""
    variables = [match["variable"] for match in _REFERENCE.finditer(text) if match["variable"]]
    named = [(key, os.environ.get(variable, "")) for variable in variables for key in (name, variable)]
    return [value for key, value in named if is_literal_credential(key, value)]


def expand_folder_variables(text: str, *, project: str, user_home: str) -> str:
    return _FOLDER_VARIABLE.sub(lambda match: project if match[1] == "workspaceFolder" else user_home, text)


@dataclass
class Interpolator:
    """Replaces references with their values, and remembers those that must be redacted from then on."""

    secrets: Secrets
    folder: Path
    values_to_redact: set[str] = field(default_factory=set)

    def __call__(self, text: str) -> str:
        return _REFERENCE.sub(self._resolve, text)

    def _resolve(self, match: re.Match[str]) -> str:
        if match["place"]:
            return expand_folder_variables(match[0], project=str(self.folder), user_home=os.path.expanduser("~"))
        name = match["variable"]
        if not name:
            return self.secrets.get(match["secret"] or match["input"])
        value = os.environ.get(name)
        if value:
            # A variable that every command is given, such as HOME, is not a credential.
            if name not in allowed_environment():
                self.values_to_redact.add(value)
            return value
        if match["default"] is None:
            raise ApxError(f"The variable {name} is not set where apx runs. Set it, or use a `secret://` reference.")
        return match["default"]
