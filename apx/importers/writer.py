"""Writing jobs into a project as routines that are off."""

import re
import sys
from collections.abc import Callable
from dataclasses import asdict, dataclass, field
from functools import partial
from itertools import chain, count
from pathlib import Path
from typing import Any, Literal

from apx.errors import ApxError, InvalidFileError
from apx.importers import destinations
from apx.importers.job import Job
from apx.importers.routine_file import imported_before, marks_for, render
from apx.importers.skills import skill_files
from apx.ledger import projects, routines
from apx.ledger.projects import Project
from apx.reconcile.diff import applied_state, reconcile_lock
from apx.reconcile.edit_routines import RoutineFile, routine_id_for, save_routines
from apx.reconcile.edits import require_editable
from apx.reconcile.loader import ROUTINES, routine_files
from apx.reconcile.record import Via
from apx.reconcile.typed_secrets import TypedSecrets
from apx.spec.config import parse_config
from apx.spec.documents.editor import Edits, edit
from apx.spec.models import Model
from apx.spec.routine import load_routine
from apx.system.files import write_atomically
from apx.system.json_values import map_strings
from apx.system.secrets import MAX_SECRET_LENGTH, MIN_REDACTED_LENGTH, REFERENCE, is_distinctive
from apx.system.typed_credentials import is_unmistakable
from apx.workspace import Workspace


@dataclass(frozen=True)
class JobResult:
    """What an import did with one job."""

    name: str
    place: str
    status: Literal["imported", "already imported", "skipped"]
    file: Path | None = None
    schedule: str | None = None
    notes: list[str] = field(default_factory=list)
    """How the routine differs, or why the job was skipped."""
    secrets: list[str] = field(default_factory=list)

    def as_json(self) -> dict[str, Any]:
        if self.file is None:
            return asdict(self) | {"id": None}
        return asdict(self) | {"id": self.file.stem, "file": str(self.file)}


def import_jobs(workspace: Workspace, project: Project, tool: str, jobs: list[Job]) -> list[JobResult]:
    """Write the jobs that no project has yet, and apply those files alone if the project is registered."""
    with reconcile_lock(workspace):
        if project.key:
            require_editable(project)
        batch = _Batch(workspace, project)
        results = batch.add_all(jobs, marks_for(tool, jobs))
        batch.save()
    return results


def new_jobs(workspace: Workspace, tool: str, jobs: list[Job]) -> list[Job]:
    """List the jobs that an import would take."""
    known = imported_before(project.folder for project in projects.list_all(workspace.ledger))
    return [job for job, mark in zip(jobs, marks_for(tool, jobs), strict=True) if not job.refusal and mark not in known]


class _Batch:
    """What an import is going to write. Nothing is written until every job has been judged."""

    def __init__(self, workspace: Workspace, project: Project) -> None:
        self._workspace = workspace
        self._project = project
        folders = {project.folder, *(other.folder for other in projects.list_all(workspace.ledger))}
        self._known = imported_before(folders)
        self._taken = {name.casefold() for name in routine_files(project.folder)}
        if project.key:
            self._taken |= {name.casefold() for name in applied_state(workspace, project).routines}
        self._secrets = {name: workspace.secrets.get(name) for name in workspace.secrets.names()}
        self._models = dict(workspace.config.models)
        self._typed_secrets = TypedSecrets(self._secrets)
        self._credentials: list[str] = []
        self._new_secrets: dict[str, str] = {}
        self._new_models: dict[str, Model] = {}
        self._routines: dict[str, RoutineFile] = {}
        self._interval_starts: dict[str, int] = {}
        self._skills: dict[str, bytes] = {}

    def add_all(self, jobs: list[Job], marks: list[str]) -> list[JobResult]:
        results: dict[int, JobResult] = {}
        found = [value for job in jobs for value in job.credentials.values.values()]
        self._credentials = sorted({*filter(is_unmistakable, self._secrets.values()), *filter(is_distinctive, found)})
        # A job that follows another needs that one's id.
        for job, mark in sorted(zip(jobs, marks, strict=True), key=lambda pair: _depth(pair[0])):
            if job.follows:
                self._set_after(job, results[id(job.follows)])
            results[id(job)] = self._add(job, mark)
        return [results[id(job)] for job in jobs]

    def save(self) -> None:
        if not self._routines:
            return
        workspace = self._workspace
        if self._new_models:
            file = workspace.home.config_file
            edits: Edits = {
                ("models", name): model.model_dump(mode="json", exclude_defaults=True)
                for name, model in self._new_models.items()
            }
            content = edit(file.read_bytes(), str(file), edits)
            workspace.save_config(content, parse_config(content, str(file)))
        for name, value in self._new_secrets.items():
            workspace.secrets.set(name, value)
        for path, content in self._skills.items():
            write_atomically(self._project.folder / path, content)
        if self._project.key:
            applied = applied_state(workspace, self._project)
            save_routines(workspace, self._project, applied, self._routines, Via.COMMAND)
            routines.set_interval_starts(workspace.ledger, self._project.key, self._interval_starts)
            return
        for routine in self._routines.values():
            write_atomically(self._project.folder / routine.path, routine.content)

    def _set_after(self, job: Job, other: JobResult) -> None:
        if other.file and other.file.is_relative_to(self._project.folder / ROUTINES):
            job.keys |= {"after": other.file.stem, "schedule": ""}
        else:
            job.refusal = f"It reads the output of `{other.name}`, which is not in this project."

    def _add(self, job: Job, mark: str) -> JobResult:
        whole = "\n".join(map(str, [job.name, *job.keys.values(), *job.keys.get("env", {}).values()]))
        job.credentials.extract_known(job.keys, [value for value in self._credentials if value in whole])
        mask = job.credentials.masked
        job.name = mask(job.name)
        if mark in self._known:
            return JobResult(job.name, job.place, "already imported", self._known[mark])
        if job.refusal:
            return JobResult(job.name, job.place, "skipped", notes=[mask(job.refusal)])
        if any("\0" in value or len(value) > MAX_SECRET_LENGTH for value in job.credentials.values.values()):
            return JobResult(job.name, job.place, "skipped", notes=["A credential of its cannot be kept as a secret."])
        models = self._fit_to_this_apx(job)
        skills = dict(skill_files(job, self._project.folder))
        routine_id, job.name = self._free_id_and_name(job.name)
        names = self._secret_names(job, tool=mark.split()[0])
        job.keys = _with_secret_names(job.keys, names)
        _note_weak_secrets(job, names)
        job.keys["description"] = mask(job.keys.get("description", ""))
        job.notes = list(map(mask, job.notes))
        file = RoutineFile(f"{ROUTINES}/{routine_id}.yaml", render(job, routine_id, mark))
        try:
            self._typed_secrets.refuse(file.path, file.content)
            load_routine(file.content, file.path)
        except InvalidFileError as error:
            return JobResult(job.name, job.place, "skipped", notes=[mask(each.message) for each in error.problems])
        self._taken.add(routine_id.casefold())
        self._routines[routine_id] = file
        if job.interval_start and not job.follows:
            self._interval_starts[routine_id] = job.interval_start
        self._models |= models
        self._new_models |= models
        self._skills |= {path: _with_secret_names(text.decode(), names).encode() for path, text in skills.items()}
        for provisional, name in names.items():
            self._secrets[name] = self._new_secrets[name] = job.credentials.values[provisional]
        schedule = job.keys["schedule"] or f"after {job.keys['after']}"
        path = self._project.folder / file.path
        return JobResult(job.name, job.place, "imported", path, schedule, job.notes, sorted(set(names.values())))

    def _fit_to_this_apx(self, job: Job) -> dict[str, Model]:
        """Set a job's zone, agent, channel and model. Return the models that config.yaml needs for it."""
        config = self._workspace.config
        destinations.keep_machine_zone(job, config)
        destinations.set_agent(job, self._workspace.home, self._project.folder)
        destinations.set_channel(job, config)
        new_models = destinations.set_model(job, self._models)
        keeps_step = bool(job.interval_start and self._project.key)
        if job.keys["schedule"].startswith("every ") and not keeps_step:
            job.note("Its interval is the same, but counts from when it is applied, so it falls at other times.")
        return new_models

    def _free_id_and_name(self, name: str) -> tuple[str, str]:
        """Choose an id that no routine has. If it needs a number, the name gets it too, to tell them apart."""
        encoding = sys.getfilesystemencoding()
        try:
            wanted = routine_id_for(name.encode(encoding, "ignore").decode(encoding))
        except ApxError:
            wanted = "job"
        routine_id = _numbered(wanted, lambda candidate: candidate.casefold() in self._taken)
        return routine_id, name + routine_id.removeprefix(wanted).replace("-", " ")

    def _secret_names(self, job: Job, tool: str) -> dict[str, str]:
        """Choose each credential's secret: one that has its value already, or else a name that is free."""
        names: dict[str, str] = {}
        for provisional, value in job.credentials.values.items():
            same = [name for name, stored in self._secrets.items() if stored == value]
            free = _numbered(f"{tool}-{provisional}", lambda name: name in self._secrets or name in names.values())
            names[provisional] = same[0] if same else free
        return names


def _note_weak_secrets(job: Job, names: dict[str, str]) -> None:
    for provisional, name in names.items():
        value = job.credentials.values[provisional]
        if len(value) >= MIN_REDACTED_LENGTH and value.isalpha() and not is_distinctive(value):
            job.note(f"The secret `{name}` is a plain word, which apx now masks in every text. Best change it.")


def _numbered(name: str, is_taken: Callable[[str], bool]) -> str:
    candidates = chain([name], (f"{name}-{number}" for number in count(2)))
    return next(candidate for candidate in candidates if not is_taken(candidate))


def _with_secret_names(value: Any, names: dict[str, str]) -> Any:
    """Replace the provisional names of secrets in a text, or in a job's keys."""

    def rename(match: re.Match[str]) -> str:
        return f"secret://{names.get(match[1], match[1])}"

    return map_strings(partial(REFERENCE.sub, rename), value)


def _depth(job: Job) -> int:
    """Count the jobs that run before this one, in its chain of `after`."""
    depth = 0
    while job.follows:
        job, depth = job.follows, depth + 1
    return depth
