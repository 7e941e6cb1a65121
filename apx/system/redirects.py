"""Receiving an OAuth redirect: from a browser on this machine, or pasted from one on another."""

import asyncio
import contextlib
import os
import re
import sys
from collections.abc import AsyncIterator, Callable
from dataclasses import dataclass
from urllib.parse import parse_qsl

from apx.errors import ApxError

SIGN_IN_TIMEOUT = 600
_RESPONSE = b"HTTP/1.1 200 OK\r\ncontent-type: text/plain\r\nconnection: close\r\n\r\nYou can close this tab.\n"


@dataclass(frozen=True)
class RedirectListener:
    port: int
    _addresses: asyncio.Queue[tuple[str, bool]]
    """Each address that came, and whether it was pasted."""

    async def wait(self, state: str, warn: Callable[[str], None]) -> dict[str, str]:
        """Return the query of the first redirect that carries this `state`. It has a `code`."""
        return _query_of(await self.wait_for_address(state, warn))

    async def wait_for_address(self, state: str, warn: Callable[[str], None]) -> str:
        """Return the whole address of the first redirect that carries this `state`."""
        try:
            async with asyncio.timeout(SIGN_IN_TIMEOUT):
                address = await self._next_with(state, warn)
        except TimeoutError:
            raise ApxError(f"Nobody signed in within {SIGN_IN_TIMEOUT // 60} minutes.") from None
        query = _query_of(address)
        if "code" not in query:
            reason = query.get("error_description") or query.get("error") or "no reason given"
            raise ApxError(f"The sign-in was refused: {reason.rstrip('.')}.")
        # A browser sends only the path, and a pasted address may have lost its scheme.
        return f"http://127.0.0.1:{self.port}{re.sub('^(http://)?[^/]*', '', address)}"

    async def _next_with(self, state: str, warn: Callable[[str], None]) -> str:
        while True:
            address, is_pasted = await self._addresses.get()
            if _query_of(address).get("state") == state:
                return address
            if is_pasted:
                warn("That is not the address that this sign-in ended on. Copy all of it, and paste it again.")


def describe_sign_in(url: str) -> str:
    """Tell the owner how to sign in at an address."""
    return (
        f"Open this address in a browser, and sign in:\n\n{url}\n\n"
        "If the browser is on another machine, it ends on a page that does not load. Paste that page's address here."
    )


def _query_of(address: str) -> dict[str, str]:
    return dict(parse_qsl(address.partition("?")[2].partition("#")[0]))


@contextlib.asynccontextmanager
async def listen_for_redirect(port: int = 0) -> AsyncIterator[RedirectListener]:
    """Listen on 127.0.0.1, by default on a free port, and read pasted lines from stdin."""
    addresses: asyncio.Queue[tuple[str, bool]] = asyncio.Queue()
    loop = asyncio.get_running_loop()
    typed = bytearray()

    async def answer_browser(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        with contextlib.closing(writer), contextlib.suppress(OSError, EOFError, asyncio.LimitOverrunError, IndexError):
            head = await reader.readuntil(b"\r\n\r\n")
            writer.write(_RESPONSE)
            addresses.put_nowait((head.decode(errors="replace").split()[1], False))

    def read_pasted() -> None:
        data = os.read(sys.stdin.fileno(), 65536)
        if not data:
            loop.remove_reader(sys.stdin)
        typed.extend(data)
        if not data or data.endswith(b"\n"):
            for address in typed.decode(errors="replace").split():
                addresses.put_nowait((address.strip("'\""), True))
            typed.clear()

    server = await asyncio.start_server(answer_browser, "127.0.0.1", port)
    with contextlib.closing(server), contextlib.ExitStack() as cleanup:
        # Stdin may be closed, or a file such as /dev/null, which cannot be watched.
        with contextlib.suppress(OSError, ValueError):
            loop.add_reader(sys.stdin, read_pasted)
            cleanup.callback(loop.remove_reader, sys.stdin)
        yield RedirectListener(server.sockets[0].getsockname()[1], addresses)
