"""Changing one file on the owner's behalf, and applying that file alone.

An edit never approves anything else that is pending, in its own file or another.
"""

import hashlib
import re
import unicodedata
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import partial
from pathlib import PurePosixPath
from typing import Any

from apx.errors import ApxError, InvalidFileError, Problem
from apx.ledger.projects import Project
from apx.ledger.routines import KEPT_OFF, AppliedRoutine
from apx.reconcile.chains import broken_links
from apx.reconcile.diff import applied_state, reconcile_lock
from apx.reconcile.edits import pending_scripts, record_edit, require_editable, require_no_changes
from apx.reconcile.kept_off import has_added_line, write_kept_off, write_off
from apx.reconcile.loader import ROUTINES, parse_routine, read_file, routine_files, turned_off
from apx.reconcile.plan import ProjectState, plan
from apx.reconcile.record import Via
from apx.reconcile.typed_secrets import TypedSecrets
from apx.spec.documents.editor import Edits, edit
from apx.spec.routine import Routine, load_routine
from apx.spec.validation import keys_of
from apx.system import scripts
from apx.system.files import write_atomically
from apx.workspace import Workspace

_MAX_ID_LENGTH = 60


@dataclass(frozen=True)
class RoutineFile:
    path: str
    """The path is relative to the project's folder."""
    content: bytes

    @property
    def version(self) -> str:
        return hashlib.sha256(self.content).hexdigest()


def routine_id_for(name: str) -> str:
    """Turn the name that a person gave a routine into its id, which is also its file's name."""
    slug = re.sub(r"[^\w]+", "-", unicodedata.normalize("NFC", name).lower()).strip("-")
    routine_id = slug[:_MAX_ID_LENGTH].strip("-")
    if not routine_id:
        raise ApxError(f"`{name}` cannot name a routine: use at least one letter or digit.")
    return routine_id


def new_file(routine_id: str, keys: Mapping[str, Any]) -> RoutineFile:
    path = f"{ROUTINES}/{routine_id}.yaml"
    ordered = sorted(keys, key=lambda key: [*keys_of(Routine), key].index(key))
    return RoutineFile(path, edit(b"", path, {(key,): keys[key] for key in ordered}))


def read_routine_file(workspace: Workspace, routine: AppliedRoutine) -> RoutineFile:
    return RoutineFile(routine.file, read_file(workspace.project(routine.project).folder, routine.file))


def has_pending_edits(workspace: Workspace, routine: AppliedRoutine) -> bool:
    try:
        return load_routine(read_routine_file(workspace, routine).content, routine.file).canonical() != routine.spec
    except InvalidFileError:
        return True


def add_routine(
    workspace: Workspace, project: Project, routine_id: str, keys: Mapping[str, Any], *, via: Via
) -> AppliedRoutine:
    return add_file(workspace, project, new_file(routine_id, keys), via=via)


def add_file(workspace: Workspace, project: Project, file: RoutineFile, *, via: Via) -> AppliedRoutine:
    routine_id = PurePosixPath(file.path).stem
    with reconcile_lock(workspace):
        require_editable(project)
        applied = applied_state(workspace, project)
        taken = {name.casefold() for name in (*applied.routines, *routine_files(project.folder))}
        if routine_id.casefold() in taken:
            raise ApxError(f"{project.name} already has a routine `{routine_id}`. Choose another name.")
        save_routines(workspace, project, applied, {routine_id: file}, via)
    return workspace.routine(f"{project.name}/{routine_id}")


def change_routine(
    workspace: Workspace, routine: AppliedRoutine, edits: Edits, *, via: Via, version: str | None = None
) -> None:
    """Edit a routine's file and apply it. With `version`, a file that has changed since it was shown is refused."""
    with reconcile_lock(workspace):
        project = workspace.project(routine.project)
        require_editable(project)
        applied, file = applied_state(workspace, project), read_routine_file(workspace, routine)
        if version not in (None, file.version):
            raise ApxError(f"{file.path} has changed since you opened it. Open it again to see how.")
        live = parse_routine(routine.id, file.path, file.content, partial(scripts.hash_scripts, project.folder))
        on_disk = replace(applied, routines={**applied.routines, routine.id: live})
        require_no_changes(plan(applied, on_disk), file.path)
        edited = replace(file, content=edit(file.content, file.path, edits))
        save_routines(workspace, project, applied, {routine.id: edited}, via)


def set_enabled(workspace: Workspace, routine: AppliedRoutine, on: bool, *, via: Via) -> None:
    """Turn a routine on or off. Turning off works whatever state the file is in, and applies nothing else."""
    if on:
        _turn_on(workspace, routine, via)
    else:
        _turn_off(workspace, routine, via)


def _turn_on(workspace: Workspace, routine: AppliedRoutine, via: Via) -> None:
    with reconcile_lock(workspace):
        write_kept_off(workspace, workspace.project(routine.project))
    # A line that apx added comes out again, and one that the owner wrote stays.
    file = read_routine_file(workspace, routine)
    is_added = has_added_line(workspace, workspace.project(routine.project), file.path, file.content)
    change_routine(workspace, routine, {("enabled",): None if is_added else True}, via=via)


def _turn_off(workspace: Workspace, routine: AppliedRoutine, via: Via) -> None:
    with reconcile_lock(workspace):
        project = workspace.project(routine.project)
        require_editable(project, to_stop=True)
        applied = applied_state(workspace, project)
        old = applied.routines[routine.id]
        off = turned_off(old, KEPT_OFF)
        try:
            write_off(workspace, project, old.file)
            off = off._replace(digest="")
        except InvalidFileError as error:
            raise ApxError(
                f"It is off, and stays off. Its file could not be edited, so apx does that once it is mended:\n{error}"
            ) from None
        finally:
            record_edit(workspace, project, applied, replace(applied, routines={**applied.routines, old.id: off}), via)


def remove_routine(workspace: Workspace, routine: AppliedRoutine, *, via: Via) -> str:
    """Delete a routine's file. Return a warning about the routines that followed it, or "" if none did."""
    with reconcile_lock(workspace):
        project = workspace.project(routine.project)
        require_editable(project, to_stop=True)
        applied = applied_state(workspace, project)
        (project.folder / routine.file).unlink(missing_ok=True)
        rest = {name: other for name, other in applied.routines.items() if name != routine.id}
        record_edit(workspace, project, applied, replace(applied, routines=rest), via)
    followers = sorted(name for name, other in rest.items() if other.after_routine == routine.id)
    if not followers:
        return ""
    return f"It no longer starts {', '.join(followers)}: change or remove `after` there."


def save_routines(
    workspace: Workspace, project: Project, applied: ProjectState, files: Mapping[str, RoutineFile], via: Via
) -> None:
    """Write files, given by their routines' ids, and apply those alone. The caller holds the reconcile lock."""
    edited = dict(applied.routines)
    hash_scripts = partial(scripts.hash_scripts, project.folder)
    secrets = TypedSecrets.of(workspace.secrets)
    for routine_id, file in files.items():
        secrets.refuse(file.path, file.content)
        edited[routine_id] = parse_routine(routine_id, file.path, file.content, hash_scripts)
    broken = broken_links(edited, edited)
    for routine_id, file in files.items():
        if routine_id in broken:
            raise InvalidFileError([Problem(file.path, 1, broken[routine_id], "after.routine")])
        require_no_changes(pending_scripts(applied, [edited[routine_id].scripts]), file.path)
    workspace.redactor()  # A broken config stops the edit here, before the file is touched.
    for file in files.values():
        write_atomically(project.folder / file.path, file.content)
    record_edit(workspace, project, applied, replace(applied, routines=edited), via)
