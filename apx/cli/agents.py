"""`apx agents`."""

from typing import TYPE_CHECKING, Annotated

import typer

from apx.cli.common import Json, ProjectName, new_app
from apx.cli.output import echo, echo_json, echo_table
from apx.errors import ApxError
from apx.system.text import one_line
from apx.workspace import Workspace

if TYPE_CHECKING:
    from apx.agents.profiles import Agent

app = new_app()


@app.callback(invoke_without_command=True)
def list_agents(context: typer.Context, project: ProjectName = None, as_json: Json = False) -> None:
    """List the agents that a project's routines can name."""
    if context.invoked_subcommand:
        return
    from apx.agents import profiles

    workspace = Workspace.open()
    found = profiles.list_agents(workspace.home, workspace.project(project).folder)
    if as_json:
        echo_json(list(map(_as_json, found)))
    else:
        echo_table(("agent", "model", "skills", "description"), map(_row, found))


@app.command()
def add(
    slug: Annotated[str, typer.Argument(metavar="SLUG", help="What routines will call it.")],
    project: ProjectName = None,
) -> None:
    """Write a new agent's file, for you to fill in."""
    from apx.agents import profiles

    owner = Workspace.open().project(project)
    if owner.remote:
        raise ApxError(f"{owner.name} follows a remote: add the agent there.")
    file = profiles.create(owner.folder, slug)
    echo(f"Wrote {file}\nPut its instructions there, and name it in a routine with `agent: {file.stem}`.")


def _row(agent: "Agent") -> list[str]:
    skills = "all"
    if agent.skills is not None:
        skills = one_line(", ".join(agent.skills), 40) or "none"
    return [agent.slug, agent.model or "default", skills, one_line(agent.description)]


def _as_json(agent: "Agent") -> dict[str, object]:
    return {
        "slug": agent.slug,
        "name": agent.name,
        "description": agent.description,
        "model": agent.model,
        "skills": agent.skills,
        "file": str(agent.file) if agent.file else None,
    }
