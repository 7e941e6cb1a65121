"""Checks of each project: its files, its branch and its MCP servers."""

import asyncio
from collections.abc import Iterator

from apx.agents.mcp.check import list_tools
from apx.agents.mcp.servers import list_servers
from apx.doctor.result import CheckResult, broken, ok, warning
from apx.errors import ApxError
from apx.ledger import conditions, projects
from apx.ledger.conditions import ConditionKind
from apx.ledger.projects import Project
from apx.reconcile.diff import ProjectDiff, diff_latest, diff_project
from apx.reconcile.holds import how_to_clear
from apx.spec.servers import Server
from apx.system.git import GitError
from apx.system.text import pluralize
from apx.trust.checkout import why_foreign
from apx.workspace import Workspace

_MAX_PROBLEMS_SHOWN = 5


def check_projects(workspace: Workspace, *, offline: bool) -> Iterator[CheckResult]:
    for project in projects.list_all(workspace.ledger):
        try:
            problems = _project_problems(workspace, project, offline)
        except (ApxError, OSError) as error:
            yield broken(f"{project.name} cannot be read: {error} Mend that, or run `apx projects rm {project.name}`.")
            continue
        if problems:
            yield from problems
        else:
            yield ok(f"{project.name} is applied as its files stand.")


def _project_problems(workspace: Workspace, project: Project, offline: bool) -> list[CheckResult]:
    # This shell may reach a remote that `apx serve` cannot, so a failure on record counts either way.
    fetch_error = conditions.text_of(workspace.ledger, ConditionKind.FETCH, project.key)
    try:
        project_diff = diff_project(workspace, project) if offline else diff_latest(workspace, project)
    except GitError as error:
        project_diff = diff_project(workspace, project)
        fetch_error = f"{project.name}: {error}"
    refusal = why_foreign(workspace, project)
    # What differs on someone else's branch is not the owner's to mend or adopt.
    problems = [warning(refusal)] if refusal else list(_plan_problems(project_diff))
    waiting = conditions.text_of(workspace.ledger, ConditionKind.UPDATE, project.key)
    if waiting:
        problems.append(warning(waiting))
    if fetch_error:
        problems.append(warning(fetch_error))
    return problems


def _plan_problems(project_diff: ProjectDiff) -> Iterator[CheckResult]:
    name, problems = project_diff.project.name, project_diff.loaded.problems
    for problem in problems[:_MAX_PROBLEMS_SHOWN]:
        yield broken(f"{name}/{problem}")
    rest = len(problems) - _MAX_PROBLEMS_SHOWN
    if rest > 0:
        yield broken(f"{name} has {pluralize(rest, 'more problem')}. `apx diff {name}` lists them all.")
    if not project_diff.changes and not problems:
        return
    for hold in project_diff.holds:
        yield warning(f"Changes to {name} are held, because {hold.reason}. {how_to_clear(hold, name)}")
    if project_diff.changes and not project_diff.holds:
        yield warning(f"{name} has {pluralize(len(project_diff.changes), 'change')} to apply. Run `apx apply {name}`.")


def check_servers(workspace: Workspace, *, offline: bool) -> Iterator[CheckResult]:
    for project in projects.list_all(workspace.ledger):
        may_start = not offline and not why_foreign(workspace, project)
        for name, source in list_servers(workspace, project).items():
            if not source.enabled:
                continue
            if isinstance(source.server, Server) and not source.server.sandbox.enabled:
                yield ok(f"`{name}` of {project.name} runs with NO SANDBOX, as its entry asks.")
            if source.missing_sandbox_line:
                yield broken(f"`{name}` of {project.name} cannot work as it is. {source.missing_sandbox_line}")
            elif not may_start:
                yield _check_server_offline(workspace, project, name)
            else:
                yield _check_server_starts(workspace, project, name)


def _check_server_starts(workspace: Workspace, project: Project, name: str) -> CheckResult:
    try:
        tools = asyncio.run(list_tools(workspace, project, name))
    except ApxError as error:
        return broken(f"{project.name}: {error}\n{_server_fix(project, name)}")
    return ok(f"`{name}` of {project.name} starts, and has {pluralize(len(tools), 'tool')}.")


def _check_server_offline(workspace: Workspace, project: Project, name: str) -> CheckResult:
    problem = conditions.text_of(workspace.ledger, ConditionKind.SERVER, project.key, name)
    if problem:
        return warning(f"{problem}\n{_server_fix(project, name)}")
    return ok(f"`{name}` of {project.name} is on, and was not started.")


def _server_fix(project: Project, name: str) -> str:
    return f"Mend it, then run `apx mcps test {name} --project {project.name}`."
