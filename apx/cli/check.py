from typing import Annotated

import typer

from apx.cli.common import Json, new_app
from apx.cli.output import echo, echo_err, echo_json
from apx.system.text import pluralize

app = new_app()


@app.command()
def check(
    targets: Annotated[
        list[str] | None,
        typer.Argument(metavar="[DIR]...", help="Projects, or files in them. Default: the one around this folder."),
    ] = None,
    as_json: Json = False,
) -> None:
    """Validate a project's files. It needs no ledger, config or secrets."""
    import os
    from pathlib import Path

    from apx.reconcile.case_files import case_problems
    from apx.reconcile.loader import load_project
    from apx.reconcile.plan import ProjectState
    from apx.reconcile.projects import require_project_folder
    from apx.reconcile.typed_secrets import TypedSecrets
    from apx.system.home import Home
    from apx.system.secrets import Secrets
    from apx.system.typed_credentials import mask_for_review

    secrets = TypedSecrets.of(Secrets(Home.as_named().secrets_folder))
    problems = []
    routine_count = 0
    for folder in dict.fromkeys(map(require_project_folder, targets or ["."])):
        loaded = load_project(folder, ProjectState(), secrets)
        is_current = Path.cwd().is_relative_to(folder)
        is_only_target = [Path(target).resolve() for target in targets or ()] == [folder]
        prefix = "" if is_current or is_only_target else f"{os.path.relpath(folder)}/"
        found = [*loaded.problems, *case_problems(folder)]
        problems += [each._replace(file=prefix + each.file, message=mask_for_review(each.message)) for each in found]
        routine_count += len(loaded.state.routines)
    if as_json:
        echo_json({"problems": [{"file": each.file, "line": each.line, "message": each.message} for each in problems]})
    elif problems:
        echo_err("\n".join(map(str, problems)))
    else:
        echo(f"{pluralize(routine_count, 'routine')}, and no problems.")
    if problems:
        raise typer.Exit(1)
