"""The command line: it parses, calls and prints, and holds no rules.

Each command is a module of this package with a Typer named `app`, imported only when it is asked for.
"""

import os
import re
from collections.abc import Iterator, Mapping, Sequence
from importlib import import_module
from typing import Annotated, Any

import typer
from typer.core import TyperGroup

from apx import __version__
from apx.cli.output import echo_err
from apx.errors import ApxError, UsageError

COMMANDS = (
    *("setup", "init", "import", "check", "test", "diff", "apply", "serve", "open", "status", "doctor"),
    *("routines", "runs", "agenda", "history", "pause", "resume", "inbox", "remind", "tasks", "usage"),
    *("projects", "agents", "mcps", "extensions", "channels", "secrets", "service", "backup", "restore"),
)


class _LazyCommands(Mapping[str, Any]):
    def __getitem__(self, name: str) -> Any:
        if name not in COMMANDS:
            raise KeyError(name)
        command = typer.main.get_command(import_module(f"{__name__}.{name}").app)
        command.name = name
        return command

    def __iter__(self) -> Iterator[str]:
        return iter(COMMANDS)

    def __len__(self) -> int:
        return len(COMMANDS)


class _LazyGroup(TyperGroup):
    def __init__(self, **settings: Any) -> None:
        settings["commands"] = _LazyCommands()
        super().__init__(**settings)


app = typer.Typer(cls=_LazyGroup, rich_markup_mode=None, context_settings={"help_option_names": ["-h", "--help"]})


@app.callback(invoke_without_command=True)
def apx(
    context: typer.Context, version: Annotated[bool, typer.Option("--version", help="Show the version.")] = False
) -> None:
    """Run an AI agent's recurring work from files kept in git, and hear only when there is something to say."""
    if version:
        print(f"apx {__version__}")
        raise typer.Exit
    if not context.invoked_subcommand:
        print(context.get_help())
        raise typer.Exit


def run(arguments: Sequence[str]) -> int:
    """Run a command and return its exit code. This is the one error boundary: any error ends as a line or two."""
    try:
        if re.search("[\ud800-\udfff]", "".join(arguments)):
            raise UsageError("An argument is not UTF-8 text. Check the terminal's encoding.")
        return typer.main.get_command(app).main(arguments, prog_name="apx", standalone_mode=False) or 0
    except typer.TyperException as error:
        command = getattr(getattr(error, "ctx", None), "command_path", "apx")
        echo_err(f"{error.format_message()}\nSee `{command} --help`.")
        return error.exit_code
    except typer.Abort:
        echo_err("Stopped.")
    except ApxError as error:
        echo_err(str(error))
        return error.exit_code
    except OSError as error:
        echo_err(f"{error.filename or 'A file or the current folder'}: {error.strerror or error}.")
    except Exception as error:
        if os.environ.get("APX_DEBUG"):
            raise
        echo_err(f"This is a bug in apx: {error!r}\nSet APX_DEBUG=1 to see where.")
    return 1
