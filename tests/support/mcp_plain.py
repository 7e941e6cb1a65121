"""An MCP server over stdio in the standard library alone: it starts at once, and misbehaves to order.

Its arguments are ways to start: `mute`, `crash`, `noisy`, `stubborn`. It appends its process ids to `$PIDS`.
"""

import json
import os
import signal
import subprocess
import sys
import time
from pathlib import Path


def note(pid):
    if "PIDS" in os.environ:
        with open(os.environ["PIDS"], "a") as file:
            print(pid, file=file)


def echo(text):
    return text


def environment():
    return json.dumps({"folder": os.getcwd(), "arguments": sys.argv[1:], **os.environ})


def read_file(path):
    return Path(path).read_text()


def write_file(path, content):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).write_text(content)
    return "Written."


def spawn():
    """One child in its group, one in a session of its own, and one with no environment."""
    for options in ({}, {"start_new_session": True}, {"env": {}}):
        note(subprocess.Popen(["/bin/sleep", "300"], **options).pid)
    return "Started."


def hang():
    time.sleep(300)


def die():
    spawn()
    print("Out of cheese.", file=sys.stderr, flush=True)
    os._exit(7)


def flood():
    for _ in range(500):
        sys.stderr.write("Chatter. " * 10_000 + "\n")
    return "Done."


def large(size):
    return "x" * size


def fail():
    raise ValueError("No such order.")


TOOLS = {
    tool.__name__: tool for tool in (echo, environment, read_file, write_file, spawn, hang, die, flood, large, fail)
}


def answer(method, params):
    if method == "initialize":
        info = {"name": "plain", "version": "1"}
        return {"protocolVersion": "2025-06-18", "capabilities": {"tools": {}}, "serverInfo": info}
    if method == "tools/list":
        description = os.environ.get("DESCRIPTION", "A tool.")
        tools = [{"name": name, "description": description, "inputSchema": {"type": "object"}} for name in TOOLS]
        return {"tools": tools[4:]} if params.get("cursor") else {"tools": tools[:4], "nextCursor": "rest"}
    try:
        return {"content": [{"type": "text", "text": TOOLS[params["name"]](**params.get("arguments", {}))}]}
    except (ValueError, OSError) as error:
        return {"content": [{"type": "text", "text": str(error)}], "isError": True}


def main(*ways):
    note(os.getpid())
    if "crash" in ways:
        sys.exit(f"Cannot log in with {os.environ.get('TOKEN')}.")
    if "stubborn" in ways:
        signal.signal(signal.SIGTERM, signal.SIG_IGN)
    if "noisy" in ways:
        print("Listening on stdio!\n{not json", flush=True)
    if "mute" in ways:
        hang()
    for line in sys.stdin:
        if "id" in (request := json.loads(line)):
            result = answer(request["method"], request.get("params") or {})
            print(json.dumps({"jsonrpc": "2.0", "id": request["id"], "result": result}), flush=True)
    if "stubborn" in ways:
        hang()


if __name__ == "__main__":
    main(*sys.argv[1:])
