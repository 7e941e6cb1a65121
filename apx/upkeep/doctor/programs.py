"""Finding the programs that a shell command needs and this machine lacks, without running it.

A false alarm is worse than silence here, so reading stops at anything that could change what the rest means.
"""

import os
import re
import shlex
import subprocess
from collections.abc import Iterable, Iterator
from pathlib import Path

_REDIRECTION = re.compile(r"\d*[<>][<>&|]*")
_TOKEN = re.compile(rf"""#[^\n]*|{_REDIRECTION.pattern}|(?:\\.|"(?:\\.|[^"\\])*"|'[^']*'|[^\s<>;&|()])+|[;&|(\n]""")
_SEPARATORS = frozenset(";&|\n")
_TOO_INTRICATE = re.compile(r"^\($|^\d*<<|^\[\[$|`|\$\(|\$\{[^}]*$")
_BEFORE_A_PROGRAM = re.compile(r"(?!PATH=)\w+=.*|if|then|elif|else|while|until|do|exec|time|!|\{", re.DOTALL)
# These move, define commands, or test whether one is there.
_CHANGES_THE_REST = re.compile(r"PATH=.*|cd|pushd|\.|source|eval|export|alias|function|case|command|which|type|hash")
_NOT_FOUND = 'while read -r name; do command -v -- "$name" >/dev/null || printf "%s\\n" "$name"; done'


def programs_needed(command: str) -> Iterator[str]:
    """The first word of each simple command. A path counts only in the first, since one command may make the next."""
    tokens = [token for token in _TOKEN.findall(command.replace("\\\n", "")) if not token.startswith("#")]
    is_program = is_first = True
    for before, token, after in zip(["", *tokens], tokens, [*tokens[1:], ""], strict=False):
        if _TOO_INTRICATE.search(token) or after == "(":
            return
        if token in _SEPARATORS:
            is_program = True
        elif is_program and not _is_passed_over(before, token):
            if _CHANGES_THE_REST.fullmatch(token):
                return
            if (name := _literal(token)) and (is_first or "/" not in name):
                yield name
            is_program = is_first = False


def not_on(path: str, names: Iterable[str]) -> set[str]:
    """Those that the shell neither has built in nor finds on this PATH."""
    asked = "".join(f"{name}\n" for name in names)
    done = subprocess.run(
        ["/bin/sh", "-c", _NOT_FOUND], input=asked, env={"PATH": path}, capture_output=True, text=True
    )
    return set(done.stdout.splitlines())


def file_trouble(folder: Path, program: str) -> str | None:
    file = folder / os.path.expanduser(program)
    if not os.path.isfile(file):
        return f"There is no file {file}. Put it there, or correct the command."
    if not os.access(file, os.X_OK):
        return f"{file} is not executable. Run: chmod +x {shlex.quote(str(file))}"
    return None


def _is_passed_over(before: str, token: str) -> bool:
    return bool(_REDIRECTION.fullmatch(before) or _REDIRECTION.fullmatch(token) or _BEFORE_A_PROGRAM.fullmatch(token))


def _literal(token: str) -> str | None:
    """None if only the shell can tell what it stands for."""
    try:
        (word,) = shlex.split(token)
    except ValueError:
        return None
    return word if word.isprintable() and not re.search(r"^-|[$*?\[{}]", word) else None
