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
_PROGRAM_SCAN_TOKEN = re.compile(
    rf"""#[^\n]*|{_REDIRECTION.pattern}|(?:\\.|"(?:\\.|[^"\\])*"|'[^']*'|[^\s<>;&|()])+|[;&|(\n]"""
)
_SEPARATORS = frozenset(";&|\n")
_UNSUPPORTED_SYNTAX = re.compile(r"^\($|^\d*<<|^\[\[$|`|\$\(|\$\{[^}]*$")
_KEYWORD_OR_ASSIGNMENT = re.compile(r"(?!PATH=)\w+=.*|if|then|elif|else|while|until|do|exec|time|!|\{", re.DOTALL)
# These change the directory or PATH, define commands, or test whether a command exists.
_AFFECTS_LATER_COMMANDS = re.compile(
    r"PATH=.*|cd|pushd|\.|source|eval|export|alias|function|case|command|which|type|hash"
)
_PRINT_MISSING_SCRIPT = 'while read -r name; do command -v -- "$name" >/dev/null || printf "%s\\n" "$name"; done'


def programs_needed(command: str) -> Iterator[str]:
    """Yield the program that each simple command starts.

    A program given by path counts only in the first command, since one command may create the file that the next runs.
    """
    tokens = [token for token in _PROGRAM_SCAN_TOKEN.findall(command.replace("\\\n", "")) if not token.startswith("#")]
    expects_program = is_first = True
    for previous, token, following in zip(["", *tokens], tokens, [*tokens[1:], ""], strict=False):
        if _UNSUPPORTED_SYNTAX.search(token) or following == "(":
            return
        if token in _SEPARATORS:
            expects_program = True
        elif expects_program and not _precedes_program(previous, token):
            if _AFFECTS_LATER_COMMANDS.fullmatch(token):
                return
            name = _literal_word(token)
            if name and (is_first or "/" not in name):
                yield name
            expects_program = is_first = False


def missing_from_path(path: str, names: Iterable[str]) -> set[str]:
    """Return the names that are neither shell builtins nor programs on this PATH."""
    name_lines = "".join(f"{name}\n" for name in names)
    result = subprocess.run(
        ["/bin/sh", "-c", _PRINT_MISSING_SCRIPT], input=name_lines, env={"PATH": path}, capture_output=True, text=True
    )
    return set(result.stdout.splitlines())


def executable_problem(folder: Path, program: str) -> str | None:
    file = folder / os.path.expanduser(program)
    if not os.path.isfile(file):
        return f"There is no file {file}. Put it there, or correct the command."
    if not os.access(file, os.X_OK):
        return f"{file} is not executable. Run: chmod +x {shlex.quote(str(file))}"
    return None


def _precedes_program(previous: str, token: str) -> bool:
    """Return whether a token comes before the program: a redirection or its target, an assignment or a keyword."""
    if _REDIRECTION.fullmatch(previous) or _REDIRECTION.fullmatch(token):
        return True
    return bool(_KEYWORD_OR_ASSIGNMENT.fullmatch(token))


def _literal_word(token: str) -> str | None:
    """Return a token without its quotes, or None if only the shell can tell what it expands to."""
    try:
        (word,) = shlex.split(token)
    except ValueError:
        return None
    if not word.isprintable() or re.search(r"^-|[$*?\[{}]", word):
        return None
    return word
