"""An MCP server over stdio whose `tools`, and the `result` of any call, are in the JSON file that it is given."""

import json
import sys
from pathlib import Path


def scripted(project, tools, result=None):
    """An entry of mcps.json for this server."""
    script = project.file("scripted.json", json.dumps({"tools": tools, "result": result or {"content": []}}))
    return {"command": sys.executable, "args": ["-S", __file__, str(script)]}


def many_tools(count, size=600):
    """Tools of `size` bytes each."""
    schema = {"type": "object", "properties": {"query": {"type": "string"}}}
    tools = [{"name": f"search_records_{n:03}", "description": "", "inputSchema": schema} for n in range(count)]
    return [tool | {"description": "x" * (size - len(json.dumps(tool)))} for tool in tools]


def main(file):
    script = json.loads(Path(file).read_text())
    info = {"name": "scripted", "version": "1"}
    results = {
        "initialize": {"protocolVersion": "2025-06-18", "capabilities": {"tools": {}}, "serverInfo": info},
        "tools/list": {"tools": script["tools"]},
        "tools/call": script["result"],
    }
    for request in map(json.loads, sys.stdin):
        if "id" in request:
            print(json.dumps({"jsonrpc": "2.0", "id": request["id"], "result": results[request["method"]]}), flush=True)


if __name__ == "__main__":
    main(sys.argv[1])
