"""`apx agents`."""

from collections.abc import Sequence
from typing import Annotated

import typer

from apx.cli.common import Json, ProjectName, new_app
from apx.cli.output import echo, echo_json, echo_table
from apx.errors import ApxError
from apx.system.text import one_line
from apx.workspace import Workspace

app = new_app()


@app.callback(invoke_without_command=True)
def agents(context: typer.Context, project: ProjectName = None, as_json: Json = False) -> None:
    """List the agents that a project's routines can name."""
    context.obj = project
    if context.invoked_subcommand:
        return
    from apx.agents import profiles

    workspace = Workspace.open()
    found = profiles.list_agents(workspace.home, workspace.project(project).folder)
    if as_json:
        echo_json(
            [
                {
                    "slug": agent.slug,
                    "name": agent.name,
                    "description": agent.description,
                    "model": agent.model,
                    "skills": agent.skills,
                    "file": str(agent.file) if agent.file else None,
                }
                for agent in found
            ]
        )
        return
    echo_table(
        ("agent", "model", "skills", "description"),
        (
            (
                agent.slug,
                agent.model or "default",
                _format_skills(agent.skills),
                one_line(agent.description),
            )
            for agent in found
        ),
    )


@app.command()
def add(
    context: typer.Context,
    slug: Annotated[str, typer.Argument(metavar="SLUG", help="What routines will call it.")],
    project: ProjectName = None,
) -> None:
    """Write a new agent's file, for you to fill in."""
    from apx.agents import profiles

    owner = Workspace.open().project(project or context.obj)
    if owner.remote:
        raise ApxError(f"{owner.name} follows a remote: add the agent there.")
    file = profiles.create(owner.folder, slug)
    echo(f"Wrote {file}\nPut its instructions there, and name it in a routine with `agent: {file.stem}`.")


def _format_skills(skills: Sequence[str] | None) -> str:
    if skills is None:
        return "all"
    return one_line(", ".join(skills), 40) or "none"
