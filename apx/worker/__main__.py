"""Answers apx's requests, side by side, on the socket that is its stdin, and leaves when that closes."""

import asyncio
import logging
import os
import socket
import warnings

from apx.agents.protocol import Ask, Connect, Fetch, Leave, Prepare, Use, receive, send
from apx.errors import ApxError
from apx.worker import visits
from apx.worker.loading import load


async def main() -> None:
    reader, writer = await asyncio.open_connection(sock=socket.socket(fileno=0))
    working: dict[int, asyncio.Task[None]] = {}

    async def respond(number: int, request: object) -> None:
        try:
            send(writer, number, await _answer(request))
        except ApxError as error:
            send(writer, number, error)
        except Exception as error:
            send(writer, number, ApxError(f"This is a bug in apx: {error!r}"))
        finally:
            del working[number]

    while message := await receive(reader):
        number, request = message
        if request is not None:
            working[number] = asyncio.create_task(respond(number, request))
        elif task := working.get(number):
            # A task that is cancelled before its first step never runs its `finally`.
            task.get_loop().call_soon(task.cancel)
    visits.end_all()
    # An import may still be under way, and unloading these libraries takes longer than is worth waiting for.
    os._exit(0)


async def _answer(request: object) -> object:
    match request:
        case Prepare(provider):
            await load(f"providers.{provider}")
            return None
        case Ask(endpoint):
            model = (await load(f"providers.{endpoint.provider}")).model_at(endpoint)
            return await (await load("chat")).ask(model, request)
        case Fetch(url):
            return await (await load("pages")).fetch(url)
        case Connect():
            return await visits.connect(request)
        case Use():
            return await visits.use(request)
        case Leave(visit):
            await visits.leave(visit)
            return None
    raise TypeError(request)


if __name__ == "__main__":
    # The libraries log addresses and whole messages, which may hold secrets.
    logging.disable()
    warnings.simplefilter("ignore")
    asyncio.run(main())
