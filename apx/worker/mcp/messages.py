"""What a server sends: repaired before the SDK validates it, and then turned into text for a model."""

import json
from collections.abc import Callable
from typing import Any, Self

from mcp import types
from mcp.shared.message import SessionMessage

from apx.system.json_values import parse_if_json


class IncomingStream:
    """A transport's stream of messages, with tool lists repaired and, if `redact` is given, tokens masked."""

    def __init__(self, stream: Any, redact: Callable[[str], str] | None) -> None:
        self._stream = stream
        self._redact = redact

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stream, name)

    async def aclose(self) -> None:
        await self._stream.aclose()

    async def __aenter__(self) -> Self:
        await self._stream.__aenter__()
        return self

    async def __aexit__(self, *error: object) -> None:
        await self._stream.__aexit__(*error)

    def __aiter__(self) -> Self:
        return self

    async def __anext__(self) -> SessionMessage | Exception:
        return self._prepare(await anext(self._stream))

    async def receive(self) -> SessionMessage | Exception:
        return self._prepare(await self._stream.receive())

    def _prepare(self, item: SessionMessage | Exception) -> SessionMessage | Exception:
        if not isinstance(item, SessionMessage):
            return item
        if self._redact:
            text = item.message.model_dump_json(by_alias=True, exclude_unset=True)
            masked = self._redact(text)
            if masked != text:
                item.message = types.jsonrpc_message_adapter.validate_json(masked, by_name=False)
        if isinstance(item.message, types.JSONRPCResponse) and isinstance(item.message.result.get("tools"), list):
            tools = item.message.result["tools"]
            tools[:] = [_repair_tool(tool) for tool in tools if isinstance(tool, dict) and tool.get("name")]
        return item


def result_text(result: types.CallToolResult) -> str:
    """Return a result's content, followed by its structured content unless that says the same."""
    texts = [_content_text(block) for block in result.content]
    data = result.structured_content
    if data is not None and not _is_repeat(data, texts):
        texts.append(json.dumps(data, ensure_ascii=False))
    return "\n".join(texts)


def _repair_tool(tool: dict[str, Any]) -> dict[str, Any]:
    """Return the parts of a tool that apx uses, in a valid form. The SDK refuses a whole list for one bad entry."""
    schema = tool.get("inputSchema")
    if not isinstance(schema, dict):
        schema = {}
    schema = {key: value for key, value in schema.items() if value is not None} | {"type": "object"}
    properties = schema.get("properties")
    if not isinstance(properties, dict):
        properties = {}
    schema["properties"] = {name: value if isinstance(value, dict) else {} for name, value in properties.items()}
    required = schema.pop("required", None)
    if isinstance(required, list):
        schema["required"] = [name for name in required if isinstance(name, str)]
    return {"name": str(tool["name"]), "description": str(tool.get("description") or ""), "inputSchema": schema}


def _is_repeat(data: object, texts: list[str]) -> bool:
    """Return whether the texts hold this data. SDKs put a value that is no object under one key, such as `result`."""
    if not texts:
        return False
    values = [parse_if_json(text) for text in texts]
    forms = [texts, values, *texts, *values]
    if isinstance(data, dict) and len(data) == 1 and next(iter(data.values())) in forms:
        return True
    return data in forms


def _content_text(block: types.ContentBlock) -> str:
    match block:
        case types.TextContent(text=text) | types.EmbeddedResource(resource=types.TextResourceContents(text=text)):
            return text
        case types.ResourceLink():
            return f"[{block.name}]({block.uri})"
    return f"[{block.type} content, which apx does not pass on]"
