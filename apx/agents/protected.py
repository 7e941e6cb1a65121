"""The files that no agent may write, whatever its grants: those that instruct agents, and those that get run."""

import json
import os
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from fnmatch import fnmatchcase
from pathlib import Path, PurePosixPath

from apx.agents.reach import folded, is_private
from apx.ledger import Ledger, projects, routines, servers
from apx.spec.routine import Routine
from apx.spec.servers import Server
from apx.spec.variables import with_places
from apx.system import scripts

_INTERPRETER = re.compile(
    r"\.|source|eval|(ba|da|z|k|fi|c|tc|a)?sh|(python|pypy|perl|ruby|php|lua|node|tclsh)[\d.]*|deno|bun|tsx|Rscript|pwsh"
    r"|osascript|uv|sqlite3|psql|crontab"
)
_WRAPPERS = {
    *("env", "exec", "command", "sudo", "doas", "nohup", "nice", "setsid", "time", "timeout", "xargs", "run"),
    *("if", "then", "elif", "else", "while", "until", "do", "!", "{"),
}
# These run a file that no command names.
_IMPLIED = {"make": ("Makefile", "GNUmakefile"), "just": ("justfile",), "npm": ("package.json", ".npmrc")}
_TAKES_A_PROGRAM = re.compile(
    r"\b(?:[gm]?awk|sed|jq|make)\b[^;&|\n]*?\s(?:-f|--file|--from-file)[\s=]+['\"]?([^\s'\";&|]+)"
)


@dataclass(frozen=True)
class Runnable:
    """An applied routine or server."""

    folder: Path
    kind: type[Routine] | type[Server]
    spec: str
    words: str


def runnables(ledger: Ledger) -> list[Runnable]:
    """Of every project, since one project's command can name a file in another."""
    found = []
    for project in projects.every(ledger):
        found += [Runnable(project.folder, Routine, r.spec, r.words) for r in routines.every(ledger, project.key)]
        found += [
            Runnable(project.folder, Server, s.spec, s.words) for s in servers.of_project(ledger, project.key).values()
        ]
    return found


def why_protected(folder: Path, asked: PurePosixPath, inside: PurePosixPath, applied: list[Runnable]) -> str | None:
    """`inside` is where `asked` leads. This blocks, so it belongs in a thread."""
    real = folder / inside
    names = {*folded(asked).parts, *folded(inside).parts}
    if names & {".apc", "agents.md"} or _is_among(real, _linked({folder, *(each.folder for each in applied)})):
        return "holds routines or instructions"
    if is_private(asked) or is_private(inside):
        return "sets variables for commands"
    if real.is_file() and real.stat().st_mode & 0o111:
        return "is a program"
    if _is_among(real, (path for each in set(applied) for path in _scripts_of(each))):
        return "is run by a routine or a server"
    return None


def programs_of(command: str) -> set[str]:
    """The names of the files that a command may run, as against those that it only reads. It errs towards too many."""
    programs = set(_TAKES_A_PROGRAM.findall(command))
    for simple in re.split(r"[;&|()`\n]|\s-\w*c\s", command):
        words = [word for word in _words(simple) if not re.match(r"-|\w+=|[\d.]+[smh]?$(?<!\.)", word)]
        words = [word for word in words if os.path.basename(word) not in _WRAPPERS]
        while words:
            name = os.path.basename(words.pop(0))
            programs |= {name, *_IMPLIED.get(name, ())}
            if not _INTERPRETER.fullmatch(name) or (name == "sqlite3" and "<" not in simple):
                break
            if (
                "<" in simple
                or name == "eval"
                or (not words and re.search(rf"\|\s*\S*{re.escape(name)}\s*(-s?\s*)?($|[;&|)>])", command))
            ):
                # Its program comes from elsewhere in the command.
                return programs | set(map(os.path.basename, _words(command)))
    return set(map(os.path.basename, programs))


def _words(text: str) -> list[str]:
    """A quoted name counts whole."""
    return [
        "".join(parts) for parts in re.findall(r""""([^"\n]*)"|'([^'\n]*)'|([^\s'"<>;&|()`]+)""", text) if any(parts)
    ]


def _scripts_of(runnable: Runnable) -> Iterator[str]:
    if runnable.words == "[]":
        return
    declared = runnable.kind.model_validate_json(runnable.spec)
    programs = {name for command in declared.commands for name in programs_of(command)}
    words = [
        word if word.startswith(("~", "$")) else os.path.join(runnable.folder, word)
        for word in (*json.loads(runnable.words), *programs)
        if word.lower().endswith(scripts.SUFFIXES) or (os.path.basename(word) in programs and word.strip("."))
    ]
    if isinstance(declared, Server) and declared.env_file:
        words.append(
            os.path.join(runnable.folder, with_places(declared.env_file, project=".", user_home=str(Path.home())))
        )
    for path in scripts.named_paths(Path("/"), json.dumps(words)):
        if not os.path.isdir(f"/{path}"):
            yield f"/{path}"


def _linked(folders: Iterable[Path]) -> Iterator[str]:
    """Instructions and routines may be links to places that look ordinary."""
    for folder in folders:
        yield from (f"{folder}/AGENTS.md", f"{folder}/.apc")
        for parent, inner, files in os.walk(folder / ".apc"):
            yield from filter(os.path.islink, (f"{parent}/{name}" for name in (*inner, *files)))


def _is_among(real: Path, places: Iterable[str]) -> bool:
    target = folded(real)
    for place in set(places):
        pattern = folded(os.path.realpath(place))
        if target.is_relative_to(pattern) or ("*" in place and fnmatchcase(str(target), str(pattern))):
            return True
    return False
