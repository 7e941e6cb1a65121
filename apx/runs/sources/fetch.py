"""Fetching and parsing a source's addresses: conditionally, with one retry, and no sooner than a server asks."""

import asyncio
import hashlib
import json
import time
import zlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from apx import __version__
from apx.errors import ApxError, LedgerError
from apx.ledger import fetches
from apx.ledger.fetches import LastFetch
from apx.parsers.client import parse
from apx.parsers.limits import LimitError
from apx.runs.context import RunContext
from apx.runs.sources import item_key
from apx.runs.sources.download import TIMEOUT, TOO_SLOW, Download, StatusError, download
from apx.system.clock import DAY, WEEK, format_time
from apx.system.text import replace_surrogates
from apx.system.threads import in_thread

RETRY_DELAY = 2.0
# A server that asks for a longer wait is left to a later run.
_MAX_WAIT_IN_RUN = 10.0
_MAX_AT_ONCE = 8


# Given an answer, and what was parsed from the last one and from it, raises ApxError if it cannot be believed.
Check = Callable[[Download, Any, Any], None]


class PostponedError(ApxError):
    """The server has asked to be tried later, and has not failed before."""


@dataclass(frozen=True)
class _Request:
    url: str
    """The address as the routine has it, which may name a secret."""
    parser: str
    options: dict[str, Any]
    key: str
    check: Check | None


async def fetch_all(
    run: RunContext, urls: Sequence[str], parser: str, check: Check | None = None, **options: object
) -> list[Any]:
    """Return, for each address, what the parser made of it or the ApxError that says why it could not."""
    settings = json.dumps([__version__, parser, options, run.spec.headers])
    requests = [_Request(url, parser, options, item_key(url + settings), check) for url in urls]
    results: dict[str, Any] = {}
    queue = iter(requests)

    async def work() -> None:
        for request in queue:
            try:
                results[request.key] = await _fetch(run, request, requests)
            except LedgerError:
                raise
            except PostponedError as error:
                results[request.key] = error
            except ApxError as error:
                results[request.key] = ApxError(f"{request.url}: {error}")

    await asyncio.gather(*(work() for _ in requests[:_MAX_AT_ONCE]))
    return [results[request.key] for request in requests]


async def _fetch(run: RunContext, request: _Request, all_requests: Sequence[_Request]) -> Any:
    ledger = run.workspace.ledger
    last = fetches.get(ledger, run.routine.key, request.key)
    if time.time() < last.retry_at:
        raise _asked_to_wait(run, last)
    failure = None
    try:
        current = await _refresh_or_retry(run, request, last)
    except ApxError as error:
        current = last._replace(failures=last.failures + 1)
        failure = error
        if isinstance(error, StatusError) and error.retry_after:
            current = current._replace(retry_at=time.time() + min(error.retry_after, WEEK))
            if error.retry_after > _MAX_WAIT_IN_RUN:
                failure = _asked_to_wait(run, current, f"{error} ")

    def record() -> None:
        fetches.put(ledger, run.routine.key, request.key, current)
        if last == LastFetch():
            fetches.keep_only(ledger, run.routine.key, [each.key for each in all_requests])

    if current != last:
        await run.record(record)
    if failure:
        raise failure
    assert current.parsed
    return _unpack(current.parsed)


def _unpack(parsed: bytes) -> Any:
    return json.loads(zlib.decompress(parsed))


def _asked_to_wait(run: RunContext, fetch: LastFetch, cause: str = "") -> ApxError:
    until = format_time(fetch.retry_at, run.config.zone)
    if fetch.failures == 1 and fetch.retry_at <= time.time() + DAY:
        return PostponedError(f"the server has asked apx to wait until {until}")
    return ApxError(f"{cause}It has asked apx to wait until {until}.")


async def _refresh_or_retry(run: RunContext, request: _Request, last: LastFetch) -> LastFetch:
    delay = RETRY_DELAY
    try:
        return await _refresh(run, request, last)
    except LimitError:
        raise
    except StatusError as error:
        if error.retry_after > _MAX_WAIT_IN_RUN:
            raise
        delay = max(delay, error.retry_after)
    except ApxError:
        pass
    await asyncio.sleep(delay)
    return await _refresh(run, request, last)


async def _refresh(run: RunContext, request: _Request, last: LastFetch) -> LastFetch:
    resolve = run.workspace.secrets.resolve
    url = resolve(request.url)
    headers = {name: resolve(value).strip() for name, value in run.spec.headers.items()}
    validators = {"if-none-match": last.etag, "if-modified-since": last.modified}
    conditions = {name: value for name, value in validators.items() if value}
    try:
        async with asyncio.timeout(TIMEOUT):
            answer = await in_thread(lambda: download(url, headers, conditions))
    except TimeoutError:
        raise ApxError(TOO_SLOW) from None
    if answer is None:
        return last._replace(retry_at=0, failures=0)
    digest = hashlib.sha256(answer.body).hexdigest()
    parsed = last.parsed
    if digest != last.body_digest:
        parsed = await in_thread(lambda: _parse(run, request, answer))
        if request.check and last.parsed:
            request.check(answer, _unpack(last.parsed), _unpack(parsed))
    return LastFetch(answer.etag, answer.modified, digest, parsed=parsed)


def _parse(run: RunContext, request: _Request, answer: Download) -> bytes:
    """Parse a body into the form in which it is stored, which holds no secret."""
    result = parse(
        request.parser,
        answer.body,
        url=answer.url,
        media_type=answer.media_type,
        charset=answer.charset,
        **request.options,
    )

    def clean(text: str) -> str:
        return replace_surrogates(run.redact(text).replace("\0", ""))

    if isinstance(result, str):
        result = clean(result)
    else:
        result = [(" ".join(map(item_key, names)), clean(text)) for names, text in result]
    return zlib.compress(json.dumps(result).encode())
