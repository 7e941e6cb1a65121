"""Finding the folders that a shell command takes scripts or modules from, whether or not any is there yet."""

import os
import re
from collections.abc import Iterator

from apx.system.shell.paths import with_relative_folder
from apx.system.shell.programs import (
    INTERPRETER,
    SUBSTITUTION,
    has_command_option,
    is_operand,
    program_files,
    simple_commands,
)
from apx.system.shell.tokens import tokenize

_SEARCH_PATH = re.compile(r"(?:PATH|PYTHONPATH|NODE_PATH|PERL5LIB|RUBYLIB)=(.*)")
_RUNS_A_FOLDER = ("run-parts", "pytest")
_BUILDS_ITS_FOLDER = ("make", "just", "npm", "npx", "yarn", "pnpm", "cargo", "go", "pytest")
_MAX_NESTING = 8
_MAX_FOLDER_LENGTH = 255


def script_folders(command: str) -> set[str]:
    """Return the folders, relative to where the command starts. A folder may be a pattern, such as `apps/*`."""
    return {os.path.normpath(folder) for folder in _folders(with_relative_folder(command), "", 0)}


def _folders(command: str, current: str, nesting: int) -> Iterator[str]:
    if nesting > _MAX_NESTING:
        return
    listed: list[str] = []
    runs_what_is_listed = False
    for words in simple_commands(tokenize(command)):
        operands = [word for word in words if is_operand(word)]
        for inner in _inner_commands(words, operands):
            yield from _folders(inner, current, nesting + 1)
        for folder in _named_folders(words, operands):
            yield os.path.join(current, folder)
        listed += (os.path.join(current, folder) for folder in _listed_folders(operands))
        runs_what_is_listed = runs_what_is_listed or _runs_unnamed_file(words, operands)
        if len(operands) > 1 and operands[0] in ("cd", "pushd") and len(current) < _MAX_FOLDER_LENGTH:
            current = os.path.join(current, operands[1])
    if runs_what_is_listed:
        yield from listed


def _inner_commands(words: list[str], operands: list[str]) -> Iterator[str]:
    for word in words:
        yield from map("".join, SUBSTITUTION.findall(word))
    if len(operands) > 1 and _is_shell(operands[0]) and has_command_option(words, operands[1]):
        yield operands[1]


def _named_folders(words: list[str], operands: list[str]) -> Iterator[str]:
    """Yield the folders that one simple command runs something from."""
    for word in words:
        search_path = _SEARCH_PATH.fullmatch(word)
        if search_path:
            yield from search_path[1].split(":")
    yield from map(os.path.dirname, program_files(words))
    if not operands:
        return
    program, *arguments = operands
    name = os.path.basename(program)
    if "/" in program:
        yield os.path.dirname(program)
    if name in _RUNS_A_FOLDER:
        yield from arguments
    if name in _BUILDS_ITS_FOLDER:
        yield words[words.index("-C") + 1] if "-C" in words[:-1] else "."
    if not INTERPRETER.fullmatch(name):
        return
    if not arguments or has_command_option(words, arguments[0]) or "-e" in words[: words.index(arguments[0])]:
        if name.startswith("py"):
            yield "."  # Without a script, Python imports from the current folder.
    elif words[words.index(arguments[0]) - 1] == "-m":
        yield from (".", arguments[0].replace(".", "/"))
    else:
        # A script imports from beside itself, and a folder can be run as a package.
        yield from (os.path.dirname(arguments[0]), arguments[0])


def _listed_folders(operands: list[str]) -> Iterator[str]:
    """Yield the folders whose files a simple command goes through, as in `for job in jobs/*`."""
    if operands and operands[0] in ("find", "ls"):
        yield from operands[1:2]
    if operands and operands[0] == "cat":
        yield from map(os.path.dirname, operands[1:])
    yield from (os.path.dirname(word) for word in operands if "*" in word)


def _runs_unnamed_file(words: list[str], operands: list[str]) -> bool:
    """Return whether a simple command runs a file that comes from a variable, a pipe or `find`."""
    if "-exec" in words[:-1]:
        program = words[words.index("-exec") + 1]
        return program == "{}" or bool(INTERPRETER.fullmatch(os.path.basename(program)))
    if not operands:
        return False
    if INTERPRETER.fullmatch(os.path.basename(operands[0])):
        return len(operands) == 1 or operands[1].startswith(("$", "{}"))
    return "$" in os.path.basename(operands[0])


def _is_shell(program: str) -> bool:
    interpreter = INTERPRETER.fullmatch(os.path.basename(program))
    return bool(interpreter and interpreter["shell"])
