"""`apx mcps`."""

import re
import shlex
from typing import Annotated

import typer

from apx.cli.common import Json, ProjectName, new_app
from apx.cli.output import Styled, echo, echo_json, echo_table
from apx.errors import UsageError
from apx.ledger.projects import Project
from apx.system.text import one_line, pluralize
from apx.workspace import Workspace

app = new_app()

Name = Annotated[str, typer.Argument(metavar="NAME", help="The server's name.")]


@app.callback(invoke_without_command=True)
def list_servers(context: typer.Context, project: ProjectName = None, as_json: Json = False) -> None:
    """List a project's MCP servers, as they are applied."""
    if context.invoked_subcommand:
        return
    from apx.agents.mcp import servers

    workspace = Workspace.open()
    owner = workspace.project(project)
    redact = workspace.redactor()
    rows = [
        {"name": name, "project": owner.name, "enabled": source.enabled, "runs": redact(source.summary)}
        for name, source in servers.list_servers(workspace, owner).items()
    ]
    if as_json:
        echo_json(rows)
    elif rows:
        cells = [(str(row["name"]), "on" if row["enabled"] else "off", str(row["runs"])) for row in rows]
        echo_table(("server", "state", "runs"), cells)
    else:
        echo(f"{owner.name} has no MCP servers. Add one with: apx mcps add NAME -- COMMAND ARG…")


@app.command()
def add(
    name: Name,
    command: Annotated[list[str] | None, typer.Argument(metavar="[-- COMMAND ARG…]", help="A local server.")] = None,
    url: Annotated[str | None, typer.Option("--url", metavar="URL", help="A remote server.")] = None,
    env: Annotated[list[str] | None, typer.Option("--env", "-e", metavar="K=V", help="For a command.")] = None,
    header: Annotated[list[str] | None, typer.Option("--header", "-H", metavar="K=V", help="For a URL.")] = None,
    project: ProjectName = None,
) -> None:
    """Add a server to .apc/mcps.json, and apply it."""
    from apx.reconcile import edit_servers
    from apx.reconcile.record import Via
    from apx.spec.servers import Server

    if bool(command) == bool(url):
        raise UsageError("Give either `--url URL`, or the server's command after `--`.")
    if (url and env) or (command and header):
        raise UsageError("`--env` goes with a command, and `--header` with `--url`.")
    workspace, owner = _open_project(project)
    settings = dict(map(_parse_setting, env or header or ()))
    keys, secrets = edit_servers.build_entry(name, command or (), url, settings, workspace.secrets)
    edit_servers.apply_servers(workspace, owner, lambda text: edit_servers.add_server(text, name, keys), via=Via.MCPS)
    for secret, value in secrets.items():
        workspace.secrets.set(secret, value)
        echo(f"Kept a credential out of the file, as secret://{secret}.")
    echo(f"Added {name} to {owner.name}. Try it with: {_test_command(name, project)}")
    missing_line = Server.model_validate(keys).missing_sandbox_line
    if missing_line:
        echo(Styled(missing_line, "yellow"))


@app.command()
def rm(name: Name, project: ProjectName = None) -> None:
    """Take a server out of .apc/mcps.json, and apply that."""
    from apx.agents.mcp.sign_ins import server_sign_in
    from apx.reconcile import edit_servers
    from apx.reconcile.record import Via

    workspace, owner = _open_project(project)
    edit_servers.apply_servers(workspace, owner, lambda text: edit_servers.remove_server(text, name), via=Via.MCPS)
    server_sign_in(workspace.secrets, owner, name).forget()
    echo(f"Removed {name} from {owner.name}.")


@app.command()
def login(name: Name, project: ProjectName = None) -> None:
    """Sign in to a hosted server with OAuth, in a browser on this machine or on another."""
    import asyncio

    from apx.agents.mcp.login import sign_in

    workspace, owner = _open_project(project)
    asyncio.run(sign_in(workspace, owner, name, echo))
    echo(f"Signed in to {name}. Try it with: {_test_command(name, project)}")


@app.command("test")
def check_server(name: Name, project: ProjectName = None, as_json: Json = False) -> None:
    """Start a server as a run would, and list its tools."""
    import asyncio

    from apx.agents.mcp import check

    workspace, owner = _open_project(project)
    tools = asyncio.run(check.list_tools(workspace, owner, name))
    if as_json:
        echo_json([{"name": tool.name, "description": tool.description} for tool in tools])
        return
    echo(f"{name} works, and has {pluralize(len(tools), 'tool')}.")
    if tools:
        echo_table(("tool", "description"), ((tool.name, one_line(tool.description)) for tool in tools))


def _open_project(project: str | None) -> tuple[Workspace, Project]:
    workspace = Workspace.open()
    return workspace, workspace.project(project)


def _test_command(name: str, project: str | None) -> str:
    options = ["--project", project] if project else []
    return shlex.join(["apx", "mcps", "test", name, *options])


def _parse_setting(setting: str) -> tuple[str, str]:
    match = re.fullmatch(r"([^=:\s]+)(?:=|: *)(.*)", setting, re.DOTALL)
    if not match:
        raise UsageError("Write each `--env` and `--header` as NAME=VALUE.")
    return match[1], match[2]
