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
from apx.reconcile.remote.clones import followed_or_same
from apx.runs.context import RunClaim, RunContext
from apx.runs.runner import Runner
from apx.scheduler import dry_run
from apx.spec.actions import ACTIONS
from apx.spec.routine import Routine, Tools
from apx.system import scripts
from apx.trials import approved
from apx.workspace import Workspace


class UnapprovedModelError(ApxError):
    """An edit names a model at another service than the one that gets the routine's input today."""


@dataclass(frozen=True)
class Candidate:
    project: Project
    routine: AppliedRoutine
    """Its key is 0 if no routine with its id was ever applied."""
    model: str | None = None
    """The model to ask in place of its own."""
    is_named: bool = False
    """Whether the owner named its file or has it in the editor, which approves its `pre` or source this once."""

    @cached_property
    def spec(self) -> Routine:
        return Routine.model_validate_json(self.routine.spec)

    @property
    def pre_scripts(self) -> set[tuple[str, str]]:
        return approved.pre_scripts(self.routine, self.spec)

    def with_model(self, workspace: Workspace, model: str | None) -> "Candidate":
        if model is None:
            return self
        return replace(self, model=resolve_model_name(workspace.config, model))

    def new_run(self, runner: Runner) -> RunContext:
        """Return a run with no record. It has no more grants or `daily_tokens` than the applied routine."""
        workspace = runner.workspace
        run = runner.prepare(RunClaim(0, self.routine, self.project, Origin.OWNER), workspace.redactor())
        applied = applied_version(workspace, self) or self
        limits = [version.spec.daily_tokens for version in (self, applied) if version.spec.daily_tokens]
        tools, _ = self.approved_tools(workspace)
        changes = {
            "model": self.model or self.spec.model,
            "daily_tokens": min(limits, default=None),
            "tools": tools,
        }
        run.spec = run.spec.model_copy(update=changes)
        if ACTIONS[self.spec.action].uses_model:
            approved.require_approved_instructions(workspace, self.project, self.spec)
        return run

    def approved_tools(self, workspace: Workspace) -> tuple[Tools, list[str]]:
        """Return the tools that a trial may use, and the grants that it must do without."""
        applied = applied_version(workspace, self)
        return approved.approved_tools(self.spec.tools, applied.spec.tools if applied else Tools())

    def require_approved_model(self, workspace: Workspace) -> None:
        """Refuse a model that only the edit names, if it would send the routine's input to another service."""
        applied = applied_version(workspace, self)
        if self.model or not applied or len(workspace.config.models) < 2 or not ACTIONS[self.spec.action].uses_model:
            return
        new = approved.model_in(workspace, self.project.folder, self.spec)
        if not approved.is_same_service(workspace, new, self.approved_model(workspace)):
            raise UnapprovedModelError(
                f"`{new}` is at another service than the model that `{self.routine.id}` is applied with. "
                f"To send its input there, add `--model {new}`"
            )

    def approved_model(self, workspace: Workspace) -> str:
        """Return the name of the model that the applied routine asks."""
        applied = applied_version(workspace, self) or self
        return approved.approved_model(workspace, self.project.key, applied.spec)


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
        return Candidate(*dry_run.from_file(workspace, Path(address)), is_named=True)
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


def with_followed_history(workspace: Workspace, candidate: Candidate) -> Candidate:
    """Give a routine in a separate clone of a followed project that project's history."""
    project = followed_or_same(workspace, candidate.project)
    same_id = routines.with_id(workspace.ledger, candidate.routine.id)
    key = next((each.key for each in same_id if each.project_key == project.key), 0)
    return replace(candidate, project=project, routine=candidate.routine._replace(key=key, project_key=project.key))


def applied_version(workspace: Workspace, candidate: Candidate) -> Candidate | None:
    if not candidate.routine.key:
        return None
    return Candidate(candidate.project, routines.by_key(workspace.ledger, candidate.routine.key))
