"""Finding the files that a shell command runs, as opposed to those that it only reads.

A script's suffix or run bit usually says so. This is for the rest, like `sh notes/today`, and it errs towards too many.
"""

import os
import re
from collections.abc import Iterator, Set
from functools import lru_cache

_SHELL = re.compile(r"(ba|da|z|k|fi|c|tc|a)?sh")
_INTERPRETER = re.compile(
    rf"{_SHELL.pattern}|\.|source|(python|pypy|perl|ruby|php|lua|node|tclsh)[\d.]*|deno|bun|tsx|Rscript|pwsh|osascript"
)
_WRAPPERS = {
    *("env", "exec", "command", "sudo", "doas", "nohup", "nice", "setsid", "time", "timeout", "xargs", "uv", "run"),
    *("if", "then", "elif", "else", "while", "until", "do", "!", "{"),
}
# These run a file that the command does not name.
_IMPLIED_FILES = {"make": ("Makefile", "GNUmakefile"), "just": ("justfile",), "npm": ("package.json", ".npmrc")}
_COMMAND_WITH_PROGRAM_FILE = re.compile(r"\b(?:[gm]?awk|sed|jq|make|psql)\b[^;&|\n]*")
_PROGRAM_FILE_OPTION = re.compile(r"""\s(?:-f|--file)[\s=]+['"]?([^\s'"]+)""")
_WORD_OR_SEPARATOR = re.compile(r"""([<>]{1,3} *)?((?:"[^"]*"|'[^']*'|[^\s'"<>;&|()`])+)|[;&|()`\n]""")
_NON_OPERAND = re.compile(r"-.*|\w+=.*|\d[\d.]*[smh]?", re.DOTALL)
_SUBSTITUTION = re.compile(r"\$\(([^()]*)\)|`([^`]*)`")


def files_run_by(command: str) -> set[str]:
    """Return the base names of the files that a command may run."""
    programs: set[str] = set()
    for invocation in _COMMAND_WITH_PROGRAM_FILE.findall(command):
        programs.update(_PROGRAM_FILE_OPTION.findall(invocation))
    for words in _simple_commands(command):
        programs |= _simple_command_files(words, command)
    for inner in _SUBSTITUTION.findall(command):
        programs |= files_run_by("".join(inner))
    return set(map(os.path.basename, programs))


def _simple_command_files(words: list[str], command: str) -> Set[str]:
    """Return the files run by one simple command, which is a part of `command`."""
    operands = [word for word in words if _is_operand(word)]
    if not operands:
        return set()
    name = os.path.basename(operands[0])
    is_interpreter = _INTERPRETER.fullmatch(name) is not None
    if name == "eval" or (is_interpreter and len(operands) == 1):
        # Its program comes from a pipe, a redirection or a substitution, so any file in the command may be it.
        return _every_word(command)
    if _SHELL.fullmatch(name):
        options = words[: words.index(operands[1])]
        if any(re.fullmatch(r"-[a-z]*c", option) for option in options):
            return files_run_by(operands[1])
    programs = {operands[0], *_IMPLIED_FILES.get(name, ())}
    if is_interpreter:
        programs.add(operands[1])
    return programs


def _is_operand(word: str) -> bool:
    return not _NON_OPERAND.fullmatch(word) and os.path.basename(word) not in _WRAPPERS


@lru_cache(maxsize=1)
def _every_word(command: str) -> frozenset[str]:
    return frozenset(re.findall(r"""[^\s'"<>;&|()`]+""", command))


def _simple_commands(command: str) -> Iterator[list[str]]:
    """Yield the words of each simple command, without quotes or redirections."""
    words: list[str] = []
    for redirection, word in _WORD_OR_SEPARATOR.findall(f"{command};"):
        if not word:
            yield words
            words = []
        elif not redirection:
            words.append(re.sub(r""""([^"]*)"|'([^']*)'""", r"\1\2", word))
