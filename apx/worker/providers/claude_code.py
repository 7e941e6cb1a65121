"""The owner's own Claude Code, which signs each request itself. Its tools, hooks and settings are off."""

import re
import subprocess

from pydantic_ai.models.claude_agent import ClaudeAgentModel
from pydantic_ai.providers.claude_agent import ClaudeAgentProvider

from apx.agents.worker.protocol import Endpoint
from apx.errors import ApxError

# An older one may read a file that a prompt or a tool's result mentions as `@path`, whatever the agent's grants.
MIN_VERSION = (2, 1, 248)
_VERSION_TIMEOUT = 30


def model_at(endpoint: Endpoint) -> ClaudeAgentModel:
    assert endpoint.program
    if _version(endpoint.program) < MIN_VERSION:
        needed = ".".join(map(str, MIN_VERSION))
        raise ApxError(f"The model `{endpoint.label}` needs Claude Code {needed} or later. Run `claude update`.")
    # It runs outside every project, so it finds none of their files.
    return ClaudeAgentModel(endpoint.name, provider=ClaudeAgentProvider(cli_path=endpoint.program, cwd="/"))


def _version(program: str) -> tuple[int, ...]:
    try:
        output = subprocess.check_output(
            [program, "--version"], stdin=subprocess.DEVNULL, text=True, timeout=_VERSION_TIMEOUT
        )
    except (OSError, subprocess.SubprocessError):
        raise ApxError(f"Claude Code does not start. Run `{program} --version` to see why.") from None
    return tuple(map(int, re.findall(r"\d+", output)[:3]))
