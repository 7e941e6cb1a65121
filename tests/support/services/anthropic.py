"""Anthropic's Messages API, which bills what a request does not ask it to cache in full."""

import json

from tests.support.models import Request, encode
from tests.support.services.refusals import check_schema, nodes, refuse_if

_MAX_BREAKPOINTS = 4
_MIN_CACHED_TOKENS = 1024
_LOOKBACK_BLOCKS = 20
_CHARS_PER_TOKEN = 4


class PromptCache:
    """Counts input tokens by Anthropic's rules: a prefix is written at a breakpoint, and read from near one."""

    def __init__(self):
        self._prefixes = set()
        self.uncached = self.billed = 0

    def bill(self, body):
        blocks = [*body.get("tools", []), *_blocks(body.get("system", []))]
        blocks += [block for message in body["messages"] for block in _blocks(message["content"])]
        prefixes, breakpoints, prefix = [], [], ""
        for index, block in enumerate(blocks):
            prefix += json.dumps({key: value for key, value in block.items() if key != "cache_control"})
            prefixes.append(prefix)
            if "cache_control" in block or ("cache_control" in body and index == len(blocks) - 1):
                breakpoints.append(index)
        near = [prefix for index in breakpoints for prefix in prefixes[: index + 1][-_LOOKBACK_BLOCKS:]]
        read = max((_tokens(prefix) for prefix in near if prefix in self._prefixes), default=0)
        stored = [prefixes[index] for index in breakpoints if _tokens(prefixes[index]) >= _MIN_CACHED_TOKENS]
        self._prefixes.update(stored)
        written = max(map(_tokens, stored), default=0) - read
        total = _tokens(prefix)
        self.uncached += total
        self.billed += 0.1 * read + 1.25 * written + (total - read - written)


def answer(services, request):
    body = request.body
    for tool in body.get("tools", []):
        check_schema(tool["input_schema"])
    breakpoints = sum("cache_control" in node for node in nodes(body))
    refuse_if(breakpoints > _MAX_BREAKPOINTS, "A maximum of 4 blocks with cache_control may be provided.")
    parsed = Request(request.path, request.headers, request.raw)
    request.prompt, request.results, request.is_anthropic = parsed.prompt, parsed.results, True
    services.cache.bill(body)
    return encode(request, services.reply_to(request))[1]


def _blocks(content):
    return [{"type": "text", "text": content}] if isinstance(content, str) else content


def _tokens(text):
    return len(text) // _CHARS_PER_TOKEN
