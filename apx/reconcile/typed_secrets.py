"""Refusing a file that has a stored secret's value typed into it, where it would reach git and the applied copy."""

import contextlib
import json
import re
from urllib.parse import quote

from apx.errors import ApxError, InvalidFileError, Problem
from apx.system.secrets import REFERENCE, Secrets
from apx.system.typed_credentials import is_unmistakable


class TypedSecrets:
    """Finds the values of these secrets, given by name, in a project's files."""

    def __init__(self, values: dict[str, str]) -> None:
        self._names: dict[bytes, str] = {}
        for name, value in values.items():
            # A value of several lines is indented in a file, so it is known by its longest line.
            line = max(value.split("\n"), key=len).strip()
            if is_unmistakable(line):
                for spelling in (line, json.dumps(line)[1:-1], line.replace("'", "''"), quote(line, safe="")):
                    self._names.setdefault(spelling.encode(), name)

    @classmethod
    def of(cls, secrets: Secrets) -> "TypedSecrets":
        values = {}
        with contextlib.suppress(OSError):
            for name in secrets.names():
                # A damaged secret fails the runs that use it, and must not stop every project from being read.
                with contextlib.suppress(ApxError, OSError, UnicodeError):
                    values[name] = secrets.get(name)
        return cls(values)

    def problems(self, file: str, content: bytes) -> list[Problem]:
        """List one problem for each secret that the file holds, with its line."""
        lines: dict[str, int] = {}
        for spelling in filter(content.__contains__, self._names):
            before, found, _ = re.sub(REFERENCE.pattern.encode(), b" ", content).partition(spelling)
            if found:
                lines.setdefault(self._names[spelling], before.count(b"\n") + 1)
        return [Problem(file, number, _advice(name, file)) for name, number in lines.items()]

    def refuse(self, file: str, content: bytes) -> None:
        problems = self.problems(file, content)
        if problems:
            raise InvalidFileError(problems)


def _advice(name: str, file: str) -> str:
    fix = f"Take it out: a command gets it as $NAME from `env: {{NAME: secret://{name}}}`."
    if file.endswith("/mcps.json"):
        fix = f"Write `secret://{name}` in its place."
    return (
        f"The value of the secret `{name}` is typed here, where git would keep it. {fix} "
        "If it is committed already, change it where it was issued."
    )
