"""Opening the workspace for a command that shows or starts runs."""

from apx.cli.output import Styled, complain
from apx.errors import InvalidFileError
from apx.workspace import Workspace


def open_recovered() -> Workspace:
    """Open the workspace and close any run whose process died, so that it is never shown as running."""
    workspace = Workspace.open()
    if workspace.orphans():
        from apx.runs.recovery import recover

        try:
            recover(workspace)
        except InvalidFileError as error:
            complain(f"{error}\nUntil that is mended, interrupted runs still show as running.")
    return workspace


def remark_if_not_served(workspace: Workspace) -> None:
    if not workspace.is_served:
        complain(
            Styled(
                "No `apx serve` is running, so nothing runs on schedule. Start it, or run `apx service install`.",
                "yellow",
            )
        )
