"""What several commands share: their Typer, options and completions."""

import sys
from datetime import tzinfo
from pathlib import Path
from typing import Annotated, Any

import typer
from typer.core import TyperGroup

from apx.cli.output import complain
from apx.errors import UsageError
from apx.ledger import projects, routines
from apx.system.clock import parse_moment
from apx.system.secrets import LARGEST
from apx.workspace import Workspace


class _Group(TyperGroup):
    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        """An option typed before a subcommand is the subcommand's. It would otherwise be dropped without a word."""
        typed = list(args)
        rest = super().parse_args(ctx, args)
        if ctx._protected_args:
            ctx.args = [*typed[: -len(rest) - 1], *rest]
        return list(ctx.args)


def new_app() -> typer.Typer:
    return typer.Typer(cls=_Group, add_completion=False, rich_markup_mode=None)


def _routine_ids(incomplete: str) -> list[str]:
    return [name for name in routines.ids(Workspace.open().ledger) if name.startswith(incomplete)]


def _project_names(incomplete: str) -> list[str]:
    return [project.name for project in projects.every(Workspace.open().ledger) if project.name.startswith(incomplete)]


def _remark_on_fallback(context: typer.Context, name: str | None) -> str | None:
    here = Path.cwd()
    if name or context.resilient_parsing or not any((place / ".apc").is_dir() for place in (here, *here.parents)):
        return name
    if not context.meta.get("remarked") and not Workspace.open().project_around(here):
        context.meta["remarked"] = True
        complain("This folder's project has not been applied, so Home is meant. `apx apply` registers it.")
    return name


Json = Annotated[bool, typer.Option("--json", help="Print JSON.")]
Limit = Annotated[int, typer.Option("--limit", "-n", min=1, max=1_000_000, help="How many to show.")]
ProjectName = Annotated[
    str | None,
    typer.Option(
        "--project",
        "-p",
        metavar="NAME",
        help="The project. Default: the one around this folder, else Home.",
        autocompletion=_project_names,
        callback=_remark_on_fallback,
    ),
]
RoutineAddress = Annotated[
    str, typer.Argument(metavar="ID", help="A routine's id, or project/id.", autocompletion=_routine_ids)
]
PauseTarget = Annotated[
    str | None, typer.Argument(metavar="[ROUTINE|PROJECT]", help="Default: everything.", autocompletion=_routine_ids)
]


def moment_from(text: str, zone: tzinfo) -> float:
    try:
        return parse_moment(text, zone)
    except ValueError as error:
        raise UsageError(str(error)) from None


def read_secret(label: str) -> str:
    """From a hidden prompt or stdin, never from the command line, which other users and the shell's history can see."""
    value: str = typer.prompt(label, hide_input=True, err=True) if sys.stdin.isatty() else sys.stdin.read(LARGEST + 2)
    if not value.strip():
        raise UsageError("There was no value on stdin. Pipe one in, or run this in a terminal to be asked for it.")
    return value.strip()
