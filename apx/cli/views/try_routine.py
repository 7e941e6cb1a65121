"""`apx routines try`, with and without `--replay`."""

from apx.cli.output import echo, echo_json
from apx.cli.views.run_now import StepPrinter
from apx.cli.views.trials import echo_answers, echo_progress, echo_try
from apx.trials import candidates, summary
from apx.trials.comparisons import Edit, Status
from apx.trials.endings import Verdict
from apx.trials.live import try_routine
from apx.trials.replay import replay
from apx.trials.session import open_workspace


async def show_try(address: str, limit: int | None, model: str | None, as_json: bool) -> bool:
    """Return whether nothing failed."""
    with open_workspace() as workspace:
        candidate = candidates.find(workspace, address).with_model(workspace, model)
        if limit is None:
            echo_progress(f"Trying {candidate.routine.file}…")
            result = await try_routine(workspace, candidate, StepPrinter().show)
            echo_try(result, as_json)
            return result.ending.verdict is not Verdict.FAILED
        candidate = candidates.with_followed_history(workspace, candidate)
        edit = Edit(candidates.applied_version(workspace, candidate), candidate)
        (replayed,) = await replay(workspace, [edit], limit, echo_progress)
        if as_json:
            echo_json(summary.as_json(replayed))
        else:
            echo_answers(replayed, workspace.config.zone)
            echo(f"{candidate.routine.id}: ", "\n".join(summary.summary_lines(replayed)))
        return not replayed.having(Status.FAILED)
