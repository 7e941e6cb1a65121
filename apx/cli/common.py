"""What the commands share: their options, and opening the workspace."""

import gc
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import tzinfo
from pathlib import Path
from typing import Annotated, Any

import typer
from typer.core import TyperGroup

from apx.cli.output import Styled, echo_err
from apx.errors import InvalidFileError, UsageError
from apx.ledger import projects, routines
from apx.system.secrets import MAX_SECRET_LENGTH
from apx.workspace import Workspace


class _Group(TyperGroup):
    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        """Pass options typed before a subcommand on to it. They would otherwise be silently dropped."""
        original = list(args)
        rest = super().parse_args(ctx, args)
        if ctx._protected_args:
            ctx.args = [*original[: -len(rest) - 1], *rest]
        return list(ctx.args)


def new_app() -> typer.Typer:
    return typer.Typer(cls=_Group, add_completion=False, rich_markup_mode=None)


def _complete_routine_id(incomplete: str) -> list[str]:
    return [name for name in routines.ids(Workspace.open().ledger) if name.startswith(incomplete)]


def _complete_project_name(incomplete: str) -> list[str]:
    return [
        project.name for project in projects.list_all(Workspace.open().ledger) if project.name.startswith(incomplete)
    ]


def _warn_on_home_fallback(context: typer.Context, name: str | None) -> str | None:
    """Warn, once, when Home is used because the project around this folder has never been applied."""
    here = Path.cwd()
    if name or context.resilient_parsing:
        return name
    in_project_folder = any((folder / ".apc").is_dir() for folder in (here, *here.parents))
    if not in_project_folder:
        return name
    if not context.meta.get("warned") and not Workspace.open().project_around(here):
        context.meta["warned"] = True
        echo_err("This folder's project has not been applied, so Home is meant. `apx apply` registers it.")
    return name


Json = Annotated[bool, typer.Option("--json", help="Print JSON.")]
Limit = Annotated[int, typer.Option("--limit", "-n", min=1, max=1_000_000, help="How many to show.")]
Replay = Annotated[
    int | None,
    typer.Option(metavar="N", min=1, max=100, help="Ask the model again about the last N runs, and compare."),
]
OtherModel = Annotated[str | None, typer.Option(metavar="NAME", help="Ask this model from the config instead.")]
ProjectName = Annotated[
    str | None,
    typer.Option(
        "--project",
        "-p",
        metavar="NAME",
        help="The project. Default: the one around this folder, else Home.",
        autocompletion=_complete_project_name,
        callback=_warn_on_home_fallback,
    ),
]
RoutineAddress = Annotated[
    str, typer.Argument(metavar="ID", help="A routine's id, or project/id.", autocompletion=_complete_routine_id)
]
PauseTarget = Annotated[
    str | None,
    typer.Argument(metavar="[ROUTINE|PROJECT]", help="Default: everything.", autocompletion=_complete_routine_id),
]


def parse_time_option(text: str, zone: tzinfo) -> float:
    from apx.tasks.due import parse_boundary

    try:
        return parse_boundary(text, time.time(), zone)
    except ValueError as error:
        raise UsageError(str(error)) from None


def read_secret(label: str) -> str:
    """Read a secret from a hidden prompt or stdin. An argument would be visible to other users and in shell history."""
    if sys.stdin.isatty():
        value: str = typer.prompt(label, hide_input=True, err=True)
    else:
        value = sys.stdin.read(MAX_SECRET_LENGTH + 2)
    if not value.strip():
        raise UsageError("There was no value on stdin. Pipe one in, or run this in a terminal to be asked for it.")
    return value.strip()


@contextmanager
def gc_paused() -> Iterator[None]:
    """Keep the garbage collector from searching many thousands of routines, which have no cycles for it to find."""
    gc.disable()
    try:
        yield
    finally:
        gc.enable()


def open_and_recover() -> Workspace:
    """Open the workspace and close any run whose process died, so that it is never shown as running."""
    workspace = Workspace.open()
    if workspace.orphans():
        from apx.runs.recovery import recover

        try:
            recover(workspace)
        except InvalidFileError as error:
            echo_err(f"{error}\nUntil that is mended, interrupted runs still show as running.")
    return workspace


def warn_if_not_served(workspace: Workspace) -> None:
    from apx.ledger import passes

    if not workspace.is_served and not passes.is_on_timer(workspace.ledger, time.time()):
        echo_err(
            Styled(
                "No `apx serve` is running, so nothing runs on schedule. Start it, or run `apx service install`.",
                "yellow",
            )
        )
