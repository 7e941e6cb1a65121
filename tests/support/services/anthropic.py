"""Anthropic's Messages API, which bills what a request does not ask it to cache in full."""

import json
import re
from functools import cache

from jsonschema import Draft202012Validator

from tests.support.models import Request, encode
from tests.support.services.refusals import check_results, check_schema, check_tool_names, nodes, refuse_if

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
    _check(request.host, body)
    breakpoints = sum("cache_control" in node for node in nodes(body))
    refuse_if(breakpoints > _MAX_BREAKPOINTS, "A maximum of 4 blocks with cache_control may be provided.")
    parsed = Request(request.path, request.headers, request.raw)
    request.prompt, request.results, request.is_anthropic = parsed.prompt, parsed.results, True
    services.cache.bill(body)
    return encode(request, services.reply_to(request))[1]


def _check(host, body):
    refuse_if("max_tokens" not in body, "max_tokens: Field required")
    refuse_if(host != "api.anthropic.com" and "cache_control" in body, "cache_control: Extra inputs are not permitted")
    budget = body.get("thinking", {}).get("budget_tokens")
    refuse_if(budget and budget >= body["max_tokens"], "`max_tokens` must be greater than `thinking.budget_tokens`.")
    check_tool_names([tool["name"] for tool in body.get("tools", [])])
    for tool in body.get("tools", []):
        _check_input_schema(json.dumps(tool["input_schema"]))
    blocks = [block for message in body["messages"] for block in _blocks(message["content"])]
    refuse_if(
        any(block["type"] == "text" and not block["text"].strip() for block in blocks),
        "messages: text content blocks must contain non-whitespace text",
    )
    check_results(
        [block["id"] for block in blocks if block["type"] == "tool_use"],
        [block["tool_use_id"] for block in blocks if block["type"] == "tool_result"],
    )


@cache
def _check_input_schema(text):
    schema = json.loads(text)
    check_schema(schema)
    is_valid = Draft202012Validator(Draft202012Validator.META_SCHEMA).is_valid(schema)
    refuse_if(not is_valid, "input_schema: JSON schema is invalid. It must match JSON Schema draft 2020-12.")
    refuse_if(
        not all(re.fullmatch(r"[a-zA-Z0-9_.-]{1,64}", key) for key in schema["properties"]),
        "input_schema.properties: Property keys should match pattern '^[a-zA-Z0-9_.-]{1,64}$'",
    )


def _blocks(content):
    return [{"type": "text", "text": content}] if isinstance(content, str) else content


def _tokens(text):
    return len(text) // _CHARS_PER_TOKEN
