"""The routine under trial: a version that need not be applied, with the history of the one that is."""

import unicodedata
from dataclasses import dataclass, replace
from functools import cached_property, partial
from pathlib import Path

from apx.agents.llm.endpoints import resolve_model_name
from apx.errors import ApxError
from apx.ledger import routines
from apx.ledger.projects import Project
from apx.ledger.routines import AppliedRoutine, DeclaredRoutine
from apx.ledger.runs import Origin
from apx.reconcile import loader, projects
from apx.runs.context import RunClaim, RunContext
from apx.runs.runner import Runner
from apx.scheduler import dry_run
from apx.spec.routine import Routine
from apx.system import scripts
from apx.workspace import Workspace


@dataclass(frozen=True)
class Candidate:
    project: Project
    routine: AppliedRoutine
    """Its key is 0 if no routine with its id was ever applied."""
    model: str | None = None
    """The model to ask in place of its own."""

    @cached_property
    def spec(self) -> Routine:
        return Routine.model_validate_json(self.routine.spec)

    def with_model(self, workspace: Workspace, model: str | None) -> "Candidate":
        if model is None:
            return self
        return replace(self, model=resolve_model_name(workspace.config, model))

    def new_run(self, runner: Runner) -> RunContext:
        """Return a run with no record. An edit that raises `daily_tokens` is not approved, so the lower one holds."""
        workspace = runner.workspace
        run = runner.prepare(RunClaim(0, self.routine, self.project, Origin.OWNER), workspace.redactor())
        versions = (self, applied_version(workspace, self) or self)
        limits = [version.spec.daily_tokens for version in versions if version.spec.daily_tokens]
        changes = {"model": self.model or run.spec.model, "daily_tokens": min(limits, default=None)}
        run.spec = run.spec.model_copy(update=changes)
        return run


def from_declared(workspace: Workspace, project: Project, declared: DeclaredRoutine) -> Candidate:
    return Candidate(project, dry_run.as_if_applied(workspace, project, declared))


def from_content(workspace: Workspace, project: Project, file: str, content: bytes) -> Candidate:
    routine_id = unicodedata.normalize("NFC", Path(file).stem)
    declared = loader.parse_routine(routine_id, file, content, partial(scripts.hash_scripts, project.folder))
    return from_declared(workspace, project, declared)


def from_project(workspace: Workspace, project: Project, routine_id: str) -> Candidate:
    files = loader.routine_files(project.folder).get(routine_id)
    if not files:
        raise ApxError(f"There is no file for `{routine_id}` in {project.folder / loader.ROUTINES}.")
    file = loader.require_single_file(files)
    return from_content(workspace, project, file, loader.read_file(project.folder, file))


def find(workspace: Workspace, address: str) -> Candidate:
    """Read a routine as it is on disk. `address` is a file's path, an id, or `project/id`."""
    if dry_run.is_file_name(address):
        return Candidate(*dry_run.from_file(workspace, Path(address)))
    return from_project(workspace, *locate(workspace, address))


def locate(workspace: Workspace, address: str) -> tuple[Project, str]:
    """Return the project and the id that an address means. A file in the project around this folder comes first."""
    project_name, _, routine_id = unicodedata.normalize("NFC", address).rpartition("/")
    if project_name:
        return workspace.project(project_name), routine_id
    folder = projects.project_folder(Path.cwd())
    if folder and routine_id in loader.routine_files(folder):
        return projects.resolve(workspace, str(folder))[0], routine_id
    return workspace.project(workspace.routine(address).project), routine_id


def applied_version(workspace: Workspace, candidate: Candidate) -> Candidate | None:
    if not candidate.routine.key:
        return None
    return Candidate(candidate.project, routines.by_key(workspace.ledger, candidate.routine.key))
