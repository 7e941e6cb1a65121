"""Finding the files that a shell command runs, as opposed to those that it only reads.

A script's suffix or run bit usually says so. This is for the rest, like `sh notes/today`, and it errs towards too many.
"""

import os
import re
from collections.abc import Iterator
from itertools import pairwise

from apx.system.shell.tokens import Token, has_quoting, tokenize

_SHELL = r"(ba|da|z|k|fi|c|tc|a)?sh"
INTERPRETER = re.compile(
    rf"(?P<shell>{_SHELL})|\.|source|(python|pypy|perl|ruby|php|lua|node|tclsh)[\d.]*|deno|bun|tsx|Rscript|pwsh|osascript"
)
_WRAPPERS = {
    *("env", "exec", "command", "sudo", "doas", "nohup", "nice", "setsid", "time", "timeout", "xargs", "uv", "run"),
    *("if", "then", "elif", "else", "while", "until", "do", "!", "{"),
}
# These run a file that the command does not name.
_IMPLIED_FILES = {"make": ("Makefile", "GNUmakefile"), "just": ("justfile",), "npm": ("package.json", ".npmrc")}
_TAKES_PROGRAM_FILE = re.compile(r"\b(?:[gm]?awk|sed|jq|make|psql)\b")
_NON_OPERAND = re.compile(r"-.*|\w+=.*|\d[\d.]*[smh]?", re.DOTALL)
SUBSTITUTION = re.compile(r"\$\(([^()]*)\)|`([^`]*)`")
_PLAIN_WORD = re.compile(r"""[^\s'"<>;&|()`]+""")


def files_run_by(command: str) -> set[str]:
    """Return the base names of the files that a command may run."""
    files, _ = read_at_any_depth(command)
    return {os.path.basename(file) for file in files}


def read_at_any_depth(command: str) -> tuple[set[str], set[str]]:
    """Return the files that a command may run, as it writes them, and every command that is written inside it."""
    files: set[str] = set()
    seen = {command}
    pending = [command]
    while pending:
        found, inner_commands = _read(pending.pop())
        files |= found
        pending += inner_commands - seen
        seen |= inner_commands
    return files, seen - {command}


def _read(command: str) -> tuple[set[str], set[str]]:
    """Return the files that a command runs itself, and the commands that are written inside it."""
    tokens = tokenize(command)
    files: set[str] = set()
    inner_commands = _embedded_commands(command, tokens)
    runs_any_word = False
    for words in simple_commands(tokens):
        files.update(program_files(words))
        operands = [word for word in words if is_operand(word)]
        if not operands:
            continue
        name = os.path.basename(operands[0])
        interpreter = INTERPRETER.fullmatch(name)
        if name == "eval" or (interpreter and len(operands) == 1):
            # Its program comes from a pipe, a redirection or a substitution, so any file in the command may be it.
            runs_any_word = True
        elif interpreter and interpreter["shell"] and has_command_option(words, operands[1]):
            inner_commands.add(operands[1])
        elif interpreter:
            files.update(operands[:2])
        else:
            files.update([operands[0], *_IMPLIED_FILES.get(name, ())])
    if runs_any_word:
        files |= _every_word(command, tokens)
    return files, inner_commands


def _embedded_commands(command: str, tokens: list[Token]) -> set[str]:
    """Return the substitutions, and the other text that the tokens may hide a command in."""
    commands = {"".join(groups) for groups in SUBSTITUTION.findall(command)}
    if "`" in command:
        commands.add(command.replace("`", ";"))  # What follows `which python` may be its script.
    for kind, _, value, _ in tokens:
        if kind == "comment":
            commands.add(value.replace("#", "_"))  # In a here-document or `${...}`, a # starts no comment.
        elif (" -f" in value or " --file" in value) and _TAKES_PROGRAM_FILE.search(value):
            commands.add(value)
    return commands


def simple_commands(tokens: list[Token]) -> Iterator[list[str]]:
    """Yield the words of each simple command, without quotes or redirections."""
    words: list[str] = []
    previous_kind = None
    for kind, _, value, _ in tokens:
        if kind == "separator" and words:
            yield words
            words = []
        elif kind == "word" and previous_kind != "redirection":
            words.append(value)
        previous_kind = kind
    yield words


def program_files(words: list[str]) -> Iterator[str]:
    """Yield the files that a program such as awk is told to take its instructions from."""
    if not _TAKES_PROGRAM_FILE.search(" ".join(words)):
        return
    takes_file = False
    for previous, word in pairwise(words):
        takes_file = takes_file or _TAKES_PROGRAM_FILE.search(previous) is not None
        if takes_file and previous in ("-f", "--file"):
            yield word
        elif takes_file and word.startswith(("-f=", "--file=")):
            yield word.partition("=")[2]


def is_operand(word: str) -> bool:
    # `/usr/bin/env` is a wrapper, but `./run` is the project's own.
    name = word.rpartition("/")[2] if word.startswith(("/", "~", "$")) and " " not in word else word
    return not _NON_OPERAND.fullmatch(word) and name not in _WRAPPERS


def has_command_option(words: list[str], operand: str) -> bool:
    options = words[: words.index(operand)]
    return any(re.fullmatch(r"-[a-z]*c", option) for option in options)


def _every_word(command: str, tokens: list[Token]) -> set[str]:
    """Return the words of a command, and the words inside its quotes."""
    words = set(_PLAIN_WORD.findall(command))
    for token in tokens:
        if token.kind == "word" and has_quoting(token.text):
            words.add(token.value)
            words.update(inner.value for inner in tokenize(token.value) if inner.kind == "word")
    return words
