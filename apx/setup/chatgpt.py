"""Signing in to ChatGPT."""

import asyncio

from apx.agents.llm.endpoints import chatgpt_sign_in
from apx.agents.worker.client import open_worker
from apx.agents.worker.protocol import BeginSignIn, FinishSignIn
from apx.setup.prompts import Prompter
from apx.system.redirects import describe_sign_in, listen_for_redirect
from apx.workspace import Workspace


def sign_in_to_chatgpt(workspace: Workspace, prompter: Prompter) -> None:
    asyncio.run(_sign_in(workspace, prompter))
    workspace.wake_daemon()
    prompter.tell("Signed in to ChatGPT.")


async def _sign_in(workspace: Workspace, prompter: Prompter) -> None:
    sign_in = chatgpt_sign_in(workspace.secrets)
    async with open_worker(workspace) as connection:
        async with listen_for_redirect() as listener:
            pending = await connection.request(BeginSignIn(sign_in, listener.port))
            prompter.tell(describe_sign_in(pending.url))
            query = await listener.wait(pending.state, prompter.warn)
        await connection.request(FinishSignIn(sign_in, query))
