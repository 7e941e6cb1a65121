from typing import Annotated

import typer

from apx.cli.common import Json, OtherModel, new_app
from apx.cli.output import echo

app = new_app()


@app.command("test")
def run_cases(
    address: Annotated[
        str | None, typer.Argument(metavar="[ID]", help="Default: every routine of the project around this folder.")
    ] = None,
    repeat: Annotated[int, typer.Option(metavar="N", min=1, max=100, help="Run each case this many times.")] = 1,
    model: OtherModel = None,
    as_json: Json = False,
) -> None:
    """Run the cases in .apc/tests/. It needs a model but no ledger, and runs no command or tool."""
    import asyncio

    from apx.cli.views.trials import echo_case_results, echo_progress
    from apx.reconcile import projects
    from apx.spec.cases import FOLDER
    from apx.trials import candidates, cases
    from apx.trials.session import open_workspace

    with open_workspace() as workspace:
        routine_id = None
        if address:
            project, routine_id = candidates.locate(workspace, address)
        else:
            project = projects.resolve(workspace, str(projects.require_project_folder(None)))[0]
        suites = cases.load_suites(workspace, project, routine_id, model)
        if not suites and not as_json:
            echo(f"There are no cases. Write some in {FOLDER}/ID.yaml, or use `apx runs keep RUN`.")
            return
        results = asyncio.run(cases.run_cases(workspace, suites, repeat, echo_progress))
    echo_case_results(results, as_json)
    if any(result.failures for result in results):
        raise typer.Exit(1)
