"""Checking the chains that `after` makes among a project's routines."""

import json
from collections.abc import Collection, Iterator, Mapping
from pathlib import Path

from apx.errors import InvalidFileError, Problem
from apx.ledger.routines import DeclaredRoutine
from apx.spec.limits import MAX_FILE_SIZE
from apx.system.files import read_at_most
from apx.system.text import did_you_mean
from apx.timetable.slots import runs_here

_MAX_SHOWN = 10
_MAX_IDS_COMPARED = 1000


def broken_links(routines: Mapping[str, DeclaredRoutine], ids: Collection[str]) -> dict[str, str]:
    """Say, by routine id, what is wrong with each `after` that names none of `ids`, or can never happen."""
    follows = {name: routine.after_routine for name, routine in routines.items() if routine.after_routine}
    broken = {}
    for name, other in follows.items():
        if other not in ids:
            hint = did_you_mean(other, ids) if len(ids) <= _MAX_IDS_COMPARED else ""
            broken[name] = f"`after` names `{other}`, which is not a routine of this project.{hint}"
        elif other in routines and not _share_a_machine(routines[name], routines[other]):
            broken[name] = f"`after` names `{other}`, which runs on no machine that this does. Match their `runs_on`."
    for circle in _circles(follows):
        shown = circle[:_MAX_SHOWN]
        if len(circle) > _MAX_SHOWN:
            shown.append("…")
        path = " after ".join([*shown, circle[0]])
        broken |= dict.fromkeys(circle, f"`after` makes a circle: {path}. Take it out of one of them.")
    return broken


def keep_last_good(
    folder: Path, found: dict[str, DeclaredRoutine], applied: Mapping[str, DeclaredRoutine], ids: Collection[str]
) -> list[Problem]:
    """Put back in `found` the applied version of each routine whose `after` is broken, and return the problems."""
    problems: dict[str, Problem] = {}
    while True:
        # A version that is put back may close another circle.
        broken = {name: text for name, text in broken_links(found, ids).items() if name not in problems}
        if not broken:
            return list(problems.values())
        for name, message in broken.items():
            routine = found.pop(name)
            problems[name] = Problem(routine.file, _line_of_after(folder, routine.file), message)
            if name in applied:
                found[name] = routine if routine.spec == applied[name].spec else applied[name]


def _share_a_machine(one: DeclaredRoutine, other: DeclaredRoutine) -> bool:
    if not one.runs_on or not other.runs_on:
        return True
    first, second = json.loads(one.runs_on), json.loads(other.runs_on)
    return any(runs_here(first, machine) and runs_here(second, machine) for machine in (*first, *second))


def _circles(follows: Mapping[str, str]) -> Iterator[list[str]]:
    seen: set[str] = set()
    for start in sorted(follows):
        name, path = start, []
        while name in follows and name not in seen:
            seen.add(name)
            path.append(name)
            name = follows[name]
        if name in path:
            yield path[path.index(name) :]


def _line_of_after(folder: Path, file: str) -> int:
    from apx.spec.documents import read_document

    try:
        return read_document(read_at_most(folder / file, MAX_FILE_SIZE), file).problem(("after",), "").line
    except (OSError, InvalidFileError):
        return 1
