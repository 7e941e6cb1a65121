"""Reading a project's folder into a state. What is invalid keeps its last applied version."""

import hashlib
import json
import os
import unicodedata
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cache, partial
from pathlib import Path
from typing import TYPE_CHECKING

from apx import __version__
from apx.errors import InvalidFileError, Problem
from apx.ledger import routines, servers
from apx.reconcile.chains import keep_last_good
from apx.reconcile.plan import ProjectState
from apx.reconcile.typed_secrets import TypedSecrets
from apx.spec.limits import MAX_FILE_SIZE, MAX_ROUTINES
from apx.system import scripts
from apx.system.approved_scripts import ApprovedScripts
from apx.system.files import read_at_most
from apx.system.text import escape_controls

if TYPE_CHECKING:
    from apx.extensions.package import Package

ROUTINES = ".apc/routines"
SERVERS = ".apc/mcps.json"
EXTENSIONS = ".apc/extensions"
_NO_SECRETS = TypedSecrets({})
_SUFFIXES = ("yaml", "yml", "json")

Hasher = Callable[[tuple[str, ...]], ApprovedScripts]


@dataclass(frozen=True)
class LoadedProject:
    """A project as read from its folder, with the problems found in its files."""

    state: ProjectState
    problems: list[Problem]
    packages: "dict[str, Package]" = field(default_factory=dict)


def load_project(folder: Path, applied: ProjectState, secrets: TypedSecrets = _NO_SECRETS) -> LoadedProject:
    problems: list[Problem] = []
    hashes = cache(partial(scripts.hash_scripts, folder))
    found_routines = _read_routines(folder, applied, hashes, secrets, problems)
    found_servers = _read_servers(folder, applied, secrets, problems)
    packages, fingerprints = _read_extensions(folder, applied, problems)
    problems = [
        Problem(escape_controls(problem.file), problem.line, escape_controls(problem.message)) for problem in problems
    ]
    return LoadedProject(ProjectState(found_routines, found_servers, fingerprints), sorted(problems), packages)


def routine_files(folder: Path) -> dict[str, list[str]]:
    return files_by_id(folder, ROUTINES)


def files_by_id(folder: Path, subfolder: str) -> dict[str, list[str]]:
    """Map each routine id to its files' relative paths. Hidden files and editors' leftovers are left out."""
    files: dict[str, list[str]] = defaultdict(list)
    if not os.path.lexists(folder / subfolder):
        return files
    for name in sorted(os.listdir(folder / subfolder)):
        stem, _, suffix = name.rpartition(".")
        if stem and suffix.lower() in _SUFFIXES and not name.startswith((".", "~$")):
            files[unicodedata.normalize("NFC", stem)].append(f"{subfolder}/{name}")
    return files


def read_file(folder: Path, file: str) -> bytes:
    try:
        return read_at_most(f"{folder}/{file}", MAX_FILE_SIZE)
    except OSError as error:
        raise InvalidFileError([Problem(file, 1, f"This file cannot be read: {error.strerror}.")]) from None


def parse_routine(routine_id: str, file: str, content: bytes, hashes: Hasher) -> routines.DeclaredRoutine:
    from apx.spec.routine import load_routine

    spec = load_routine(content, file)
    return routines.DeclaredRoutine(
        id=routine_id,
        file=file,
        digest=_digest(content),
        scripts=hashes(scripts.candidate_paths(spec.commands)),
        action=spec.action,
        enabled=spec.enabled,
        schedule=spec.schedule,
        timezone=spec.timezone,
        runs_on=json.dumps(spec.runs_on) if spec.runs_on else "",
        spec=spec.canonical(),
        rules=spec.rules,
        after_routine=spec.after.routine if spec.after else None,
    )


def turned_off(routine: routines.DeclaredRoutine, digest: str) -> routines.DeclaredRoutine:
    from apx.spec.routine import Routine

    spec = Routine.model_validate_json(routine.spec).model_copy(update={"enabled": False})
    return routine._replace(digest=digest, enabled=False, spec=spec.canonical())


def _read_servers(
    folder: Path, applied: ProjectState, secrets: TypedSecrets, problems: list[Problem]
) -> dict[str, servers.DeclaredServer]:
    if not os.path.lexists(folder / SERVERS):
        return {}
    try:
        content = read_file(folder, SERVERS)
        secrets.refuse(SERVERS, content)
        return parse_servers(folder, content)
    except InvalidFileError as error:
        problems += error.problems
        return {
            name: old._replace(scripts=scripts.hash_scripts(folder, old.scripts.paths))
            for name, old in applied.servers.items()
        }


def parse_servers(folder: Path, content: bytes) -> dict[str, servers.DeclaredServer]:
    from apx.spec.servers import load_servers

    declared = {}
    for name, server in load_servers(content, SERVERS).items():
        found = scripts.hash_scripts(folder, scripts.candidate_paths(server.commands))
        declared[name] = servers.DeclaredServer(name, server.canonical(), found)
    return declared


def _read_routines(
    folder: Path, applied: ProjectState, hashes: Hasher, secrets: TypedSecrets, problems: list[Problem]
) -> dict[str, routines.DeclaredRoutine]:
    try:
        files = routine_files(folder)
    except OSError as error:
        problems.append(Problem(ROUTINES, 1, f"This folder cannot be read: {error.strerror}."))
        return dict(applied.routines)
    if len(files) > MAX_ROUTINES:
        problems.append(Problem(ROUTINES, 1, f"There are too many routines: the limit is {MAX_ROUTINES:,} a project."))
        return dict(applied.routines)
    found = {}
    for routine_id, paths in files.items():
        old = applied.routines.get(routine_id)
        try:
            file = require_single_file(paths)
            content = read_file(folder, file)
            secrets.refuse(file, content)
            if old and old.digest == routines.KEPT_OFF:
                found[routine_id] = turned_off(parse_routine(routine_id, file, content, hashes), routines.KEPT_OFF)
                continue
            if not old or (old.file, old.digest) != (file, _digest(content)):
                found[routine_id] = parse_routine(routine_id, file, content, hashes)
                continue
        except InvalidFileError as error:
            problems += error.problems
        if old:
            current_scripts = hashes(old.scripts.paths)
            if current_scripts != old.scripts:
                old = old._replace(scripts=current_scripts)
            found[routine_id] = old
    problems += keep_last_good(folder, found, applied.routines, files)
    return found


def require_single_file(paths: list[str]) -> str:
    if len(paths) > 1:
        first, *others = sorted(paths)
        raise InvalidFileError(Problem(other, 1, f"{first} has the same id: rename or delete one.") for other in others)
    if escape_controls(paths[0]) != paths[0] or "\n" in paths[0]:
        raise InvalidFileError([Problem(paths[0], 1, "This file's name has a character that is not text: rename it.")])
    return paths[0]


def _digest(content: bytes) -> str:
    """Hash a file together with apx's version, since a new version may read the same bytes differently."""
    return hashlib.sha256(__version__.encode() + content).hexdigest()


def _read_extensions(
    folder: Path, applied: ProjectState, problems: list[Problem]
) -> "tuple[dict[str, Package], dict[str, str]]":
    if not os.path.lexists(folder / EXTENSIONS):
        return {}, {}
    from apx.extensions import in_project

    packages, found, invalid = in_project.scan(folder)
    problems += found
    kept = {name: fingerprint for name, fingerprint in applied.extensions.items() if name in invalid}
    return packages, kept | {name: package.fingerprint for name, package in packages.items()}
