"""Noticing that a model is stuck: it makes the same calls again and again, and gets the same results."""

from collections.abc import Collection, Sequence

from apx.agents.mcp.servers import TOOL_SEPARATOR
from apx.agents.prompt import strip_data_tags
from apx.agents.proposals import PROPOSAL_PREFIX
from apx.agents.toolbox import CALL_FAILED
from apx.agents.worker.protocol import Turn
from apx.system.text import one_line

MAX_REPEATS = 3


def describe_repeats(turns: Sequence[Turn], commands: Collection[str]) -> str | None:
    """Say how the model is stuck, or return None. `commands` are the names in `tools.commands`."""
    recent = [_calls_and_results(turn) for turn in turns[-MAX_REPEATS:]]
    last = recent[-1]
    if recent.count(last) < MAX_REPEATS or any(_may_be_polling(tool, result, commands) for tool, _, result in last):
        return None
    tool, _, result = last[0]
    return (
        f"The model made the same call to `{one_line(tool, 64)}` {MAX_REPEATS} times in a row, with the same result: "
        f"{one_line(strip_data_tags(result), 300)}"
    )


def _calls_and_results(turn: Turn) -> list[tuple[str, str, str]]:
    return [(call.tool, call.arguments, result) for call, result in zip(turn.reply.calls, turn.results, strict=True)]


def _may_be_polling(tool: str, result: str, commands: Collection[str]) -> bool:
    """Tell whether a call reached something outside apx, which the model may be asking until its answer changes."""
    is_outside = tool == "fetch_url" or tool in commands or TOOL_SEPARATOR in tool
    return is_outside and not result.startswith((CALL_FAILED, PROPOSAL_PREFIX))
