"""Proposals: a call to a tool in `tools.ask` is recorded for the owner to approve, and is not made."""

import glob
import json
import time
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from fnmatch import fnmatchcase
from typing import Any

from apx.agents.mcp import servers
from apx.agents.mcp.servers import ServerDefinition, ServerGrant
from apx.agents.run import Run
from apx.agents.tools.tool import Tool, function_tool
from apx.errors import ApxError
from apx.ledger import buttons
from apx.ledger.buttons import ProposedCall
from apx.notices.buttons import fingerprint
from apx.notices.exact_text import exact_json
from apx.notices.proposals import Proposal, holds_secret
from apx.spec.routine import Tools
from apx.spec.stored_routine import StoredTools
from apx.system.button_labels import APPROVE
from apx.system.text import did_you_mean

MAX_PROPOSALS = 10
MAX_CALL_LENGTH = 10_000

# A replay knows a recorded proposal by these words.
PROPOSAL_PREFIX = "This call was not made."
NOT_MADE = f"{PROPOSAL_PREFIX} The owner will be asked to approve it. Do not repeat it, or say that it is done."
PROPOSAL_DESCRIPTION = "Calling this only proposes the call to the owner."


def server_entries(tools: Tools | StoredTools) -> list[str]:
    """Return the entries of `tools.ask` that are not among `tools.commands`."""
    return [entry for entry in tools.ask if entry not in tools.commands]


def server_of(entry: str, names: Collection[str], tools: Tools) -> str:
    """Return the server that an entry of `tools.ask` names, or raise an ApxError."""
    try:
        return servers.server_named_by(entry, names)
    except ApxError as error:
        hint = did_you_mean(entry, tools.commands) or f" {error}"
        raise ApxError(f"`{entry}` in `tools.ask` matches no tool.{hint}") from None


def with_asked_servers(
    grants: list[ServerGrant], definitions: dict[str, ServerDefinition], tools: Tools
) -> list[ServerGrant]:
    """Add the tools in `tools.ask` to the grants. Their servers are required, or no entry could be checked."""
    entries = server_entries(tools)
    for entry in entries:
        server_of(entry, definitions, tools)
    by_name = {grant.definition.name: grant for grant in grants}
    for asked in servers.resolve_grants(definitions, entries):
        name = asked.definition.name
        granted = by_name[name].patterns if name in by_name else ()
        by_name[name] = replace(asked, patterns=(*granted, *asked.patterns))
    return list(by_name.values())


def propose_commands(run: Run, own_tools: Sequence[Tool]) -> list[Tool]:
    """Replace each command in `tools.ask` with a tool that proposes it."""
    spec = run.spec.tools
    asked = set(spec.ask) & spec.commands.keys()
    return [_proposing_command(run, tool) if tool.definition.name in asked else tool for tool in own_tools]


def propose_server_tools(run: Run, grants: Sequence[ServerGrant], tools: Sequence[Tool]) -> list[Tool]:
    """Replace each server's tool in `tools.ask` with one that proposes it. An entry that matches none is an error."""
    spec = run.spec.tools
    result = list(tools)
    for entry in server_entries(spec):
        server = server_of(entry, [grant.definition.name for grant in grants], spec)
        prefix = servers.tool_prefix(server)
        pattern = glob.escape(prefix) + (entry[len(server) + 1 :] or "*")
        matches = [index for index, tool in enumerate(tools) if fnmatchcase(tool.definition.name, pattern)]
        if not matches:
            names = [tool.definition.name.replace(prefix, f"{server}.", 1) for tool in tools]
            raise ApxError(f"`{entry}` in `tools.ask` matches no tool.{did_you_mean(entry, names)}")
        for index in matches:
            name = tools[index].definition.name.removeprefix(prefix)
            result[index] = _proposing(run, tools[index], ProposedCall(entry, server, name, ""))
    return result


def describe_call(run: Run, call: ProposedCall) -> str:
    """Write out a call whole. Each name and value is JSON on one line, so none can pass for a line of apx's own."""
    if call.server:
        lines = [f"Tool: {exact_json(call.name)[1:-1]}"]
    else:
        lines = [f"Command {call.tool}: {run.redact(run.spec.tools.commands[call.tool]).strip()}"]
    for name, value in json.loads(call.arguments).items():
        lines.append(f"  {exact_json(name)}: {exact_json(value)}")
    return "\n".join(lines)


def _proposing_command(run: Run, tool: Tool) -> Tool:
    name = tool.definition.name
    proposing = _proposing(run, tool, ProposedCall(name, None, name, ""))

    async def use(input: str = "") -> str:  # noqa: A002
        if "\0" in input:
            raise ApxError("A command's input cannot hold a null character.")
        return await proposing.call({"input": input})

    return function_tool(name, proposing.definition.description, use, trusted_result=True)


def _proposing(run: Run, tool: Tool, target: ProposedCall) -> Tool:
    async def use(arguments: Mapping[str, Any]) -> str:
        try:
            written = json.dumps(arguments, sort_keys=True, ensure_ascii=False, allow_nan=False)
            written.encode()
        except ValueError:
            raise ApxError("This call holds a number or a character that cannot be sent as it is.") from None
        return _propose(run, target._replace(arguments=written))

    definition = replace(tool.definition, description=f"{PROPOSAL_DESCRIPTION} {tool.definition.description}")
    return Tool(definition, use, trusted_result=True)


def _propose(run: Run, call: ProposedCall) -> str:
    description = describe_call(run, call)
    if len(description) > MAX_CALL_LENGTH:
        raise ApxError(f"This call is too long to show the owner: the limit is {MAX_CALL_LENGTH:,} characters.")
    if run.redact(description) != description or holds_secret(call, run.redact):
        raise ApxError("This call holds a secret, so the owner could not be shown all of it.")
    digest = fingerprint(run.workspace, run.routine, APPROVE, call)
    is_in_this_run = any(proposal.call == call for proposal in run.proposals)
    if is_in_this_run or buttons.is_proposed(run.workspace.ledger, run.routine.key, call, digest, time.time()):
        return f"{PROPOSAL_PREFIX} The same one is already waiting for the owner's approval."
    if len(run.proposals) >= MAX_PROPOSALS:
        raise ApxError(f"A run can propose {MAX_PROPOSALS} calls at most.")
    run.proposals.append(Proposal(call, description, digest))
    return NOT_MADE
