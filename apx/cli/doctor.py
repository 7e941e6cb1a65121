from typing import Annotated

import typer

from apx.cli.common import Json, new_app
from apx.cli.output import Styled, echo, echo_json
from apx.workspace import Workspace

app = new_app()

_STYLES = {"ok": "green", "warning": "yellow", "broken": "red", "skipped": "dim"}
_MARGIN = " " * 21


@app.command()
def doctor(
    offline: Annotated[bool, typer.Option("--offline", help="Try no model, channel, remote or MCP server.")] = False,
    as_json: Json = False,
) -> None:
    """Find what would stop routines or notices, and say how to fix it. Exits 1 if something is broken."""
    from apx.doctor.checks import run_checks
    from apx.doctor.result import Level

    findings = []
    for finding in run_checks(Workspace.open(), offline=offline):
        findings.append(finding)
        if not as_json:
            message = finding.message.replace("\n", f"\n{_MARGIN}")
            echo(Styled(f"{finding.level:9}", _STYLES[finding.level]), f"{finding.subject:12}{message}")
    if as_json:
        echo_json([finding._asdict() for finding in findings])
    if any(finding.level is Level.BROKEN for finding in findings):
        raise typer.Exit(1)
