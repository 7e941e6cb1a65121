"""The files that no agent may write, whatever its grants: those that instruct agents, and those that get run."""

import json
import os
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from fnmatch import fnmatchcase
from pathlib import Path

from apx.agents.programs import programs_of
from apx.agents.reach import folded, is_private, is_within, parts_of
from apx.ledger import Ledger, projects, routines, servers
from apx.spec.routine import Routine
from apx.spec.servers import Server
from apx.spec.variables import with_places
from apx.system import scripts

_PATTERN = re.compile(r"[*?[]")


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


def why_protected(folder: Path, asked: str, inside: str, applied: list[Runnable]) -> str | None:
    """`inside` is where `asked` leads. This blocks, so it belongs in a thread."""
    real = folder / inside
    target, names = folded(str(real)), set(parts_of(folded(f"{asked}/{inside}")))
    instructing = map(_destination, _linked({folder, *(each.folder for each in applied)}))
    if names & {".apc", "agents.md"} or any(is_within(target, place) for place in instructing):
        return "holds routines or instructions"
    if ".gitignore" in names:
        return "decides what agents may read"
    if is_private(asked) or is_private(inside):
        return "sets variables for commands"
    if real.is_file() and real.stat().st_mode & 0o111:
        return "is a program"
    if _is_among(target, {script for each in set(applied) for script in _scripts_of(each)}):
        return "is run by a routine or a server"
    return None


def _scripts_of(runnable: Runnable) -> Iterator[str]:
    """As words of a command, but from the root."""
    if runnable.words == "[]":
        return
    declared = runnable.kind.model_validate_json(runnable.spec)
    programs = {name for command in declared.commands for name in programs_of(command)}
    for word in {*json.loads(runnable.words), *programs}:
        if word.lower().endswith(scripts.SUFFIXES) or (os.path.basename(word) in programs and word.strip(".")):
            yield word if word.startswith(("~", "$")) else os.path.join(runnable.folder, word)
    if isinstance(declared, Server) and declared.env_file:
        yield os.path.join(runnable.folder, with_places(declared.env_file, project=".", user_home=str(Path.home())))


def _linked(folders: Iterable[Path]) -> Iterator[str]:
    """Instructions and routines may be links to places that look ordinary."""
    for folder in folders:
        yield from (f"{folder}/AGENTS.md", f"{folder}/.apc")
        for parent, inner, files in os.walk(folder / ".apc"):
            yield from filter(os.path.islink, (f"{parent}/{name}" for name in (*inner, *files)))


def _is_among(target: str, words: Iterable[str]) -> bool:
    """`named_paths` is asked from the root, since it drops whatever lies outside its folder."""
    suspects = [word for word in words if _may_lead_to(os.path.basename(target), word)]
    places = (_destination(f"/{path}") for path in scripts.named_paths(Path("/"), json.dumps(suspects)))
    return any(target == place or (_PATTERN.search(place) and fnmatchcase(target, place)) for place in places)


def _may_lead_to(name: str, word: str) -> bool:
    """Following every word of thousands of routines is slow, and only a link or a pattern can end in another name."""
    is_plain = word.startswith("/") and not _PATTERN.search(word) and not os.path.islink(word)
    return not is_plain or folded(os.path.basename(word)) == name


def _destination(path: str) -> str:
    return folded(os.path.realpath(path))
