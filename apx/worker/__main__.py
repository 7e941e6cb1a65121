"""Serves apx's requests concurrently on the socket that is its stdin, and exits when that closes."""

import asyncio
import logging
import os
import socket
import warnings

from apx.agents.worker.protocol import (
    BeginServerSignIn,
    BeginSignIn,
    CallTool,
    CloseSession,
    Connect,
    Fetch,
    FinishServerSignIn,
    FinishSignIn,
    ModelRequest,
    PreloadModel,
    receive,
    send,
)
from apx.errors import ApxError
from apx.worker import models
from apx.worker.lazy_import import load
from apx.worker.mcp import sessions


async def main() -> None:
    reader, writer = await asyncio.open_connection(sock=socket.socket(fileno=0))
    in_flight: dict[int, asyncio.Task[None]] = {}

    async def respond(request_id: int, request: object) -> None:
        try:
            send(writer, request_id, await _handle(request))
        except ApxError as error:
            send(writer, request_id, error)
        except Exception as error:
            send(writer, request_id, ApxError(f"This is a bug in apx: {error!r}"))
        finally:
            del in_flight[request_id]

    while message := await receive(reader):
        request_id, request = message
        if request is not None:
            in_flight[request_id] = asyncio.create_task(respond(request_id, request))
        elif request_id in in_flight:
            task = in_flight[request_id]
            # A task that is cancelled before its first step never runs its `finally`.
            task.get_loop().call_soon(task.cancel)
    sessions.kill_all()
    await models.end_conversations()
    # An import may still be under way, and unloading these libraries takes longer than is worth waiting for.
    os._exit(0)


async def _handle(request: object) -> object:
    match request:
        case PreloadModel(endpoint):
            await models.model_for(endpoint)
            await load("llm")
            return None
        case ModelRequest(endpoint):
            model = await models.model_for(endpoint)
            llm_module = await load("llm")
            return await llm_module.request(model, request)
        case BeginSignIn():
            chatgpt_module = await load("providers.chatgpt")
            return chatgpt_module.begin_sign_in(request)
        case FinishSignIn():
            chatgpt_module = await load("providers.chatgpt")
            return await chatgpt_module.finish_sign_in(request)
        case BeginServerSignIn():
            oauth_module = await load("mcp.oauth")
            return await oauth_module.begin_sign_in(request)
        case FinishServerSignIn():
            oauth_module = await load("mcp.oauth")
            return await oauth_module.finish_sign_in(request)
        case Fetch(url):
            fetch_module = await load("fetch")
            return await fetch_module.fetch(url)
        case Connect():
            return await sessions.connect(request)
        case CallTool():
            return await sessions.call_tool(request)
        case CloseSession(session_id):
            await sessions.close(session_id)
            return None
    raise TypeError(request)


if __name__ == "__main__":
    # The libraries log addresses and whole messages, which may hold secrets.
    logging.disable()
    warnings.simplefilter("ignore")
    asyncio.run(main())
