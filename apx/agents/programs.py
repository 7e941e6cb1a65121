"""Telling the files that a shell command runs from those that it only reads.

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
_IMPLIED = {"make": ("Makefile", "GNUmakefile"), "just": ("justfile",), "npm": ("package.json", ".npmrc")}
_TAKES_A_PROGRAM = re.compile(r"\b(?:[gm]?awk|sed|jq|make|psql)\b[^;&|\n]*")
_PROGRAM_OPTION = re.compile(r"""\s(?:-f|--file)[\s=]+['"]?([^\s'"]+)""")
_TOKEN = re.compile(r"""([<>]{1,3} *)?((?:"[^"]*"|'[^']*'|[^\s'"<>;&|()`])+)|[;&|()`\n]""")
_NO_OPERAND = re.compile(r"-.*|\w+=.*|\d[\d.]*[smh]?", re.DOTALL)
_SUBSTITUTION = re.compile(r"\$\(([^()]*)\)|`([^`]*)`")


def programs_of(command: str) -> set[str]:
    """Their names, without folders."""
    programs = {name for part in _TAKES_A_PROGRAM.findall(command) for name in _PROGRAM_OPTION.findall(part)}
    for words in _simple_commands(command):
        programs |= _run_by(words, command)
    for inner in _SUBSTITUTION.findall(command):
        programs |= programs_of("".join(inner))
    return set(map(os.path.basename, programs))


def _run_by(words: list[str], command: str) -> Set[str]:
    operands = [word for word in words if not _NO_OPERAND.fullmatch(word) and os.path.basename(word) not in _WRAPPERS]
    if not operands:
        return set()
    name = os.path.basename(operands[0])
    if name == "eval" or (_INTERPRETER.fullmatch(name) and not operands[1:]):
        # Its program comes from a pipe, a redirection or a substitution, so any file in the command may be it.
        return _every_word(command)
    if _SHELL.fullmatch(name) and any(re.fullmatch(r"-[a-z]*c", word) for word in words[: words.index(operands[1])]):
        return programs_of(operands[1])
    return {*operands[: 2 if _INTERPRETER.fullmatch(name) else 1], *_IMPLIED.get(name, ())}


@lru_cache(maxsize=1)
def _every_word(command: str) -> frozenset[str]:
    return frozenset(re.findall(r"""[^\s'"<>;&|()`]+""", command))


def _simple_commands(command: str) -> Iterator[list[str]]:
    """The words of each, without their quotes, and without redirections."""
    words: list[str] = []
    for redirection, word in _TOKEN.findall(f"{command};"):
        if not word:
            yield words
            words = []
        elif not redirection:
            words.append(re.sub(r""""([^"]*)"|'([^']*)'""", r"\1\2", word))
